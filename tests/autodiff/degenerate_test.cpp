// Derivatives at lost rank, at a zero base, beside a defective block and under a cut-off, and third ones at ties.
#include "../kernels/eig.hpp"
#include "../kernels/lstsq.hpp"
#include "../kernels/matrix_functions.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"
#include "../support/transformations.hpp"

namespace degenerate_test {

using namespace test;
using namespace test::transformations;
using ream::shape;

namespace {

template <class T>
ream::array<T> of_rank(std::int64_t n, std::int64_t rank, unsigned seed) {
    return fetch(matmul(place(random<T>({n, rank}, seed)), place(random<T>({rank, n}, seed + 1))));
}

/// The derivative of some order of f(x + t d) in t.
expr along(const function& f, const expr& x, const expr& d, int order) {
    if (order == 0) return f(x);
    return sum(times(gradient([&](const expr& at) { return along(f, at, d, order - 1); }, x), d));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(degenerate)

BOOST_AUTO_TEST_CASE_TEMPLATE(det_has_a_second_derivative_at_every_rank, T, double_types) {
    const auto f = [](const lazies<T>& x) { return lazies<T>{det(x[0])}; };
    for (std::int64_t n = 1; n <= 5; ++n) {
        for (std::int64_t rank = 0; rank <= n; ++rank) CHECK_DERIVATIVES(T, f, {of_rank<T>(n, rank, 1)});
    }
}

BOOST_AUTO_TEST_CASE(det_has_every_order_at_a_diagonal_with_zeros) {
    // With D = diag(0, 0, 0, 2, 3), det(Q (D + t I) Qᵀ) = t³ (6 + 5 t + t²).
    const expr q = qr(place(random<double>({5, 5}, 2))).q, unit = ream::eye<double>(5);
    const expr a = place(fetch(matmul(times(q, given({1, 5}, {0, 0, 0, 2, 3})), transpose(q))));
    const double want[] = {0, 0, 0, 36, 120, 120, 0};
    for (int order = 1; order <= 6; ++order)
        BOOST_CHECK_SMALL(
            fetch(along([](const expr& x) -> expr { return det(x); }, a, unit, order)).item() - want[order], 1e-11);
}

BOOST_AUTO_TEST_CASE(the_hessian_of_det_keeps_its_digits_in_rows_of_any_size) {
    const expr a = place(of_rank<double>(4, 3, 3)), t = place(random<double>({4, 4}, 5));
    const expr sizes = given({4, 1}, {0x1p300, 1, 0x1p-500, 0x1p200});
    const function f = [](const expr& x) -> expr { return det(x); };
    CHECK_CLOSE(times(curvature(f, times(a, sizes), times(t, sizes)), sizes), 1e-12, fetch(curvature(f, a, t)));
}

BOOST_AUTO_TEST_CASE(pow_has_the_derivatives_that_exist_at_a_zero_base) {
    const function f = [](const expr& x) -> expr { return pow(block(x, 0, 0, 1, 1), block(x, 1, 0, 1, 1)); };
    const doubles h = fetch(hessian_of(f, given({4, 2, 1}, {0, 2, 0, 2.5, 0, 1, 0, 0.5})));
    CHECK_CLOSE(place(doubles(slice(h, 0, 0, 2))), 0, values({2, 2, 2}, {2, 0, 0, 0, 0, 0, 0, 0}));
    for (const std::int64_t k : {2, 3})
        BOOST_TEST((h(k, 1, 1) == 0 && !std::isfinite(h(k, 0, 1)) && !std::isfinite(h(k, 1, 0))));
    const double log2 = std::log(2.0);
    const function of_exponent = [](const expr& p) -> expr { return pow(expr(given({2, 1, 1}, {0, 2})), p); };
    CHECK_CLOSE(along(of_exponent, given({2, 1, 1}, {0.5, 3}), 1.0, 3), 1e-14,
                values({2, 1, 1}, {0, 8 * log2 * log2 * log2}));
}

BOOST_AUTO_TEST_CASE(hermitian_functions_have_a_third_derivative_at_every_gap) {
    const expr noise = place(random<double>({6, 3, 3}, 6)), d = place(random<double>({3, 3}, 7)),
               w = place(random<double>({3, 3}, 8));
    const expr gaps = given({6, 1, 1}, {0, 1e-13, 1e-8, 1e-5, 1e-3, 0.1}), t = plus(d, transpose(d));
    const expr a = place(fetch(plus(times(2.0, ream::eye<double>(3)), times(plus(noise, transpose(noise)), gaps))));
    const function cube = [](const expr& x) -> expr { return matmul(x, x, x); };
    const std::vector<function> cubes{
        [&](const expr& x) { return cube(matmul(sqrtmh(x), sqrtmh(x))); },
        [&](const expr& x) -> expr { return matmul(inv_sqrtmh(x), powmh(x, 3.5)); },
        [&](const expr& x) -> expr { return expmh(times(3.0, logmh(x))); },
        [&](const expr& x) -> expr { return funmh(x, [](const expr& v) { return times(v, squared(v)); }); },
    };
    const auto third = [&](const function& f) {
        return along([&](const expr& x) -> expr { return sum(times(f(x), w)); }, a, t, 3);
    };
    for (const function& f : cubes) CHECK_CLOSE(third(f), 2e-6, fetch(third(cube)));
    CHECK_THROWS(ream::error, "sqrtmh has derivatives up to the third",
                 along([](const expr& x) -> expr { return trace(sqrtmh(x)); }, a, t, 4));
}

BOOST_AUTO_TEST_CASE(a_simple_eigenvalue_has_a_gradient_beside_a_jordan_block) {
    const expr jordan = given({4, 4}, {2, 1, 0, 0, 0, 0.5, 1, 0, 0, 0, 0.5, 1, 0, 0, 0, 0.5});
    const expr basis = plus(place(random<double>({3, 4, 4}, 9)), times(3.0, ream::eye<double>(4)));
    const expr a = place(fetch(concat(expr(matmul(basis, jordan, inv(basis))), expr(unsqueeze(jordan, 0)), 0)));
    const function radius = [](const expr& x) -> expr { return max(expr(abs(eig(x).values))); };
    BOOST_CHECK_LT(gradient_error(radius, a), 1e-7);
    const expr t = place(random<double>({4, 4}, 10));
    CHECK_CLOSE(tangent(radius, a, t), 1e-12, fetch(sum(times(gradient(radius, a), t))));
    CHECK_THROWS(ream::linalg_error, "defective", fetch(curvature(radius, jordan, t)));
    CHECK_THROWS(ream::linalg_error, "defective",
                 fetch(gradient([](const expr& x) -> expr { return min(expr(abs(eig(x).values))); }, a)));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_cut_off_that_drops_a_large_value_has_its_own_gradient, T, double_types) {
    for (const auto& [m, n] : {std::pair{5, 3}, std::pair{3, 3}, std::pair{3, 5}}) {
        const lazy<T> u = svd(place(random<T>({m, 3}, 11))).u, vh = svd(place(random<T>({3, n}, 12))).vh;
        const lazy<T> s = given<T>({3, 3, 1}, {2, 1.5, 0.02, 2, 1.5, 1, 2, 0.01, 0.01});
        const ream::array<T> a = fetch(matmul(u, lazy<T>(s * vh))), b = random<T>({m, 2}, 13);
        const auto f = [](const lazies<T>& x) {
            const auto fit = lstsq_fit(x[0], x[1], 0.15);
            return lazies<T>{pinv(x[0], 0.15), lstsq(x[0], x[1], 0.15), fit.x, fit.squared_residuals};
        };
        BOOST_CHECK_LT(check_derivatives<T>(f, {a, b}, false).first, 1e-7);
    }
    const expr a = given({2, 2, 2}, {3, 1, 1, 2, 3, 1, 1, 0.5});
    const function total = [](const expr& x) -> expr { return sum(pinv(x, 0.1)); };
    CHECK_THROWS(ream::linalg_error, "1 of 2 matrices failed; the first is [1]", fetch(hessian_of(total, a)));
}

BOOST_AUTO_TEST_CASE(an_exact_fit_does_not_hide_a_derivative_that_is_missing) {
    const expr a = given({2, 3, 3}, {4, 1, 0, 1, 3, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0, 0, 0});
    const lazy<bool> first = given<bool>({2, 1, 1}, {true, false});
    const std::vector<function> forms{
        [](const expr& x) -> expr { return qr(x).r; }, [](const expr& x) -> expr { return lu(x).u; },
        [](const expr& x) -> expr { return svd(x).u; }, [](const expr& x) -> expr { return real(eig(x).values); },
        [](const expr& x) -> expr { return sqrtmh(x); }};
    for (std::size_t k = 0; k < forms.size(); ++k) {
        BOOST_TEST_INFO_SCOPE("form " << k);
        const expr fit = place(fetch(times(-1.0, forms[k](a))));
        const function loss = [&](const expr& x) -> expr { return sum(squared(plus(forms[k](x), fit))); };
        CHECK_THROWS(ream::linalg_error, "1 of 2 matrices failed; the first is [1]", fetch(hessian_of(loss, a)));
        CHECK_THROWS(ream::linalg_error, "the first is [1]",
                     fetch(curvature(loss, a, place(random<double>({3, 3}, 1)))));
        CHECK_CLOSE(slice(hessian_of([&](const expr& x) { return kept(first, loss(x)); }, a), 0, 1, 2), 0,
                    doubles(shape{1, 9, 9}));
    }
}

BOOST_AUTO_TEST_CASE(the_gradient_of_a_tangent_is_right_at_an_exact_fit) {
    const expr a = given({2, 2}, {4, 1, 1, 3}), t = given({2, 2}, {1, 2, 2, -1});
    for (const function& f : {function([](const expr& x) -> expr { return sqrtmh(x); }),
                              function([](const expr& x) -> expr { return nearest_rotation(x); })}) {
        const expr fit = place(fetch(times(-1.0, f(a)))), d = plus(t, given({2, 2}, {0, 1, 0, 0}));
        const function loss = [&](const expr& x) -> expr { return sum(squared(plus(f(x), fit))); };
        CHECK_CLOSE(gradient([&](const expr& x) { return tangent(loss, x, d); }, a), 1e-14,
                    fetch(curvature(loss, a, d)));
    }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace degenerate_test

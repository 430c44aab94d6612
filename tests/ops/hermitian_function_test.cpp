// Functions of a Hermitian matrix: sqrtmh and its kin, and funmh.
#include <cmath>
#include <functional>

#include "../kernels/matrix_functions.hpp"
#include "../support/literals.hpp"
#include "../support/matrix_functions.hpp"
#include "../support/test.hpp"

namespace hermitian_function_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(matrix_functions)

using namespace test::functions;

namespace {

/// The divided difference that a function's gradient uses for the eigenvalues a and b.
double divided_difference(const function<double>& f, double a, double b) {
    return fetch(pull_back<double>(f, given({2, 2}, {a, 0, 0, b}), given({2, 2}, {0, 1, 1, 0})))(0, 1);
}

}  // namespace

BOOST_AUTO_TEST_CASE_TEMPLATE(hermitian_gradients_stay_accurate_as_two_eigenvalues_meet, T, types) {
    const auto points = closing_matrices<T>(symmetry::hermitian);
    for (const auto& c : hermitian_cases<T>()) {
        BOOST_TEST_INFO_SCOPE(c.name);
        check_sweep<T>(
            c.f, [&](const dense& a) { return sum_series(c.coefficient, a); }, points, symmetry::hermitian);
    }
}

BOOST_AUTO_TEST_CASE(divided_differences_hold_over_the_whole_range) {
    using L = lazy<double>;
    const auto check = [](const function<double>& f, const std::function<wide(wide)>& scalar, double a, double b) {
        BOOST_TEST_INFO_SCOPE("a = " << a << ", b = " << b);
        const auto want = static_cast<double>((scalar(a) - scalar(b)) / (wide{a} - wide{b}));
        BOOST_CHECK_CLOSE_FRACTION(divided_difference(f, a, b), want, 1e-12);
    };
    const auto logarithm = [](wide x) { return std::log(x); };
    for (const double a : {1e-90, 0.7, 1e90}) {
        for (const double ratio : {1.001, 1.9, 2.1, 1e5, 1e40}) {
            check([](const L& x) { return sqrtmh(x); }, [](wide x) { return std::sqrt(x); }, a, a * ratio);
            check([](const L& x) { return inv_sqrtmh(x); }, [](wide x) { return 1 / std::sqrt(x); }, a, a * ratio);
            check([](const L& x) { return logmh(x); }, logarithm, a, a * ratio);
            check(hermitian_cases<double>().back().f, logarithm, a, a * ratio);
            for (const double p : {-2.0, -0.3, 0.01, 1.5, 2.0}) {
                check([=](const L& x) { return powmh(x, p); }, [=](wide x) { return std::pow(x, wide{p}); }, a,
                      a * ratio);
            }
        }
    }
    for (const double b : {-1e300, -800.0, 0.0, 699.9}) {
        check([](const L& x) { return expmh(x); }, [](wide x) { return std::exp(x); }, 700, b);
    }
    for (const double b : {-2.5, -0.5, 0.0, 3.0}) {
        for (const double p : {1.0, 2.0, 3.0}) {
            check([=](const L& x) { return powmh(x, p); }, [=](wide x) { return std::pow(x, wide{p}); }, -2, b);
        }
    }
    BOOST_CHECK_EQUAL(divided_difference([](const L& x) { return powmh(x, 0); }, 0, 2), 0);
    BOOST_CHECK_EQUAL(divided_difference([](const L& x) { return powmh(x, 2); }, 0, 0), 0);
    BOOST_CHECK_EQUAL(divided_difference([](const L& x) { return powmh(x, 1.5); }, 0, 4), 2);
}

BOOST_AUTO_TEST_CASE(funmh_tells_a_kink_or_a_jump_from_rounding) {
    using L = lazy<double>;
    const auto of = [](const function<double>& f) -> function<double> {
        return [=](const L& a) { return funmh(a, f); };
    };
    const auto positive_part = of([](const L& w) { return maximum(w, L(0.0)); });
    const auto matrix_sign = of([](const L& w) { return sign(w); });
    const auto cancelling = of([](const L& w) { return log(L(w + L(1.0))); });
    for (const double size : {1.0, 1e-9}) {
        BOOST_CHECK_CLOSE_FRACTION(divided_difference(positive_part, -size, 3 * size), 0.75, 1e-14);
        BOOST_CHECK_CLOSE_FRACTION(divided_difference(matrix_sign, -size, 3 * size), 0.5 / size, 1e-14);
    }
    BOOST_CHECK_EQUAL(divided_difference(matrix_sign, 2, 2), 0);
    for (const double gap : {1e-9, 1e-13, 1e-17}) {
        BOOST_CHECK_CLOSE_FRACTION(divided_difference(cancelling, 1e-4, 1e-4 + gap), 1 / (1 + 1e-4 + gap / 2), 1e-14);
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(hermitian_second_derivatives_hold_at_and_near_ties, T, double_types) {
    const auto all = closing_matrices<T>(symmetry::hermitian);
    for (const auto& c : hermitian_cases<T>()) {
        BOOST_TEST_INFO_SCOPE(c.name);
        const function<T> f = [&](const lazy<T>& x) { return c.f(hermitian(x)); };
        check_first_and_second(f, batch_of<T>(all));
        check_first_and_second(f, batch_of<T>({all[1]}));
        // Forward mode differentiates a second derivative by its cotangent.
        const lazy<T> a = place(batch_of<T>(all)), g = place(random<T>(a.shape(), 1)),
                      t = place(random<T>(a.shape(), 2));
        const function<T> gradient = [&](const lazy<T>& x) { return pull_back(f, x, g); };
        CHECK_CLOSE(push_forward(gradient, a, t), 1e-12, fetch(pull_back(gradient, a, t)));
        const function<T> second = [&](const lazy<T>& x) { return pull_back(gradient, x, t); };
        const lazy<T> step = t * lazy<T>(T(1e-4)), change = second(a + step) - second(a - step);
        CHECK_CLOSE(pull_back(second, a, t), 1e-4, fetch(change * lazy<T>(T(5e3))));
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(funmh_differentiates_what_its_function_captures, T, double_types) {
    using reals = lazy<double>;
    const auto flow = [](const lazies<T>& x) {
        const reals t = real(x[1]);
        return lazies<T>{funmh(hermitian(x[0]), [&](const reals& w) { return exp(reals(t * w)); })};
    };
    CHECK_DERIVATIVES(T, flow, {random<T>({5, 3, 3}, 1), random<T>({1, 1}, 2)});
    CHECK_DERIVATIVES(T, flow, {random<T>({3, 3}, 3), random<T>({5, 1, 1}, 4)});
    const auto at_ties = test::check_derivatives<T>(flow, {batch_of<T>({identity(3)}), random<T>({1, 1}, 2)}, false);
    BOOST_CHECK_LT(at_ties.first, 1e-7);
    const lazy<T> tied = place(batch_of<T>({identity(3)}));
    check_first_and_second<T>([&](const lazy<T>& t) { return flow({tied, t})[0]; }, random<T>({1, 1}, 2));
    // The inner gradient is by the captured value alone, and the outer one by the matrix alone.
    const function<T> rate = [&](const lazy<T>& a) {
        const function<T> of_time = [&](const lazy<T>& t) { return flow({a, t})[0]; };
        return pull_back<T>(of_time, place(random<T>({1, 1}, 5)), place(random<T>(a.shape(), 6)));
    };
    const auto mixed = [&](const lazies<T>& x) { return lazies<T>{rate(x[0])}; };
    BOOST_CHECK_LT(test::check_derivatives<T>(mixed, {random<T>({3, 3}, 7)}, false).first, 1e-7);
    CHECK_THROWS(ream::linalg_error, "ream::funmh: 1 of 1 matrices failed", fetch(pull_back<T>(rate, tied, T(1))));
}

BOOST_AUTO_TEST_CASE(funmh_refuses_a_function_that_is_not_elementwise) {
    using L = lazy<double>;
    const L a = place(random<double>({3, 3}, 1)), column = place(random<double>({3, 1}, 2));
    const function<double> refused[] = {[](const L& w) { return w - sum(w); }, [&](const L& w) { return w * column; },
                                        [](const L& w) { return slice(w, -2, -1, -9, -1); }};
    for (const auto& f : refused)
        CHECK_THROWS(ream::shape_error, "ream::funmh: f must apply one elementwise", funmh(a, f));
}

BOOST_AUTO_TEST_CASE(sqrtmh_has_the_exact_gradient_at_a_double_eigenvalue) {
    const function<double> root = [](const lazy<double>& a) { return sqrtmh(a); };
    const auto a = given({3, 3}, {17, 2, 2, 2, 20, 4, 2, 4, 20});
    auto s = values({3, 3}, {37, 2, 2, 2, 40, 4, 2, 4, 40});
    auto gradient = values({3, 3}, {-88, 1714, -86, 1714, -82, -37, -86, -37, 8});
    for (int k = 0; k < 9; ++k) {
        s.data()[k] /= 9;
        gradient.data()[k] /= 29160;
    }
    CHECK_CLOSE(root(a), 1e-14, s);
    CHECK_CLOSE(pull_back<double>(root, a, given({3, 3}, {0, 1, 0, 0, 0, 0, 0, 0, 0})), 1e-14, gradient);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(nearest_psd_raises_the_eigenvalues_below_its_floor, T, double_types) {
    const lazy<T> q = qr(place(random<T>({9, 5, 5}, 1))).q;
    const auto with = [&](std::initializer_list<double> w) {
        return fetch(matmul(lazy<T>(q * lazy<T>(place(ream::array<double>({1, 5}, w)))), conj_transpose(q)));
    };
    const auto a = with({-3, -3, 0.25, 2, 2});
    CHECK_CLOSE(nearest_psd(place(a)), 1e-13, with({0, 0, 0.25, 2, 2}));
    CHECK_CLOSE(nearest_psd(place(a), 1), 1e-13, with({1, 1, 1, 2, 2}));
    const auto projected = [](const lazies<T>& x) {
        return lazies<T>{nearest_psd(lazy<T>(x[0] + conj_transpose(x[0])), 1)};
    };
    CHECK_DERIVATIVES(T, projected, {a});
    CHECK_THROWS(ream::error, "ream::nearest_psd: least must be finite", nearest_psd(q, -1));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace hermitian_function_test

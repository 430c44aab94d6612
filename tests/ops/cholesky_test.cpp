// Triangular solves and the Cholesky factorisation, and how a bad matrix is reported.
#include "../kernels/cholesky.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"

namespace cholesky_test {

using namespace test;
using ream::linalg_error;
using ream::shape;
using ream::triangle_kind;
using std::int64_t;

namespace {

using expr = lazy<double>;
constexpr triangle_kind triangle_kinds[] = {ream::lower, ream::upper, ream::unit_lower, ream::unit_upper};

bool is_read(triangle_kind kind, int64_t i, int64_t j) {
    return i == j ? !kind.unit : (i > j) == (kind.part == ream::lower.part);
}

/// Puts NaN wherever a function of that triangle must not look.
template <class T>
ream::array<T> trapped(ream::array<T> a, triangle_kind kind) {
    const int64_t n = a.shape()[-1];
    for (int64_t k = 0; k < a.size(); ++k) {
        if (!is_read(kind, k / n % n, k % n)) a.data()[k] = std::numeric_limits<ream::detail::real_t<T>>::quiet_NaN();
    }
    return a;
}

dense triangle_of(dense a, triangle_kind kind) {
    for (int64_t i = 0; i < a.rows; ++i) {
        for (int64_t j = 0; j < a.cols; ++j) a(i, j) = is_read(kind, i, j) ? a(i, j) : i == j ? 1 : 0;
    }
    return a;
}

/// Entries below 1 / n in size about a unit diagonal, so that every triangle is well conditioned.
template <class T>
ream::array<T> dominant(const shape& s, unsigned seed) {
    using R = ream::detail::real_t<T>;
    ream::array<T> a = random<T>(s, seed);
    const int64_t n = s[-1];
    for (int64_t k = 0; k < a.size(); ++k) {
        a.data()[k] = a.data()[k] / static_cast<R>(n + 7) + R(k / n % n == k % n ? 1 : 0);
    }
    return a;
}

template <class Function>
linalg_error failure_of(Function f) {
    try {
        f();
    } catch (const linalg_error& e) {
        return e;
    }
    return {"(nothing was thrown)", -1, -1};
}

}  // namespace

BOOST_AUTO_TEST_SUITE(cholesky_family)

BOOST_AUTO_TEST_CASE_TEMPLATE(cholesky_reconstructs_its_input_from_the_lower_triangle, T, all_types) {
    for (const auto& [n, batch, kind] : trials()) {
        if (kind == spectrum::rank_deficient) continue;
        const auto a = matrices<T>({batch, n, n}, kind, symmetry::positive, 1);
        auto stored = trapped(a, ream::lower);
        if constexpr (ream::detail::is_complex<T>) {
            for (int64_t i = 0; i < n; ++i) stored(0, i, i).imag(7);
        }
        const auto l = fetch(cholesky(place(stored)));
        for (int64_t i = 0; i < batch; ++i) {
            BOOST_TEST_INFO_SCOPE("n = " << n << ", item " << i << " of " << batch);
            const dense factor = matrix_at(l, i), input = matrix_at(a, i);
            BOOST_CHECK_LT(scaled_error<T>(factor * adjoint(factor) - input, norm1(input)), 30);
            BOOST_CHECK_EQUAL(norm1(factor - triangle_of(factor, ream::lower)), 0);
        }
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(solves_have_small_residuals_and_read_one_triangle, T, all_types) {
    using limits = std::numeric_limits<ream::detail::real_t<T>>;
    for (const trial& t : trials()) {
        const int64_t shared = t.n % 4 == 1 ? 1 : t.batch;
        const auto b = random<T>({t.batch, t.n, columns_for(t)}, 2);
        for (const triangle_kind kind : triangle_kinds) {
            auto a = dominant<T>({shared, t.n, t.n}, 1);
            const bool extreme = !kind.unit && t.kind >= spectrum::near_overflow;
            for (int64_t k = 0; k < a.size() && extreme; ++k) {
                a.data()[k] *= t.kind == spectrum::near_overflow ? limits::max() * limits::epsilon()
                                                                 : limits::min() / limits::epsilon();
            }
            const array<T> stored = place(trapped(a, kind));
            const auto x = fetch(solve_triangular(stored, place(b), kind));
            const bool is_factor = kind.part == ream::lower.part && !kind.unit && !extreme;
            const auto y = is_factor ? fetch(cholesky_solve(stored, place(b))) : x;
            for (int64_t i = 0; i < t.batch; ++i) {
                BOOST_TEST_INFO_SCOPE(a.shape() << " with " << b.shape() << ", item " << i);
                const dense l = triangle_of(matrix_at(a, i % shared), kind), right = matrix_at(b, i);
                const dense once = matrix_at(x, i), twice = matrix_at(y, i);
                BOOST_CHECK_LT(scaled_error<T>(l * once - right, norm1(l) * norm1(once)), 30);
                if (!is_factor) continue;
                BOOST_CHECK_LT(scaled_error<T>(l * (adjoint(l) * twice) - right, norm1(l) * norm1(l) * norm1(twice)),
                               30);
            }
        }
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(cholesky_derivatives_match_finite_differences, T, double_types) {
    const auto f = []<class U>(const lazies<U>& x) -> lazies<U> { return {cholesky(x[0] + conj_transpose(x[0]))}; };
    for (const shape& s : {shape{1, 1}, shape{3, 3}, shape{9, 4, 4}, shape{2, 5, 7, 7}, shape{66, 66}}) {
        CHECK_BOTH_PRECISIONS(T, f, {matrices<T>(s, spectrum::clustered, symmetry::positive, 2)});
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(derivatives_of_products_and_solves_match_finite_differences, T, double_types) {
    const auto f = []<class U>(const lazies<U>& x) {
        lazies<U> all{matmul(transpose(x[1]), x[0], x[1]), cholesky_solve(x[0], x[1])};
        for (const triangle_kind kind : triangle_kinds) all.emplace_back(solve_triangular(x[0], x[1], kind));
        return all;
    };
    const std::pair<shape, shape> systems[] = {{{1, 1}, {1, 1}},           {{3, 3}, {9, 3, 1}}, {{9, 4, 4}, {4, 2}},
                                               {{2, 1, 5, 5}, {17, 5, 3}}, {{40, 40}, {40, 9}}, {{4, 65, 65}, {65, 4}}};
    for (const auto& [a, b] : systems) {
        BOOST_TEST_INFO_SCOPE(a << " with " << b);
        CHECK_BOTH_PRECISIONS(T, f, {dominant<T>(a, 1), random<T>(b, 2)});
    }
}

BOOST_AUTO_TEST_CASE(an_unread_triangle_stays_out_of_the_gradient) {
    for (const shape& s : {shape{9, 3, 3}, shape{1, 70, 70}}) {
        const auto a = dominant<double>(s, 1);
        const expr b = place(random<double>({s[1], 4}, 2));
        const auto f = [&](const expr& t) {
            return sum(solve_triangular(t, b, ream::lower) + cholesky_solve(t, b) + matmul(cholesky(t), b));
        };
        BOOST_CHECK(same_bits(fetch(ream::grad(f, place(trapped(a, ream::lower)))), fetch(ream::grad(f, place(a)))));
    }
}

BOOST_AUTO_TEST_CASE(integers_are_factorised_in_double_and_an_empty_batch_is_no_error) {
    CHECK_CLOSE(cholesky(given<int>({2, 2}, {4, 2, 2, 5})), 0, values({2, 2}, {2, 0, 1, 2}));
    const expr none = array<double>({0, 3, 3});
    CHECK_CLOSE(cholesky_solve(cholesky(none), array<double>({3, 2})), 0, ream::array<double>({0, 3, 2}));
}

BOOST_AUTO_TEST_CASE(shape_errors_name_the_function_and_both_shapes) {
    using ream::shape_error;
    const expr a = array<double>({5, 4, 4}), b = array<double>({5, 3, 1}), v = array<double>(shape{4});
    CHECK_THROWS(shape_error, "ream::matmul: b must have 4 rows to match a (5, 4, 4), but has shape (5, 3, 1)",
                 matmul(a, b));
    CHECK_THROWS(shape_error, "ream::matmul: the batches of (5, 4, 4) and (2, 4, 4)", matmul(a, slice(a, 0, 0, 2)));
    CHECK_THROWS(shape_error, "ream::cholesky: a must be square, but has shape (5, 3, 1)", cholesky(b));
    CHECK_THROWS(shape_error, "ream::cholesky_solve: b must have 4 rows to match l (5, 4, 4)", cholesky_solve(a, b));
    CHECK_THROWS(shape_error, "as_vectors", solve_triangular(a, v, ream::lower));
    CHECK_THROWS(shape_error, "ream::status", status(a));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_bad_matrix_is_reported_and_changes_no_bit_of_its_neighbours, T, all_types) {
    using R = ream::detail::real_t<T>;
    for (const shape& s : {shape{3, 2, 2}, shape{17, 3, 3}, shape{9, 7, 7}, shape{3, 40, 40}, shape{4, 65, 65}}) {
        const int64_t batch = s[0], n = s[1];
        const array<T> b = place(random<T>({n, n % 2 == 0 ? 8 : 1}, 2));
        const std::function<lazy<T>(const lazy<T>&)> functions[] = {
            [](const lazy<T>& a) { return cholesky(a); },
            [&](const lazy<T>& a) { return solve_triangular(a, b, ream::lower); },
            [&](const lazy<T>& a) { return cholesky_solve(a, b); }};
        const auto sound = dominant<T>(s, 1);
        for (const R fault : {R(0), R(test::nan), R(inf)}) {
            for (const int64_t column : {int64_t{0}, n - 1}) {
                if (fault == 0 && column == 0) continue;
                auto a = sound;
                a(1, n - 1, column) = a(batch - 1, n - 1, column) = fault;
                ream::array<int> statuses({batch, 1, 1});
                statuses(1, 0, 0) = statuses(batch - 1, 0, 0) = fault == 0 ? static_cast<int>(n) : -1;
                for (const auto& f : functions) {
                    BOOST_TEST_INFO_SCOPE(s << ", fault " << fault << ", function " << &f - functions);
                    const lazy<T> result = f(place(a));
                    const linalg_error e = failure_of([&] { (void)fetch(result); });
                    BOOST_CHECK_EQUAL(e.index(), 1);
                    BOOST_CHECK_EQUAL(e.count(), 2);
                    CHECK_CLOSE(status(result), 0, statuses);
                    const ream::errstate quiet(ream::on_failure::nan);
                    auto want = fetch(f(place(sound)));
                    for (const int64_t i : {int64_t{1}, batch - 1})
                        std::fill_n(&want(i, 0, 0), want.size() / batch, T(R(test::nan)));
                    CHECK_CLOSE(result, 0, want);
                }
            }
        }
    }
}

BOOST_AUTO_TEST_CASE(the_error_names_the_earliest_built_operation_and_its_first_bad_matrix) {
    ream::array<double> entries = broadcast_to(values({}, {1}), {2, 20, 1, 1});
    entries(1, 3, 0, 0) = entries(0, 18, 0, 0) = 0;
    const expr a = place(entries), weights = given({2, 1, 1, 1}, {1, 2});
    const expr l = cholesky(a * weights), x = solve_triangular(given({1, 1}, {inf}), a, ream::upper);
    const linalg_error e = failure_of([&] { (void)ream::eval(x, l); });
    BOOST_CHECK_EQUAL(e.what(), std::string("ream::cholesky: 2 of 40 matrices failed; the first is [0, 18], which is "
                                            "not positive definite, at pivot 1"));
    BOOST_CHECK_EQUAL(e.index(), 18);
    CHECK_THROWS(linalg_error, "ream::solve_triangular: 40 of 40", ream::eval(cholesky(a), x));
    CHECK_THROWS(linalg_error, "holds NaN or infinity", ream::eval(x));
    CHECK_THROWS(linalg_error, "ream::cholesky_solve: 2 of 40", ream::eval(cholesky_solve(a, a)));
    CHECK_THROWS(linalg_error, "cholesky", ream::eval(where(status(l) == 0, l, 0)));
    BOOST_CHECK_EQUAL(fetch(batch_sum(status(cholesky_solve(l, a)))).item(), -2);
}

BOOST_AUTO_TEST_CASE(a_gradient_alone_reports_the_forward_failure) {
    const auto zero = given({1, 1}, {0}), one = given({1, 1}, {1});
    const auto slope = [&](const std::function<expr(const expr&)>& f) { return ream::eval(ream::grad(f, zero)); };
    CHECK_THROWS(linalg_error, "ream::cholesky:", slope([](const expr& a) { return cholesky(a); }));
    CHECK_THROWS(linalg_error, "ream::cholesky_solve:", slope([&](const expr& b) { return cholesky_solve(zero, b); }));
    CHECK_THROWS(linalg_error, "ream::solve_triangular:", slope([&](const expr& b) {
                     return solve_triangular(zero, b + one, ream::lower);
                 }));
}

BOOST_AUTO_TEST_CASE(errstate_nests_and_counts_at_evaluation) {
    expr l;
    {
        const ream::errstate quiet(ream::on_failure::nan);
        l = cholesky(given({1, 1}, {-1}));
        const auto loud = [&] {
            const ream::errstate strict(ream::on_failure::raise);
            return ream::eval(l);
        };
        CHECK_THROWS(linalg_error, "the matrix is not positive definite", loud());
        CHECK_CLOSE(l, 0, values({1, 1}, {test::nan}));
    }
    CHECK_THROWS(ream::error, "cholesky", ream::eval(l));
}

BOOST_AUTO_TEST_CASE(one_bad_matrix_stays_out_of_a_shared_gradient) {
    const auto a = given({3, 2, 2}, {4, 2, 2, 5, 1, 3, 3, 9, 9, 3, 3, 2});
    expr l;
    const auto f = [&](const expr& t) {
        l = cholesky(a + t * ream::eye<double>(2));
        return batch_sum(take(sum(log(diagonal(l))), {0, 2}, 0));
    };
    const auto [loss, slope] = ream::value_and_grad(f, given({}, {0}));
    const expr gradient = slope;
    BOOST_CHECK_EQUAL(failure_of([&] { (void)fetch(gradient); }).index(), 1);
    const ream::errstate quiet(ream::on_failure::nan);
    const double bad = test::nan;
    CHECK_CLOSE(status(l), 0, values<int>({3, 1, 1}, {0, 2, 0}));
    CHECK_CLOSE(l, 1e-12, values({3, 2, 2}, {2, 0, 1, 2, bad, bad, bad, bad, 3, 0, 1, 1}));
    CHECK_CLOSE(loss, 1e-12, values({1, 1}, {std::log(12)}));
    CHECK_CLOSE(gradient, 1e-12, values({}, {257.0 / 288}));
}

BOOST_AUTO_TEST_CASE(the_gradient_of_cholesky_is_symmetric) {
    const auto [loss, g] = ream::value_and_grad([](const expr& a) { return block(cholesky(a), 1, 0, 1, 1); },
                                                given({2, 2}, {4, 2, 2, 10}));
    CHECK_CLOSE(loss, 1e-12, values({1, 1}, {1}));
    CHECK_CLOSE(g, 1e-12, values({2, 2}, {-0.125, 0.25, 0.25, 0}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace cholesky_test

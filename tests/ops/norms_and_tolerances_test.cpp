// Vector norms, condition numbers in every norm, and the tolerances of `pinv` and `matrix_rank`.
#include "../kernels/eigh.hpp"
#include "../kernels/lu.hpp"
#include "../kernels/svd.hpp"
#include "../support/transformations.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

namespace norms_and_tolerances_test {

using namespace test;
using namespace test::transformations;
using ream::absolute_tolerance;
using ream::relative_tolerance;
using ream::shape;
using std::int64_t;

namespace {

using ranks = ream::array<int64_t>;

expr matrix(int64_t rows, int64_t cols, const std::vector<double>& entries) {
    return place(doubles({rows, cols}, entries));
}
expr column(const std::vector<double>& entries) { return matrix(std::ssize(entries), 1, entries); }
expr per_matrix(const std::vector<double>& amounts) { return place(doubles({std::ssize(amounts), 1, 1}, amounts)); }
double item(const expr& x) { return fetch(x).item(); }

/// By logarithms in long double, which share nothing with ream's scaling.
double reference_norm(const std::vector<double>& x, double p) {
    std::vector<long double> logs(x.size());
    std::transform(x.begin(), x.end(), logs.begin(), [&](long double entry) { return p * std::log(std::abs(entry)); });
    const long double peak = *std::max_element(logs.begin(), logs.end());
    long double total = 0;
    for (const long double term : logs) total += std::exp(term - peak);
    return static_cast<double>(std::exp((peak + std::log(total)) / p));
}

}  // namespace

BOOST_AUTO_TEST_SUITE(norms_and_tolerances)

BOOST_AUTO_TEST_CASE(vector_norms_stay_in_range_whenever_the_result_is) {
    const std::vector<double> cases[] = {{3, -4, 0.5},     {1e300, -2e300}, {3e-300, 1e-301},
                                         {1e-300, -1e300}, {5e-324, 1},     {-7}};
    for (const double p : {1.0, 2.0, 3.0, 7.0, 16.0, 17.0, 1.5, 0.5, 0.05, 2500.0, -0.05, -0.99, -1.0, -2.0, -2500.0}) {
        for (const auto& x : cases) {
            BOOST_TEST_INFO_SCOPE("p = " << p << ", x starts with " << x[0]);
            const double want = reference_norm(x, p);
            BOOST_CHECK_LE(std::abs(item(vector_norm(column(x), p)) - want), 1e-14 * want);
        }
    }
    // 2¹⁵⁰⁰ times the entries, and then 2⁻¹⁵⁰⁰ times; and a ratio that underflows, though its root counts.
    BOOST_CHECK_CLOSE_FRACTION(item(vector_norm(column({0x1p-900, 0x1p-900}), 1.0 / 1500)), 0x1p600, 1e-12);
    BOOST_CHECK_CLOSE_FRACTION(item(vector_norm(column({0x1p900, 0x1p900}), -1.0 / 1500)), 0x1p-600, 1e-12);
    BOOST_CHECK_CLOSE_FRACTION(item(vector_norm(column({1e-300, 1e30}), 0.004)), reference_norm({1e-300, 1e30}, 0.004),
                               1e-12);
}

BOOST_AUTO_TEST_CASE(vector_norms_of_special_values_and_empty_axes) {
    const expr x = matrix(5, 2, {0, 0, 0, -2, inf, 3, test::nan, 1, inf, -inf});
    const auto check = [&](double p, const std::vector<double>& want) {
        BOOST_TEST_INFO_SCOPE("p = " << p);
        CHECK_CLOSE(vector_norm(x, p, -1), 0, doubles({5, 1}, want));
    };
    for (const double p : {0.5, 1.0, 3.0, inf}) check(p, {0, 2, inf, test::nan, inf});
    for (const double p : {-0.5, -3.0, -inf}) check(p, {0, 0, 3, test::nan, inf});
    check(0, {0, 1, 2, 2, 2});
    CHECK_CLOSE(vector_norm(matrix(2, 2, {1, -5, 3, 4}), inf, 0), 0, doubles({1, 2}, {3, 5}));

    const expr empty = ream::zeros<double>({2, 0});
    for (const double p : {0.0, 3.0, inf}) BOOST_CHECK_EQUAL(item(vector_norm(empty, p)), 0);
    CHECK_THROWS(ream::shape_error, "vector_norm: p is negative", vector_norm(empty, -1));
    CHECK_THROWS(ream::shape_error, "vector_norm: p must be", vector_norm(x, test::nan));
}

BOOST_AUTO_TEST_CASE(vector_norm_derivatives_match_finite_differences) {
    const auto all_orders = [](const lazies<double>& x) {
        lazies<double> norms;
        for (const double p : {0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 6.0, -0.5, -2.0, inf, -inf})
            norms.emplace_back(vector_norm(x[0], p, 0));
        return norms;
    };
    CHECK_DERIVATIVES(double, all_orders, {doubles({3, 2}, {1, -2, 0.5, 1.25, -1.5, 3})});
}

BOOST_AUTO_TEST_CASE(vector_norm_kinks_have_no_slope_and_keep_the_curvature_that_exists) {
    const auto of_order = [](double p) { return function([p](const expr& x) -> expr { return vector_norm(x, p); }); };
    for (const double p : {0.5, 1.5, 3.0, -0.5, -2.0, -inf}) {
        BOOST_TEST_INFO_SCOPE("p = " << p);
        CHECK_CLOSE(gradient(of_order(p), column({0, 0})), 0, doubles(shape{2, 1}));
        CHECK_CLOSE(gradient(of_order(p), column({0, -2})), 1e-15, doubles({2, 1}, {0, p > 0 ? -1.0 : 0}));
        // Along a line through the origin the square is a parabola.
        const function parabola = [&](const expr& t) { return squared(of_order(p)(times(column({1, -2}), t))); };
        const double length = std::isinf(p) ? 1 : reference_norm({1, 2}, p);
        CHECK_CLOSE(curvature(parabola, column({0}), column({1})), 1e-14, doubles({1, 1}, {2 * length * length}));
    }
    const function quartic = [&](const expr& x) { return squared(squared(of_order(4)(x))); };
    CHECK_CLOSE(curvature(quartic, column({0, -2, 1}), column({1, 1, 1})), 1e-14, doubles({3, 1}, {0, 48, 12}));
    CHECK_CLOSE(gradient(of_order(3), column({1e300, -1e300})), 1e-15,
                doubles({2, 1}, {std::cbrt(0.25), -std::cbrt(0.25)}));
}

BOOST_AUTO_TEST_CASE(negative_norms_and_condition_numbers_match_closed_forms) {
    // Its inverse is [-2, 1; 1.5, -0.5], and its singular values have the product 2 and the sum √34.
    const expr a = matrix(2, 2, {1, 2, 3, 4});
    const double least = (std::sqrt(34.0) - std::sqrt(26.0)) / 2;
    BOOST_CHECK_EQUAL(item(norm(a, ream::minus_one_norm)), 4);
    BOOST_CHECK_EQUAL(item(norm(a, ream::minus_infinity_norm)), 3);
    BOOST_CHECK_CLOSE_FRACTION(item(norm(a, ream::minus_two_norm)), least, 1e-14);
    BOOST_CHECK(std::isnan(item(norm(matrix(2, 2, {inf, 0, 0, 1}), ream::minus_two_norm))));
    CHECK_THROWS(ream::shape_error, "nothing to take the least of", norm(matrix(2, 0, {}), ream::minus_one_norm));

    const auto conditions = [](const lazies<double>& x) {
        return lazies<double>{
            cond(x[0], ream::one_norm),       cond(x[0], ream::minus_one_norm), cond(x[0], ream::minus_infinity_norm),
            cond(x[0], ream::frobenius_norm), cond(x[0], ream::nuclear_norm),   cond(x[0], ream::minus_two_norm)};
    };
    const double want[] = {21, 6, 6, 15, 17, least * least / 2};
    const expr singular = matrix(2, 2, {1, 2, 2, 4}), zero = ream::zeros<double>({2, 2}), bad = matrix(1, 1, {inf});
    for (std::size_t k = 0; k < std::size(want); ++k) {
        for (const double scale : {1.0, 4e307, 0x1p-1060})
            BOOST_CHECK_CLOSE_FRACTION(item(conditions({times(a, scale)})[k]), want[k], 1e-14);
        BOOST_CHECK_EQUAL(item(conditions({zero})[k]), k < 5 ? inf : 0);
        CHECK_THROWS(ream::linalg_error, "cond: the matrix holds NaN", item(conditions({bad})[k]));
        CHECK_CLOSE(status(conditions({bad})[k]), 0, ream::array<std::int32_t>({1, 1}, {-1}));
    }
    const function first = [&](const expr& x) { return conditions({x})[0]; };
    BOOST_CHECK_EQUAL(item(first(singular)), inf);
    CHECK_THROWS(ream::linalg_error, "cond: the matrix is singular", fetch(gradient(first, singular)));
    CHECK_DERIVATIVES(double, conditions, {doubles({3, 3}, {4, 1, -0.75, 1.5, -3, 0.5, 0.25, 2.5, 6})});
}

BOOST_AUTO_TEST_CASE(a_singular_value_must_exceed_both_tolerances) {
    const expr a = diag(column({8, -2, 1e-20})), limits = per_matrix({0, 1e-30, 2, inf});
    const auto rank = ream::matrix_rank(a, ream::absolute_tolerance(limits));
    CHECK_CLOSE(rank, 0, ranks({4, 1, 1}, {2, 3, 1, 0}));
    const auto check = [&](double absolute, double relative, int64_t want) {
        CHECK_CLOSE(matrix_rank(a, relative_tolerance(relative), absolute_tolerance(absolute)), 0,
                    ranks({1, 1}, {want}));
    };
    check(0, 0, 3);
    check(1, 0.25, 1);
    check(2, 0.1, 1);
    check(1.9, 0.2, 2);
    CHECK_CLOSE(diagonal(pinv(a, absolute_tolerance(limits))), 1e-15,
                doubles({4, 3, 1}, {0.125, -0.5, 0, 0.125, -0.5, 1e20, 0.125, 0, 0, 0, 0, 0}));

    CHECK_THROWS(ream::shape_error, "matrix_rank: the absolute tolerance must be a number", check(-1, 0, 0));
    CHECK_THROWS(ream::shape_error, "pinv: the absolute tolerance must be 1 x 1", pinv(a, absolute_tolerance(a)));
    const auto bad = absolute_tolerance(per_matrix({1, -1, test::nan}));
    CHECK_THROWS(ream::linalg_error, "2 of 3 matrices failed; the first is [1], which has a tolerance",
                 fetch(matrix_rank(a, bad)));
    CHECK_CLOSE(status(pinv(a, bad)), 0, ream::array<std::int32_t>({3, 1, 1}, {0, -5, -5}));
    const ream::errstate quiet(ream::on_failure::nan);
    CHECK_CLOSE(matrix_rank(a, bad), 0, ranks({3, 1, 1}, {2, -1, -1}));
    CHECK_CLOSE(block(pinv(a, bad), 0, 0, 1, 1), 0, doubles({3, 1, 1}, {0.125, test::nan, test::nan}));
}

BOOST_AUTO_TEST_CASE(the_hermitian_form_reads_the_lower_triangle_and_has_the_derivatives_of_its_truncation) {
    // Its eigenvalues are -3 and 1, and the vector of -3 is (1, -1).
    const expr a = matrix(2, 2, {-1, test::nan, 2, -1}), cuts = per_matrix({0.1, 0.5});
    const auto inverse = ream::pinv(a, ream::relative_tolerance(cuts), ream::as_hermitian);
    CHECK_CLOSE(times(inverse, 6), 1e-14, doubles({2, 2, 2}, {2, 4, 4, 2, -1, 1, 1, -1}));
    CHECK_CLOSE(matrix_rank(a, relative_tolerance(cuts), ream::as_hermitian), 0, ranks({2, 1, 1}, {2, 1}));
    CHECK_THROWS(ream::shape_error, "pinv: a must be square",
                 pinv(column({1, 2}), relative_tolerance(cuts), ream::as_hermitian));

    expr cut = cuts;
    const auto of_symmetric = [&](const lazies<double>& x) {
        return lazies<double>{pinv(plus(x[0], transpose(x[0])), relative_tolerance(cut), ream::as_hermitian)};
    };
    const doubles half({2, 2}, {-0.4, 1.5, 0.5, -0.5});
    BOOST_CHECK_LT(check_derivatives<double>(of_symmetric, {half}, false).first, 1e-7);
    cut = per_matrix({0.1});
    CHECK_DERIVATIVES(double, of_symmetric, {half});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace norms_and_tolerances_test

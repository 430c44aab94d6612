#include "../support/test.hpp"

namespace statistics_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(statistics)

using host = ream::array<double>;
using whole = ream::array<std::int64_t>;
using expr = lazy<double>;

BOOST_AUTO_TEST_CASE(counts_and_positions_handle_ties_and_nan) {
    const expr x = place(host({3, 3}, {5, -0.0, 0, 9, test::nan, test::nan, inf, 2, -inf}));
    CHECK_CLOSE(argmin(x, 1), 0, whole({3, 1}, {1, 1, 2}));
    CHECK_CLOSE(argmin(x), 0, whole({1, 1}, {4}));
    CHECK_CLOSE(count_nonzero(x, 0), 0, whole({1, 3}, {3, 2, 2}));
    CHECK_CLOSE(count_nonzero(x), 0, whole({1, 1}, {7}));
    CHECK_THROWS(ream::shape_error, "argmin: shape (0, 3) has no elements", argmin(expr(slice(x, 0, 0, 0))));
}

BOOST_AUTO_TEST_CASE(spreads_lose_nothing_to_a_large_mean) {
    // At 2⁵² the mean of the first row, which ends in a third, cannot be held.
    for (const double offset : {0.0, 0x1p52}) {
        const expr x = place(host({2, 3}, {offset, offset + 1, offset + 3, offset + 2, offset + 2, offset + 2}));
        CHECK_CLOSE(var(x, 1), 1e-15, host({2, 1}, {14.0 / 9, 0}));
        CHECK_CLOSE(var(x), 1e-15, host({1, 1}, {8.0 / 9}));
        CHECK_CLOSE(stddev(x, -1, {.correction = 1}), 1e-15, host({2, 1}, {std::sqrt(7.0 / 3), 0}));
        CHECK_CLOSE(stddev(x, {.correction = 1}), 1e-15, host({1, 1}, {std::sqrt(16.0 / 15)}));
    }
    CHECK_CLOSE(stddev(expr(place(host({2, 2}, {1e308, 1e308, 1e308, 1.5e308}))), 1), 1e-15,
                host({2, 1}, {0, 2.5e307}));
    CHECK_CLOSE(stddev(expr(place(host({2}, {-1e300, 1e300}))), 0), 1e-15, host({1}, {1e300}));
    CHECK_CLOSE(var(expr(place(host({2}, {1, inf}))), 0), 0, host({1}, {test::nan}));
    const expr one = place(host(shape{1, 1}));
    CHECK_THROWS(ream::shape_error, "var: shape (1, 1) has 1 elements", var(one, {.correction = 1}));
    CHECK_THROWS(ream::shape_error, "the correction", stddev(one, {.correction = test::nan}));
}

BOOST_AUTO_TEST_CASE(stddev_is_finite_up_to_the_largest_number) {
    // Half the entries are a and half b, so the deviation is |a - b| / 2. The last matrix must not be scaled at all.
    const double ends[][2] = {{1.7e308, -1.7e308}, {0, -1.7e308}, {1e306, 3e306}, {0x1p-1060, 0x3p-1060}};
    for (const int n : {2, 6, 1024}) {
        host x(shape{4, n, 1}), want(shape{4, 1, 1}), slopes(x.shape());
        for (int k = 0; k < 4; ++k) {
            want(k, 0, 0) = std::abs(ends[k][0] / 2 - ends[k][1] / 2);
            for (int i = 0; i < n; ++i) {
                x(k, i, 0) = ends[k][2 * i / n];
                slopes(k, i, 0) = (x(k, i, 0) > ends[k][1 - 2 * i / n] ? 1.0 : -1.0) / n;
            }
        }
        const expr placed = place(x);
        CHECK_CLOSE(slice(stddev(placed) / place(want), 0, 0, 3), 1e-15, host(ream::zeros<double>({3, 1, 1}) + 1));
        CHECK_CLOSE(stddev(placed, -2) / place(want), 1e-4, host(ream::zeros<double>({4, 1, 1}) + 1));
        const auto gradient = ream::grad([](const expr& at) -> expr { return stddev(at); }, placed);
        CHECK_CLOSE(slice(gradient, 0, 0, 3), 1e-14, host(slice(slopes, 0, 0, 3)));
    }
}

BOOST_AUTO_TEST_CASE(equal_entries_are_a_kink_of_stddev) {
    const expr x = place(host({3, 1}, {0.1, 0.1, 0.1}));
    CHECK_CLOSE(stddev(x), 0, host(shape{1, 1}));
    CHECK_CLOSE(ream::grad([](const expr& at) -> expr { return stddev(at); }, x), 0, host(shape{3, 1}));
    const auto variance = [](const expr& at) -> expr { return expr(stddev(at)) * expr(stddev(at)); };
    const double own = 4.0 / 9, other = -2.0 / 9;
    CHECK_CLOSE(ream::hessian(variance, x), 1e-15,
                host({3, 3}, {own, other, other, other, own, other, other, other, own}));
}

BOOST_AUTO_TEST_CASE(inner_products_need_whole_columns) {
    const expr a = place(host({2, 2, 1}, {1, 2, 3, 4})), b = place(host({2, 1}, {10, 100}));
    CHECK_CLOSE(dot(a, b), 0, host({2, 1, 1}, {210, 430}));
    CHECK_CLOSE(dot(a, a, 0), 0, host({1, 2, 1}, {10, 20}));
    CHECK_CLOSE(squared_norm(a), 0, host({2, 1, 1}, {5, 25}));
    CHECK_THROWS(ream::shape_error, "dot: a and b must be columns", dot(a, expr(transpose(b))));
    CHECK_THROWS(ream::shape_error, "differ along the summed axis", dot(a, expr(slice(b, 0, 0, 1))));
    const auto z = place(ream::array<cdouble>({2, 1}, {{1, 2}, {0, 3}}));
    CHECK_CLOSE(dot(z, z), 0, ream::array<cdouble>({1, 1}, {cdouble(-12, 4)}));
    CHECK_CLOSE(squared_norm(z), 0, host({1, 1}, {14}));
}

BOOST_AUTO_TEST_CASE(directions_neither_overflow_nor_underflow) {
    const double sizes[] = {1, 0x1p-1074, 0x1p-600, 0x1.fp1021, 0};
    host x(shape{5, 2, 1}), want(x.shape());
    for (int i = 0; i < 5; ++i) {
        x(i, 0, 0) = 3 * sizes[i];
        x(i, 1, 0) = -4 * sizes[i];
        want(i, 0, 0) = sizes[i] > 0 ? 0.6 : test::nan;
        want(i, 1, 0) = sizes[i] > 0 ? -0.8 : test::nan;
    }
    CHECK_CLOSE(normalize(expr(place(x))), 1e-15, want);
    CHECK_THROWS(ream::shape_error, "normalize: x must be columns", normalize(expr(place(host(shape{2, 2})))));

    const auto guarded = [](const expr& v) -> expr { return sum(where(any(v), expr(normalize(v)), 0)); };
    const expr zero = place(host(shape{2, 1}));
    CHECK_CLOSE(ream::grad(guarded, zero), 0, host(shape{2, 1}));
    CHECK_CLOSE(ream::hessian(guarded, zero), 0, host(shape{2, 2}));
}

BOOST_AUTO_TEST_CASE(derivatives_match_finite_differences) {
    const auto f = [](const lazies<double>& x) -> lazies<double> {
        return {var(x[0], 0, {.correction = 1}), stddev(x[0]), squared_norm(x[0]), dot(x[0], x[1]), normalize(x[0])};
    };
    CHECK_DERIVATIVES(double, f, {random<double>({9, 3, 1}, 1), random<double>({3, 1}, 2)});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace statistics_test

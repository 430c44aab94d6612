#include <algorithm>
#include <numeric>
#include <ream/tensor.hpp>

#include "../support/test.hpp"

namespace axes_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(along_axes)

using host = ream::array<double>;
using whole = ream::array<std::int64_t>;
using expr = lazy<double>;

/// Calls f with the first position and the stride of each line along an axis.
void for_each_line(const shape& s, int axis, const std::function<void(int64_t, int64_t)>& f) {
    int64_t stride = 1;
    for (int k = axis + 1; k < s.rank(); ++k) stride *= s[k];
    for (int64_t line = 0; line * s[axis] < s.size(); ++line)
        f(line / stride * stride * s[axis] + line % stride, stride);
}

/// Many ties, and some NaN and infinities.
host with_ties(const shape& s) {
    host x = random<double>(s, 1);
    for (int64_t i = 0; i < x.size(); ++i) {
        double& entry = x.data()[i];
        entry = i % 11 == 3 ? test::nan : i % 13 == 5 ? entry * inf : std::round(3 * entry);
    }
    return x;
}

BOOST_AUTO_TEST_CASE(sorting_is_stable_and_puts_nan_last) {
    // Either side of a pack, and of the longest network; odd and even numbers of merges.
    const std::pair<shape, int> cases[] = {{{17, 5, 2}, 1}, {{7, 1, 32}, 2}, {{9, 1, 33}, 2}, {{70, 2, 3}, 0},
                                           {{1000}, 0},     {{5, 0, 3}, 1},  {{0, 4}, 1},     {{5, 3, 1}, 2}};
    for (const auto& each : cases) {
        const shape s = each.first;
        const int axis = each.second;
        const host x = with_ties(s);
        for (const bool descending : {false, true}) {
            host values(s);
            whole positions(s);
            for_each_line(s, axis, [&](int64_t first, int64_t stride) {
                const auto at = [&](int64_t k) { return x.data()[first + k * stride]; };
                std::vector<int64_t> order(static_cast<std::size_t>(s[axis]));
                std::iota(order.begin(), order.end(), 0);
                std::stable_sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
                    return std::isnan(at(b)) ? !std::isnan(at(a)) : descending ? at(a) > at(b) : at(a) < at(b);
                });
                for (int64_t k = 0; k < s[axis]; ++k) {
                    positions.data()[first + k * stride] = order.data()[k];
                    values.data()[first + k * stride] = at(order.data()[k]);
                }
            });
            const expr given = place(x);
            CHECK_CLOSE(sort(given, axis, {.descending = descending}), 0, values);
            CHECK_CLOSE(argsort(given, axis, {.descending = descending}), 0, positions);
            CHECK_CLOSE(take_along_axis(given, argsort(given, axis, {.descending = descending}), axis), 0, values);
        }
    }
    CHECK_THROWS(ream::shape_error, "sort: axis 2 is out of range", sort(expr(place(host(shape{2, 2}))), 2));
}

BOOST_AUTO_TEST_CASE(sort_and_the_extremes_split_a_tie_alike) {
    // This is the sum of the squares.
    const auto squares = [](const expr& x) -> expr {
        const expr y = sort(x, -2), low = min(x), middle = entry(y, 1, 0), high = entry(y, 2, 0);
        return expr(low * low) + expr(expr(middle * middle) + expr(high * high));
    };
    const expr x = place(host({3, 3, 1}, {1, 1, 1, 2, -1, 2, 3, 3, 4}));
    CHECK_CLOSE(ream::grad(squares, x), 1e-15, host({3, 3, 1}, {2, 2, 2, 4, -2, 4, 6, 6, 8}));
    CHECK_CLOSE(ream::hessian(squares, x), 1e-15,
                host(broadcast_to(host({3, 3}, {2, 0, 0, 0, 2, 0, 0, 0, 2}), {3, 3, 3})));
}

BOOST_AUTO_TEST_CASE(a_symmetric_function_of_sorted_ties_keeps_its_derivatives) {
    const auto cubes = [](const expr& x) -> expr {
        const expr y = sort(x, -2);
        return sum(expr(y * y) * y);
    };
    const expr x = place(host({3, 1}, {2, -1, 2}));
    CHECK_CLOSE(ream::grad(cubes, x), 0, host({3, 1}, {12, 3, 12}));
    CHECK_CLOSE(ream::hessian(cubes, x), 0, host({3, 3}, {12, 0, 0, 0, -6, 0, 0, 0, 12}));
}

BOOST_AUTO_TEST_CASE(each_line_takes_its_own_positions) {
    const expr x = place(host({2, 3}, {10, 11, 12, 20, 21, 22}));
    const auto taken = [&](const whole& indices, int axis) -> expr { return take_along_axis(x, place(indices), axis); };
    CHECK_CLOSE(taken(whole({2, 2}, {2, 2, -3, 1}), 1), 0, host({2, 2}, {12, 12, 20, 21}));
    CHECK_CLOSE(taken(whole({1, 3}, {1, 0, -1}), 0), 0, host({1, 3}, {20, 11, 22}));
    CHECK_CLOSE(taken(whole({2, 1, 1}, {0, 2}), -1), 0, host({2, 2, 1}, {10, 20, 12, 22}));
    CHECK_CLOSE(taken(whole(shape{2, 0}), 1), 0, host(shape{2, 0}));
    CHECK_THROWS(ream::shape_error, "broadcast off the axis", taken(whole(shape{3, 1}), 1));
    CHECK_THROWS(ream::shape_error, "must have one rank", taken(whole(shape{3}), -1));
    CHECK_THROWS(ream::shape_error, "from the end", taken(whole(shape{2, 2, 1}), 1));
}

BOOST_AUTO_TEST_CASE(an_index_out_of_range_fails_its_own_matrix) {
    // Compiled code traces the short row, and calls the kernel of the long one.
    for (const int64_t n : {3, 40}) {
        for (const int64_t bad : {n, -n - 1, int64_t{1} << 40}) {
            const host x = random<double>({9, 1, n}, 2);
            whole indices(shape{9, 1, 1});
            host want(indices.shape()), slopes(x.shape());
            for (int i = 0; i < 9; ++i) {
                indices(i, 0, 0) = i == 4 ? bad : -1;
                want(i, 0, 0) = i == 4 ? test::nan : x(i, 0, n - 1);
                slopes(i, 0, n - 1) = i == 4 ? 0 : 1;
            }
            const auto taken = [&](const expr& from) -> expr { return take_along_axis(from, place(indices), -1); };
            CHECK_THROWS(ream::linalg_error, "take_along_axis: 1 of 9 matrices failed; the first is [4], which has an",
                         fetch(taken(place(x))));
            CHECK_CLOSE(status(taken(place(x))), 0, ream::array<int32_t>({9, 1, 1}, {0, 0, 0, 0, -5, 0, 0, 0, 0}));
            const ream::errstate quiet(ream::on_failure::nan);
            CHECK_CLOSE(taken(place(x)), 0, want);
            const auto kept = [&](const expr& from) -> expr { return where(isnan(taken(from)), 0, taken(from)); };
            CHECK_CLOSE(ream::grad(kept, expr(place(x))), 0, slopes);
        }
    }
}

BOOST_AUTO_TEST_CASE(scatter_add_adds_where_take_reads) {
    const expr base = place(host({3, 2}, {1, 2, 3, 4, 5, 6})), values = place(host({3, 2}, {10, 20, 30, 40, 50, 60}));
    const host want({3, 2}, {31, 42, 3, 4, 65, 86});
    CHECK_CLOSE(scatter_add(base, {2, 0, -1}, values, 0), 0, want);
    CHECK_CLOSE(scatter_add(base, place(whole({3}, {2, 0, -1})), values, 0), 0, want);
    CHECK_CLOSE(scatter_add(base, std::vector<int>(), 1, 0), 0, fetch(base));
    CHECK_CLOSE(scatter_add(base, std::vector<int>(40, 1), 1, 1), 0, host({3, 2}, {1, 42, 3, 44, 5, 46}));
    CHECK_CLOSE(scatter_add(base, place(whole({2, 2}, {0, 1, 1, 1})), 1, 1), 0, host({3, 2}, {2, 5, 4, 7, 6, 9}));
    CHECK_CLOSE(scatter_add(base, {1}, expr(place(host({2, 1, 1}, {10, 20}))), -2), 0,
                host({2, 3, 2}, {1, 2, 13, 14, 5, 6, 1, 2, 23, 24, 5, 6}));
    CHECK_THROWS(ream::shape_error, "scatter_add: the values must broadcast to (1, 2)",
                 scatter_add(base, {0}, values, 0));
    CHECK_THROWS(ream::shape_error, "scatter_add: index 3 is out of range", scatter_add(base, {3}, 1, 0));
    CHECK_THROWS(ream::shape_error, "index 3 is out of range", fetch(scatter_add(base, place(whole({1}, {3})), 1, 0)));
}

BOOST_AUTO_TEST_CASE(cumprod_multiplies_in_order_along_any_axis) {
    const host x = random<double>({9, 2, 3}, 3);
    for (int axis = 0; axis < 3; ++axis) {
        host want = x;
        for_each_line(x.shape(), axis, [&](int64_t first, int64_t stride) {
            for (int64_t k = 1; k < x.shape()[axis]; ++k)
                want.data()[first + k * stride] *= want.data()[first + (k - 1) * stride];
        });
        CHECK_CLOSE(cumprod(expr(place(x)), axis), 0, want);
    }
    CHECK_CLOSE(cumprod(expr(place(host({5}, {0x1p-900, 0x1p900, 0x1p900, inf, 0}))), 0), 0,
                host({5}, {0x1p-900, 1, 0x1p900, inf, test::nan}));
    CHECK_CLOSE(cumprod(expr(place(host(shape{2, 0}))), 1), 0, host(shape{2, 0}));
}

BOOST_AUTO_TEST_CASE(the_derivatives_of_cumprod_are_right_at_zeros) {
    // a + ab + abc + abcd
    const auto total = [](const expr& x) -> expr { return sum(cumprod(x, -2)); };
    const expr x = place(host({4, 1}, {0, 2, 0, 3}));
    CHECK_CLOSE(ream::grad(total, x), 0, host({4, 1}, {3, 0, 0, 0}));
    CHECK_CLOSE(ream::hessian(total, x), 0, host({4, 4}, {0, 1, 8, 0, 1, 0, 0, 0, 8, 0, 0, 0, 0, 0, 0, 0}));
    const auto by_a = [&](const expr& at) -> expr { return entry(expr(ream::grad(total, at)), 0, 0); };
    CHECK_CLOSE(ream::hessian(by_a, x), 0, host({4, 4}, {0, 0, 0, 0, 0, 0, 4, 0, 0, 4, 0, 2, 0, 0, 2, 0}));
    // NaN after the products that are used stays out.
    const auto second = [](const expr& at) -> expr { return entry(expr(cumprod(at, -2)), 1, 0); };
    CHECK_CLOSE(ream::grad(second, expr(place(host({4, 1}, {2, 3, test::nan, inf})))), 0, host({4, 1}, {3, 2, 0, 0}));
}

BOOST_AUTO_TEST_CASE(views_along_an_axis_follow_numpy) {
    const expr x = place(host({2, 3}, {1, 2, 3, 4, 5, 6})), none = place(host(shape{0, 3}));
    CHECK_CLOSE(flip(x, 0), 0, host({2, 3}, {4, 5, 6, 1, 2, 3}));
    CHECK_CLOSE(flip(x, -1), 0, host({2, 3}, {3, 2, 1, 6, 5, 4}));
    for (const int shift : {1, 4, -2}) CHECK_CLOSE(roll(x, shift, 1), 0, host({2, 3}, {3, 1, 2, 6, 4, 5}));
    CHECK_CLOSE(roll(x, -2, 0), 0, fetch(x));
    CHECK_CLOSE(roll(flip(none, 0), 1, 0), 0, fetch(none));
    CHECK_CLOSE(squeeze(unsqueeze(x, 1), -2), 0, fetch(x));
    CHECK_THROWS(ream::shape_error, "squeeze: axis 0 of shape (2, 3) must have extent 1", squeeze(x, 0));
    CHECK_CLOSE(diagonal(x, 1), 0, host({2, 1}, {2, 6}));
    CHECK_CLOSE(diagonal(x, 2), 0, host({1, 1}, {3}));
    CHECK_CLOSE(diagonal(x, -1), 0, host({1, 1}, {4}));
    for (const int64_t offset : {int64_t{3}, int64_t{-2}, std::numeric_limits<int64_t>::min()})
        CHECK_CLOSE(diagonal(x, offset), 0, host(shape{0, 1}));
}

BOOST_AUTO_TEST_CASE(cross_works_along_any_axis) {
    const expr rows = place(host({2, 3}, {1, 2, 3, 1, 0, 0})), v = place(host({3}, {4, 5, 7}));
    CHECK_CLOSE(cross(rows, v, -1), 0, host({2, 3}, {-1, 5, -3, 0, -7, 5}));
    CHECK_THROWS(ream::shape_error, "extent 3 along the axis", cross(rows, rows, 0));
    CHECK_THROWS(ream::shape_error, "count axis 1 from the end", cross(rows, v, 1));
}

BOOST_AUTO_TEST_CASE(cross_and_outer_of_wrong_static_extents_build_and_throw) {
    const lazy<double> two = place(host(shape{2, 1}));
    const auto pair = ream::with_extents<2, 1>(two);
    CHECK_THROWS(ream::shape_error, "3 rows", cross(pair, pair));
    CHECK_THROWS(ream::shape_error, "must be columns", outer(transpose(pair), pair));
}

BOOST_AUTO_TEST_CASE(derivatives_match_finite_differences) {
    const auto f = [](const lazies<double>& x) -> lazies<double> {
        whole repeats(shape{1, 40});
        for (int k = 0; k < 40; ++k) repeats(0, k) = k * k % 6 - 3;
        return {sort(x[0], 1),
                sort(x[1], 0, {.descending = true}),
                take_along_axis(x[0], place(repeats), -1),
                take_along_axis(x[0], place(whole({2, 1, 1}, {4, 4})), 0),
                cumprod(x[0], 0),
                cumprod(x[0], -1),
                roll(flip(x[0], 1), 2, 0),
                diagonal(x[0], 1),
                scatter_add(x[0], {1, 1, 0}, expr(slice(x[1], 0, 0, 3)), -1),
                scatter_add(x[0], place(repeats), x[1], -1)};
    };
    // Far enough apart that no difference crosses a tie.
    host x(shape{5, 2, 3}), line(shape{40});
    for (int k = 0; k < 30; ++k) x.data()[k] = (k * 7 % 30 - 15) / 10.0;
    for (int k = 0; k < 40; ++k) line(k) = k * 11 % 40 / 10.0;
    CHECK_DERIVATIVES(double, f, {x, line});
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace axes_test

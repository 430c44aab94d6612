// while_loop, beside the steps that each item takes when it is alone.
#include <bit>
#include <cmath>
#include <ream/batched.hpp>
#include <ream/scan.hpp>

#include "../kernels/cholesky.hpp"
#include "../support/test.hpp"

namespace while_loop_test {

using namespace test;
using ream::shape;

BOOST_AUTO_TEST_SUITE(while_loops)

using real = lazy<double>;
using host = ream::array<double>;
using mask = lazy<bool>;

host items(const std::vector<double>& numbers) { return {shape{numbers.size(), 1, 1}, numbers}; }

/// 0.3, 1.3, ... up to `most`, over and over.
host spaced(std::int64_t count, std::int64_t most) {
    host x(shape{count, 1, 1});
    for (std::int64_t i = 0; i < count; ++i) x.data()[i] = static_cast<double>(i * 7 % most) + 0.3;
    return x;
}

using pair = std::tuple<real, real>;

/// Counts x down past 1, and takes y ← sin(w y) + √(x - 1) on the way. One more step would fail.
pair count_down(const real& x, const real& y, const real& w, std::int64_t max_steps) {
    const auto body = [&](const pair& c) {
        const real less = std::get<0>(c) - 1;
        return pair{less, sin(w * std::get<1>(c)) + cholesky(less)};
    };
    return ream::while_loop([](const pair& c) -> mask { return std::get<0>(c) > 1; }, body, pair{x, y}, {max_steps});
}

/// The last y of one item, and its derivative in w.
std::pair<double, double> count_down(double x, double y, double w) {
    double slope = 0;
    for (; x > 1; x -= 1) {
        slope = std::cos(w * y) * (y + w * slope);
        y = std::sin(w * y) + std::sqrt(x - 1);
    }
    return {y, slope};
}

BOOST_AUTO_TEST_CASE(the_example_takes_square_roots) {
    const real a = place(items({2, 9, 1e6}));
    const auto root = ream::while_loop([&](const auto& x) { return abs(x * x - a) > 1e-12 * a; },
                                       [&](const auto& x) { return (x + a / x) / 2; }, a, {.max_steps = 50});
    CHECK_CLOSE(root, 1e-12, items({std::sqrt(2.0), 3, 1000}));
}

BOOST_AUTO_TEST_CASE(each_item_has_the_value_and_gradient_of_its_own_steps) {
    // The gradients of the longer limits are nests of loops. No engine could count up to the last.
    for (const auto& [count, most, limit] :
         {std::tuple<int, int, std::int64_t>{0, 5, 10}, {1, 5, 0}, {3, 5, 4}, {17, 71, 70}, {37, 6, 1LL << 40}}) {
        const host x = spaced(count, most);
        host want(x.shape()), slope(x.shape());
        for (int i = 0; i < count; ++i) std::tie(want.data()[i], slope.data()[i]) = count_down(x.data()[i], 0.5, 0.9);
        const auto last = [&, steps = limit](const real& w) {
            return std::get<1>(count_down(place(x), place(host(shape{1, 1}, {0.5})), w, steps));
        };
        const real w = place(host(ream::full(x.shape(), 0.9)));
        CHECK_CLOSE(last(w), 1e-13, want);
        CHECK_CLOSE(ream::grad(last, w), 1e-12, slope);
    }
}

BOOST_AUTO_TEST_CASE(derivatives_of_every_order_leave_out_the_steps_that_would_fail) {
    for (const std::int64_t limit : {8, 1000}) {
        const auto f = [&](const lazies<double>& v) -> lazies<double> {
            return {std::get<1>(count_down(v[0], v[1], v[2], limit))};
        };
        CHECK_DERIVATIVES(double, f, {spaced(5, 4), random<double>({2, 1}, 1), random<double>({1, 1}, 2)});
    }
    // x is doubled in its exponent until it passes 100: x⁸ from 2, x⁴ from 4, and x from 200.
    const auto power = [](const real& x) -> real {
        return ream::while_loop([](const real& c) -> mask { return abs(c) < 100; },
                                [](const real& c) -> real { return abs(c) * c; }, x, {100});
    };
    const auto second = [&](const real& x) -> real {
        return ream::grad([&](const real& y) -> real { return ream::grad(power, y); }, x);
    };
    CHECK_CLOSE(ream::grad(second, real(place(items({2, 4, 200})))), 1e-14, items({336 * 32, 24 * 4, 0}));
}

BOOST_AUTO_TEST_CASE(an_item_that_has_stopped_keeps_every_bit) {
    const host y = items({-0.0, std::bit_cast<double>(0x7FF8000000000123ULL), inf, 5e-324, 1});
    const host last = fetch(std::get<1>(count_down(place(items({0, 0, 0, 0, 9.5})), place(y), place(items({1})), 10)));
    for (int i = 0; i < 4; ++i)
        BOOST_TEST(std::bit_cast<std::uint64_t>(last.data()[i]) == std::bit_cast<std::uint64_t>(y.data()[i]));
}

BOOST_AUTO_TEST_CASE(an_item_fails_at_the_limit_and_disturbs_no_other) {
    const host x = spaced(40, 4);
    host longer = x;
    longer.data()[3] = longer.data()[38] = 50.5;
    const real one = place(items({1}));
    const auto last = [&](const host& from, const real& w) { return std::get<1>(count_down(place(from), one, w, 40)); };
    const real w = place(host(ream::full(x.shape(), 1.0)));
    const auto slope = [&](const host& from) { return ream::grad([&](const real& v) { return last(from, v); }, w); };
    const char* message = "ream::while_loop: 2 of 40 matrices failed; the first is [3], which has not stopped after";
    CHECK_THROWS(ream::linalg_error, message, fetch(last(longer, w)));
    CHECK_THROWS(ream::linalg_error, message, fetch(slope(longer)));

    // Items that left the loop at different steps are counted together when they fail after it.
    host uneven = x;
    uneven.data()[38] = 30.5;
    CHECK_THROWS(ream::linalg_error, "ream::cholesky: 40 of 40", fetch(cholesky(real(last(uneven, w) - 99))));

    const auto statuses = fetch(status(last(longer, w)));
    const ream::errstate quiet(ream::on_failure::nan);
    const host got[] = {fetch(last(longer, w)), fetch(slope(longer))}, want[] = {fetch(last(x, w)), fetch(slope(x))};
    for (int i = 0; i < 40; ++i) {
        const bool fails = i == 3 || i == 38;
        BOOST_TEST(statuses.data()[i] == (fails ? -6 : 0));
        for (int k = 0; k < 2; ++k)
            BOOST_TEST((fails ? std::isnan(got[k].data()[i]) : got[k].data()[i] == want[k].data()[i]));
    }
}

BOOST_AUTO_TEST_CASE(a_step_that_an_item_takes_reports_its_failure) {
    // The matrices lie along a new last axis of the batch, and the second is not positive definite from 1 down.
    const real shifts = place(items({0, 1}));
    const auto run = [&](const host& x, const host& floor) {
        const real stop = place(floor);
        const auto body = [&](const real& c) -> real {
            const real factors = cholesky(real(reshape(c, {2, 1, 1, 1}) - shifts));
            return c - 1 + 0 * reshape(sum(factors, 1), {2, 1, 1});
        };
        return fetch(ream::while_loop([&](const real& c) -> mask { return c > stop; }, body, real(place(x))));
    };
    BOOST_TEST(mismatch(run(items({1.5, 4.5}), items({1, 1})), items({0.5, 0.5}), 0) == "");
    CHECK_THROWS(ream::linalg_error, "ream::cholesky: 1 of 4 matrices failed; the first is [1, 1]",
                 run(items({1.5, 4.5}), items({1, 0})));
}

BOOST_AUTO_TEST_CASE(an_integer_carry_may_index_past_the_end_once_it_has_stopped) {
    using index = lazy<std::int64_t>;
    using state = std::tuple<index, real>;
    const index start = place(ream::array<std::int64_t>(shape{3, 1, 1}, {0, 18, 40}));
    const auto tails = [&](const real& table, std::int64_t limit) {
        const auto body = [&](const state& c) {
            return state{std::get<0>(c) + 1, std::get<1>(c) + take(table, std::get<0>(c), 0)};
        };
        return ream::while_loop([](const state& c) -> mask { return std::get<0>(c) < 40; }, body,
                                state{start, place(host(shape{1, 1}, {0.0}))}, {limit});
    };
    const real ones = place(host(ream::full(shape{40}, 1.0)));
    CHECK_CLOSE(std::get<1>(tails(ones, 99)), 0, items({40, 22, 0}));
    host uses(shape{40});
    for (int i = 0; i < 40; ++i) uses.data()[i] = i < 18 ? 1 : 2;
    CHECK_CLOSE(ream::grad([&](const real& table) { return std::get<1>(tails(table, 99)); }, ones), 0, uses);
    CHECK_THROWS(ream::linalg_error, "1 of 3 matrices failed; the first is [0]", fetch(std::get<0>(tails(ones, 39))));
}

BOOST_AUTO_TEST_CASE(it_nests_with_scan_and_itself_and_runs_under_batched) {
    const auto above_one = [](const real& c) -> mask { return c > 1; };
    // For an item that has stopped, the scan would fail.
    const auto outer = [&](const real& x, const real& w) -> real {
        const auto body = [&](const real& c) -> real {
            const auto add_root = [&](const real& y, const real& v) -> real { return y + v * cholesky(real(c - 1)); };
            const auto halved = ream::while_loop([&](const real& y) -> mask { return y > 0.2 * (c - 1); },
                                                 [](const real& y) -> real { return 0.5 * y; },
                                                 ream::scan(add_root, c, stack(lazies<double>{w, w}, 0)), {1 << 30});
            return 0.4 * c + halved;
        };
        return ream::while_loop(above_one, body, x, {30});
    };
    const auto alone = [](double c, double w) {
        while (c > 1) {
            double y = c + 2 * w * std::sqrt(c - 1);
            while (y > 0.2 * (c - 1)) y *= 0.5;
            c = 0.4 * c + y;
        }
        return c;
    };
    const host x = spaced(9, 6), w(shape{1, 1}, {0.7});
    host want(x.shape()), twice(x.shape());
    for (int i = 0; i < 9; ++i) {
        want.data()[i] = alone(x.data()[i], 0.7);
        twice.data()[i] = alone(want.data()[i] + x.data()[i], 0.7);
    }
    CHECK_CLOSE(outer(place(x), place(w)), 1e-14, want);
    CHECK_CLOSE(ream::batched(outer)(place(x), place(w)), 1e-14, want);
    const auto step = [&](const real& c, const real& v) { return outer(c + v, place(w)); };
    CHECK_CLOSE(ream::scan(step, real(place(host(0 * x))), stack(lazies<double>{place(x), place(x)}, 0)), 1e-14, twice);

    const auto slope = [&](const real& v, const real& u) -> real {
        return ream::grad([&](const real& start) { return std::get<1>(count_down(start, u, u, 99)); }, v);
    };
    CHECK_CLOSE(ream::batched(slope)(place(x), place(w)), 1e-14, fetch(slope(place(x), place(w))));
}

BOOST_AUTO_TEST_CASE(a_batched_loop_may_take_at_constant_indices) {
    const auto swap = place(ream::array<std::int64_t>({2}, {1, 0}));
    const auto grow = [&](const real& x) -> real {
        return ream::while_loop([](const real& y) -> mask { return sum(y) < 10; },
                                [&](const real& y) -> real { return 2 * real(take(y, swap, -2)); }, x);
    };
    CHECK_CLOSE(ream::batched(grow)(place(host({2, 2, 1}, {1, 2, 3, 4}))), 0, host({2, 2, 1}, {4, 8, 8, 6}));
}

BOOST_AUTO_TEST_CASE(an_item_that_has_stopped_keeps_no_inner_loop_going) {
    // Halving never takes y below a c that is negative, and nothing could count to this limit.
    const auto body = [](const real& c) -> real {
        return ream::while_loop([&](const real& y) -> mask { return y > 0.2 * c; },
                                [](const real& y) -> real { return 0.5 * y; }, real(abs(c)), {1LL << 60}) -
               1;
    };
    const auto last =
        ream::while_loop([](const real& c) -> mask { return c > 0; }, body, real(place(items({-1, 4, 64}))));
    CHECK_CLOSE(last, 0, items({-1, -0.5, -0.125}));
}

BOOST_AUTO_TEST_CASE(bad_arguments_are_refused) {
    const real x = place(random<double>({3, 2, 1}, 1));
    const auto run = [&](bool sums, bool turns, std::int64_t limit) {
        return ream::while_loop([&](const real& c) -> mask { return (sums ? real(sum(c)) : c) > 1; },
                                [&](const real& c) { return turns ? real(transpose(c)) : c; }, x, {limit});
    };
    CHECK_THROWS(ream::shape_error, "ream::while_loop: the condition must be 1 x 1", run(false, false, 1));
    CHECK_THROWS(ream::shape_error, "shape (3, 2, 1) into one of shape (3, 1, 2)", run(true, true, 1));
    CHECK_THROWS(ream::shape_error, "max_steps must not be negative", run(true, false, -1));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace while_loop_test

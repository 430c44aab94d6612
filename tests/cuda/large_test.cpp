// Long runs and large matrices, which many threads must share, and fits whose state stays on the device.
#include <array>
#include <ream/optimise.hpp>
#include <ream/tensor.hpp>

#include "../kernels/lu.hpp"
#include "../kernels/matrix_functions.hpp"
#include "../kernels/qr.hpp"
#include "models.hpp"
#include "settings.hpp"
#ifdef REAM_TEST_STAND_IN
#include "counting.hpp"
#endif

namespace large_test {

using namespace test;
using ream::shape;
using ream::to_device;

namespace {

/// Whole numbers, whose sums are exact in any order.
ream::array<double> integers(const shape& s) {
    ream::array<double> x(s);
    for (std::int64_t i = 0; i < x.size(); ++i) x.data()[i] = static_cast<double>(i * i % 23 - 9);
    return x;
}

/// Each problem is a curved valley, whose minimum is at `target`.
template <class Array>
auto fit_to(const Array& target, const Array& weights) {
    const auto loss = [&](const auto& p) {
        const auto miss = p - target;
        return sum(weights * square(miss) + square(square(miss))) + square(sum(miss));
    };
    return lbfgs(loss, Array(target.shape()), {.batch_axes = 1});
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(large_jobs, default_settings)

BOOST_AUTO_TEST_CASE(a_long_running_sum_and_its_adjoint_take_every_term_once) {
    for (const std::int64_t length : {256, 257, 320, 16385, 20001}) {
        const auto x = integers({2, length, 2});
        ream::array<double> down = x, up = x;
        for (std::int64_t i = 0; i < 4 * (length - 1); ++i) {
            const std::int64_t item = i / 2 % 2, row = i / 4 + 1;
            down(item, row, i % 2) += down(item, row - 1, i % 2);
            up(item, length - 1 - row, i % 2) += up(item, length - row, i % 2);
        }
        const auto [sums, pullback] = vjp([](const auto& y) { return cumsum(y, 1); }, to_device(x));
        CHECK_CLOSE(sums, 0, down);
        CHECK_CLOSE(pullback(to_device(x)), 0, up);
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_piece_of_a_running_sum_neither_rounds_nor_overflows_by_itself, T, all_types) {
    using R = ream::detail::real_t<T>;
    const R large = 4 / std::numeric_limits<R>::epsilon(), huge = std::numeric_limits<R>::max();
    for (const auto& terms : {std::array<R, 4>{large, -large, 1, 1}, std::array<R, 4>{-huge, huge, huge, huge}}) {
        ream::array<T> x(shape{5000, 1});
        x(0, 0) = terms[0];
        x(4096, 0) = terms[1];
        x(4097, 0) = terms[2];
        BOOST_CHECK_EQUAL(fetch(cumsum(to_device(x), 0))(4999, 0), T(terms[3]));
    }
}

BOOST_AUTO_TEST_CASE(a_long_running_sum_of_integers_is_exact) {
    const array<std::int64_t> ones(ream::full<std::int64_t>({5000, 1}, (std::int64_t{1} << 50) + 1));
    BOOST_CHECK_EQUAL(fetch(cumsum(ones, 0))(4999, 0), 5000 * ((std::int64_t{1} << 50) + 1));
}

BOOST_AUTO_TEST_CASE(long_reductions_go_to_cub_and_keep_nan) {
    auto x = integers({70, 1, 4100});
    const auto placed = to_device(x);
    BOOST_CHECK_NE(explain(sum(placed)).find("by cub::DeviceSegmentedReduce"), std::string::npos);
    BOOST_CHECK_NE(explain(max(index(placed, 0, 3))).find("by cub::DeviceReduce"), std::string::npos);
    CHECK_CLOSE(sum(placed), 0, ream::array<double>(sum(x)));
    CHECK_CLOSE(sum(slice(placed, 0, 69, 0, -1)), 0, ream::array<double>(sum(slice(x, 0, 69, 0, -1))));
    x(3, 0, 4000) = test::nan;
    CHECK_CLOSE(min(to_device(x) + 20), 0, ream::array<double>(min(x + 20)));
    CHECK_CLOSE(max(index(to_device(x), 0, 3)), 0, ream::array<double>(shape{1, 1}, {test::nan}));
}

BOOST_AUTO_TEST_CASE(the_adjoint_of_take_shares_out_a_position_that_is_taken_often) {
    constexpr std::int64_t count = 7000;
    const auto weights = integers({2, count, 3});
    std::vector<std::int64_t> picks;
    ream::array<double> want(shape{2, 4, 3});
    for (std::int64_t k = 0; k < count; ++k) {
        picks.push_back(k % 100 == 0 ? 0 : k % 3 == 0 ? -1 : 1);
        for (int i = 0; i < 6; ++i) want(i / 3, (picks.back() + 4) % 4, i % 3) += weights(i / 3, k, i % 3);
    }
    const array<std::int64_t> indices(shape{count}, picks);
    const auto [taken, pullback] = vjp([&](const auto& x) { return take(x, indices, 1); }, array<double>(want.shape()));
    CHECK_CLOSE(pullback(to_device(weights)), 0, want);
}

BOOST_AUTO_TEST_CASE(a_block_gives_a_large_matrix_the_hosts_exponential_and_gradients) {
    constexpr std::int64_t n = 19;
    auto general = random<double>({4, n, n}, 1);
    for (std::int64_t k = 0; k < n * n; ++k) {
        const std::int64_t i = k / n, j = k % n;
        general(1, i, j) *= std::abs(i - j) > 1 ? 0 : std::pow(1e3, static_cast<double>(i - j));
        general(2, i, j) = i == 3 ? general(2, 0, j) : general(2, i, j);
    }
    general(3, 7, 8) = test::nan;
    const auto positive = covariances({2, n, n}), weights = random<double>({n, n}, 2);
    const auto f = [](const auto& a, const auto& p, const auto& w) {
        const auto slope = [&](const auto& g, const auto& x) {
            return grad([&](const auto& y) { return sum(g(y) * w); }, x);
        };
        const auto root = [](const auto& y) { return sqrtmh(y); };
        return std::vector<
            ream::lazy<double, ream::dynamic, ream::dynamic, typename std::decay_t<decltype(a)>::space_type>>{
            expm(a),
            slope([](const auto& y) { return expm(y); }, a),
            slope([](const auto& y) { return det(y); }, a),
            slope(root, p),
            slope([](const auto& y) { return powmh(y, 1.5); }, p),
            slope([&](const auto& y) { return slope(root, y); }, p),
            slope([](const auto& y) { return funmh(y, [](const auto& x) { return x * x * x; }); }, p),
            slope([](const auto& y) { return nearest_rotation(-y); }, slice(a, 0, 0, 1)),
            slope([](const auto& y) { return qr(y).q + lu_factor(y).lu; }, slice(a, 0, 0, 1))};
    };
    const ream::errstate quiet(ream::on_failure::nan);
    const auto want = f(general, positive, weights);
    const auto got = f(to_device(general), to_device(positive), to_device(weights));
    for (std::size_t k = 0; k < want.size(); ++k) {
        for (std::int64_t item = 0; item < want[k].shape()[0]; ++item) {
            const auto wanted = index(want[k], 0, item);
            const double size = eval(max(abs(wanted))).item(), unit = std::isnan(size) ? 1 : size;
            CHECK_CLOSE(index(got[k], 0, item) / unit, 1e-11, ream::array<double>(wanted / unit));
        }
    }
}

BOOST_AUTO_TEST_CASE(lbfgs_converges_with_a_thread_or_a_block_for_each_problem) {
    for (const auto& [problems, n] : {std::pair{70, 3}, std::pair{2, 40}, std::pair{1, 300}}) {
        const auto target = random<double>({problems, n, 1}, 1);
        const ream::array<double> weights = 1 + square(random<double>({n, 1}, 2));
        const auto fit = fit_to(to_device(target), to_device(weights));
        BOOST_CHECK(fit.converged());
        BOOST_REQUIRE_EQUAL(std::ssize(fit.outcomes), problems);
        CHECK_CLOSE(fit.parameters, 1e-7, target);
    }
}

#ifdef REAM_TEST_STAND_IN
BOOST_AUTO_TEST_CASE(lbfgs_brings_back_only_a_summary_unless_its_state_does_not_fit) {
    const auto target = random<double>({200, 3, 1}, 1);
    const array<double> placed = to_device(target), weights(ream::full<double>({3, 1}, 1));
    const auto bytes_moved = [&] {
        return calls_of([&] { BOOST_CHECK(fit_to(placed, weights).converged()); }).host_bytes;
    };
    const std::int64_t on_device = bytes_moved();
    // The outcomes at the end, and a hundred bytes for each evaluation.
    BOOST_CHECK_LT(on_device, 200 * 100 + 200 * 100);
    const with_settings tight({.scratch_limit = 100'000});
    BOOST_CHECK_GT(bytes_moved(), 5 * on_device);
}
#endif

BOOST_AUTO_TEST_SUITE_END()

}  // namespace large_test

// Generated kernels, judged by the host: blocks that the batch does not fill, layouts, repairs, sums, loops and cuts.
#include <array>
#include <cstring>

#include "../kernels/eigh.hpp"
#include "../kernels/lu.hpp"
#include "../kernels/svd.hpp"
#include "models.hpp"
#include "settings.hpp"

namespace generated_test {

using namespace test;
using ream::shape;
using ream::to_device;
using ream::to_host;
namespace gpu = ream::cuda;

namespace {

struct thread_settings : with_settings {
    thread_settings()
        : with_settings({.small_matrices = gpu::strategy::threads, .compiles = gpu::compilation::always}) {}
};

template <class... Xs, class... Ys>
void check_same(const std::tuple<Xs...>& got, double tolerance, const std::tuple<Ys...>& want) {
    [&]<std::size_t... I>(std::index_sequence<I...>) {
        const auto check = [&](const auto& x, const auto& y) {
            CHECK_CLOSE(x, tolerance, ream::array<typename std::decay_t<decltype(y)>::value_type>(y));
        };
        (check(std::get<I>(got), std::get<I>(want)), ...);
    }
    (std::index_sequence_for<Xs...>());
}

[[nodiscard]] bool has_same_bits(const ream::array<double>& a, const ream::array<double>& b, std::int64_t item) {
    const std::int64_t size = a.size() / a.shape()[0];
    return std::memcmp(a.data() + item * size, b.data() + item * size,
                       static_cast<std::size_t>(size) * sizeof(double)) == 0;
}

[[nodiscard]] std::int64_t stages_in(const std::string& text) {
    std::int64_t count = 0;
    for (std::size_t at = text.find(", compiled: "); at != std::string::npos; at = text.find(", compiled: ", at + 1))
        ++count;
    return count;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(generated_kernels, thread_settings)

BOOST_AUTO_TEST_CASE(a_batch_need_not_fill_its_blocks) {
    for (const std::int64_t count : {1, 2, 31, 33, 127, 128, 129, 300}) {
        for (const std::int64_t own : {std::int64_t{1}, count}) {
            const auto x = random<double>({count, 3, 1}, 1), mu = random<double>({own, 3, 1}, 2),
                       sigma = covariances({own, 3, 3});
            const auto results = gaussian(to_device(x), to_device(mu), to_device(sigma));
            BOOST_CHECK_GE(stages_in(explain(results)), 1);
            check_same(eval(results), 1e-12, eval(gaussian(x, mu, sigma)));
        }
    }
}

BOOST_AUTO_TEST_CASE(operands_may_have_any_strides) {
    const auto host = random<double>({140, 9, 10}, 1);
    const auto device = to_device(host);
    for (const auto& [first, item, row, column] :
         {std::array{0, 90, 10, 1}, std::array{0, 1, 140, 420}, std::array{139 * 90 + 25, -90, -10, -2},
          std::array{3, 90, 30, 4}, std::array{0, 0, 3, 1}, std::array{0, 2, 1, 1}}) {
        const auto f = [](const auto& a) { return std::tuple(matmul(a, transpose(a)) + a, sum(a * a)); };
        const ream::view<const double> near(host.data() + first, {140, 3, 3}, {item, row, column});
        const view<const double> far(device.data() + first, {140, 3, 3}, {item, row, column});
        BOOST_CHECK_EQUAL(stages_in(explain(f(far))), 1);
        check_same(eval(f(far)), 1e-14, eval(f(near)));
    }
}

BOOST_AUTO_TEST_CASE(masks_statuses_and_pivots_pass_through_memory) {
    auto a = random<double>({70, 3, 3}, 1);
    a(40, 1, 1) = test::nan;
    const auto f = [](const auto& m, const auto& chosen) {
        const auto factors = lu_factor(where(chosen, m, 2 * m));
        return eval(factors.lu, factors.pivots, status(factors.lu), matmul(m, m) > 0.1);
    };
    const ream::errstate quiet(ream::on_failure::nan);
    const ream::array<bool> chosen = transpose(a) > 0;
    const auto want = f(a, chosen);
    for (const auto strategy : both_strategies) {
        const with_settings settings({.small_matrices = strategy});
        const auto [lu, pivots, statuses, mask] = f(to_device(a), to_device(chosen));
        CHECK_CLOSE(lu, 1e-13, std::get<0>(want));
        const auto check = [](const auto& got, const auto& wanted) {
            BOOST_CHECK(std::equal(wanted.data(), wanted.data() + wanted.size(), to_host(got).data()));
        };
        check(pivots, std::get<1>(want));
        check(statuses, std::get<2>(want));
        check(mask, std::get<3>(want));
    }
}

BOOST_AUTO_TEST_CASE(a_repair_has_the_hosts_result_and_changes_no_bit_of_a_neighbour) {
    const auto f = [](const auto& a) {
        const auto loss = [](const auto& m) { return det(m) + sum(svdvals(m)) + sum(eigvalsh(m)); };
        return std::tuple(grad([](const auto& m) { return det(m); }, a), loss(a), svd(a).u * 0 + 1);
    };
    const ream::errstate quiet(ream::on_failure::nan);
    const auto clean = random<double>({140, 3, 3}, 1);
    auto odd = clean;
    for (int k = 0; k < 9; ++k) {
        odd(5, k / 3, k % 3) = 1 + k % 3;
        odd(64, k / 3, k % 3) *= k < 3 ? 1e-200 : k < 6 ? 1e200 : 1;
        odd(100, k / 3, k % 3) = 0;
    }
    odd(139, 2, 0) = test::nan;
    for (const auto strategy : both_strategies) {
        const with_settings settings({.small_matrices = strategy});
        const auto before = eval(f(to_device(clean))), after = eval(f(to_device(odd)));
        const auto want = eval(f(odd));
        for (const std::int64_t item : {5, 64, 100, 139}) {
            CHECK_CLOSE(index(std::get<0>(after), 0, item), 1e-12,
                        ream::array<double>(index(std::get<0>(want), 0, item)));
            CHECK_CLOSE(index(std::get<2>(after), 0, item), 0, ream::array<double>(index(std::get<2>(want), 0, item)));
        }
        const ream::array<double> slopes = to_host(std::get<0>(before)), values = to_host(std::get<1>(before));
        const ream::array<double> new_slopes = to_host(std::get<0>(after)), new_values = to_host(std::get<1>(after));
        for (std::int64_t item = 0; item < 139; ++item) {
            const bool is_odd = item == 5 || item == 64 || item == 100;
            BOOST_CHECK(is_odd || (has_same_bits(slopes, new_slopes, item) && has_same_bits(values, new_values, item)));
        }
    }
}

BOOST_AUTO_TEST_CASE(a_sum_takes_the_repaired_term_of_a_doubted_item) {
    auto x = random<double>({200, 2, 1}, 1);
    x(77, 1, 0) = test::nan;
    const auto f = [](const auto& points, const auto& l) {
        return value_and_grad(
            [&](const auto& t) {
                const auto z = solve_triangular(t, points, ream::lower);
                return batch_sum(where(isfinite(sum(points)), sum(z * z), 0));
            },
            l);
    };
    const ream::array<double> l(shape{2, 2}, {2, 0, 1, 3});
    const auto want = eval(f(x, l));
    BOOST_REQUIRE(std::isfinite(std::get<1>(want)(0, 0)));
    check_same(eval(f(to_device(x), to_device(l))), 1e-13, want);
}

BOOST_AUTO_TEST_CASE(a_filter_and_its_gradient_are_the_hosts) {
    for (const auto& [steps, count] : {std::pair{1, 3}, std::pair{7, 1}, std::pair{7, 40}, std::pair{150, 33}}) {
        for (const bool share_model : {false, true}) {
            const filters<double> f(steps, count, 3, 4, share_model);
            const auto results = f.on_device().gradients();
            BOOST_CHECK_GE(stages_in(explain(results)), 1);
            check_same(eval(results), 1e-10, eval(f.gradients()));
        }
    }
}

BOOST_AUTO_TEST_CASE(a_loop_writes_its_sequence_and_reports_its_first_failure_in_time) {
    auto steps = covariances({6, 2, 70, 2, 2});
    const auto f = [](const auto& xs) {
        const auto step = [](const auto& carry, const auto& x) {
            const auto l = cholesky(x);
            return std::pair(carry + l, matmul(l, carry));
        };
        const auto [carry, stacked] = ream::scan(step, index(xs, 0, 0), xs);
        return eval(carry, stacked);
    };
    const auto [last, ys] = f(to_device(steps));
    CHECK_CLOSE(last, 1e-13, std::get<0>(f(steps)));
    CHECK_CLOSE(ys, 1e-13, std::get<1>(f(steps)));
    steps(4, 0, 1, 0, 0) = steps(3, 1, 69, 1, 1) = steps(3, 1, 40, 1, 1) = -1;
    CHECK_THROWS(ream::linalg_error,
                 "2 of 140 matrices failed; the first is [1, 40], which is not positive definite, at pivot 2",
                 f(to_device(steps)));
}

BOOST_AUTO_TEST_CASE(failures_are_counted_over_the_matrices_of_each_item) {
    auto a = covariances({3, 40, 2, 2});
    a(2, 1, 0, 0) = a(1, 35, 0, 0) = a(2, 39, 1, 1) = -1;
    const auto total = sum(sum(cholesky(to_device(a))), 0);
    BOOST_CHECK_EQUAL(stages_in(explain(total)), 1);
    CHECK_THROWS(ream::linalg_error,
                 "3 of 120 matrices failed; the first is [1, 35], which is not positive definite, at pivot 1",
                 eval(total));
}

BOOST_AUTO_TEST_CASE(a_stage_that_would_spill_is_cut) {
    const auto a = random<double>({5, 12, 12}, 1), b = random<double>({5, 12, 12}, 2);
    const auto f = [](const auto& p, const auto& q) {
        const auto pq = matmul(p, q), qp = matmul(q, p), pp = matmul(p, p), qq = matmul(q, q);
        return matmul(pq, qp) + matmul(pp, qq) + pq * qp * pp * qq;
    };
    const auto result = f(to_device(a), to_device(b));
    BOOST_CHECK_GE(stages_in(explain(result)), 2);
    CHECK_CLOSE(result, 1e-13, ream::array<double>(f(a, b)));
}

BOOST_AUTO_TEST_CASE(a_node_that_cannot_be_traced_parts_two_kernels_and_says_so) {
    const auto a = covariances({9, 6, 6});
    const auto f = [](const auto& m) { return sum(exp(eigvalsh(matmul(m, m) + m))); };
    const std::string text = explain(f(to_device(a)));
    BOOST_CHECK_MESSAGE(stages_in(text) == 2 && text.find("(not compiled: it cannot be traced)") != std::string::npos,
                        text);
    CHECK_CLOSE(f(to_device(a)), 1e-12, ream::array<double>(f(a)));
}

BOOST_AUTO_TEST_CASE(chunks_change_no_bit_between_kernels_and_library_calls) {
    const auto sigma = covariances({2, 150, 3, 3});
    const auto x = to_device(random<double>({2, 150, 3, 1}, 1));
    const with_settings whole({});
    const auto results = gaussian(x, array<double>(x.shape()), to_device(sigma));
    const auto want = fetch(std::get<2>(results));
    const with_settings cut({.scratch_limit = 0});
    BOOST_CHECK_NE(explain(results).find("for each 1 of 2"), std::string::npos);
    CHECK_CLOSE(std::get<2>(results), 0, want);
}

BOOST_AUTO_TEST_CASE(each_elementwise_operation_rounds_its_own_result) {
    const double third = 1.0 / 3;
    const array<double> x(ream::full<double>({40, 1, 1}, third));
    const auto residue = sum(x * 3 - 1, 0) + matmul(x, x) * 0;
    BOOST_CHECK_GE(stages_in(explain(residue)), 1);
    CHECK_CLOSE(residue, 0, ream::array<double>(shape{40, 1, 1}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace generated_test

// What the CUDA back end asks of the runtime and the libraries, which only the stand-in can count or refuse.
#ifdef REAM_TEST_STAND_IN

#include <functional>
#include <future>
#include <ream/scan.hpp>
#include <thread>

#include "../kernels/eig.hpp"
#include "../kernels/eigh.hpp"
#include "../kernels/qr.hpp"
#include "../kernels/svd.hpp"
#include "counting.hpp"
#include "models.hpp"
#include "settings.hpp"

namespace calls_test {

using namespace test;
using ream::shape;
using ream::to_device;
namespace gpu = ream::cuda;

namespace {

struct problem {
    array<double> x, mu, sigma;

    problem(std::int64_t points, std::int64_t gaussians)
        : x(shape{points, 2, 1}), mu(shape{gaussians, 2, 1}), sigma(broadcast_to(identity(), {gaussians, 2, 2})) {}

    static array<double> identity() { return ream::eye<double>(2); }
    [[nodiscard]] auto gradients() const { return gaussian(x, mu, sigma); }
};

/// The calls of one evaluation, once the handles exist.
standin::counts calls_for(const problem& p) {
    (void)eval(p.gradients());
    return calls_of([&] { (void)eval(p.gradients()); });
}

/// Runs on a new thread, so that it has new default contexts, which are destroyed too.
std::int64_t on_a_new_thread(const std::function<std::int64_t()>& f) {
    std::packaged_task task(f);
    std::thread(std::ref(task)).join();
    return task.get_future().get();
}

/// Fails each call of `f` in turn. It returns the calls that it made before any destructor, which could report none.
void fail_each_call(std::int64_t fewest_calls, const std::function<std::int64_t()>& f) {
    // The first run compiles kernels for all that follow.
    on_a_new_thread(f);
    // So that each run makes its own handles.
    const auto trimmed = [] {
        gpu::context::current().trim_memory();
        return calls_of([] {});
    };
    const auto before = trimmed();
    const std::int64_t calls = on_a_new_thread(f);
    trimmed();
    BOOST_CHECK_GT(calls, fewest_calls);
    for (std::int64_t n = 1; n <= calls; ++n) {
        BOOST_TEST_CONTEXT("call " << n) {
            standin::fail_call(n);
            BOOST_CHECK_THROW(on_a_new_thread(f), ream::device_error);
            const auto after = trimmed();
            BOOST_CHECK_EQUAL(after.live_blocks, before.live_blocks);
            BOOST_CHECK_EQUAL(after.live_handles, before.live_handles);
        }
    }
}

/// A violation in a free, such as a block written past its end, throws nothing.
struct no_violations {
    void teardown() const { BOOST_CHECK_EQUAL(standin::last_violation(), ""); }
};

}  // namespace

BOOST_TEST_GLOBAL_FIXTURE(no_violations);

BOOST_FIXTURE_TEST_SUITE(device_calls, default_settings)

BOOST_AUTO_TEST_CASE(ten_matrices_take_as_many_calls_as_ten_thousand) {
    for (const auto strategy : both_strategies) {
        const with_settings chosen({.small_matrices = strategy});
        const auto few = calls_for({10, 10}), many = calls_for({10'000, 10'000});
        BOOST_CHECK_EQUAL(few.calls, many.calls);
        BOOST_CHECK(few.routines == many.routines);
        BOOST_CHECK_EQUAL(many.calls_to("potrfBatched"), strategy == gpu::strategy::libraries ? 1 : 0);
    }
}

BOOST_AUTO_TEST_CASE(a_sum_over_the_batch_adds_only_the_levels_of_its_tree) {
    const with_settings by_nodes({.compiles = gpu::compilation::never});
    const auto few = calls_for({10, 1}), many = calls_for({4000, 1});
    BOOST_CHECK(few.routines == many.routines);
    BOOST_CHECK_EQUAL(many.calls_to("Xpotrf"), 1);
    // Three cotangents are summed over the points, each in three levels rather than one.
    BOOST_CHECK_EQUAL(many.calls - few.calls, 3 * 2);
    // CUB takes some of the longer sums, in no more calls.
    BOOST_CHECK_LE(calls_for({10'000, 1}).calls, many.calls);
}

BOOST_AUTO_TEST_CASE(evaluation_synchronises_once_and_never_under_nan) {
    for (const auto strategy : both_strategies) {
        const with_settings chosen({.small_matrices = strategy});
        for (const std::int64_t gaussians : {1, 10}) {
            const problem p(10, gaussians);
            BOOST_CHECK_EQUAL(calls_for(p).synchronisations, 1);
            const ream::errstate quiet(ream::on_failure::nan);
            const auto calls = calls_for(p);
            BOOST_CHECK_EQUAL(calls.synchronisations, 0);
            BOOST_CHECK_EQUAL(calls.copies, 0);  // one from pageable memory could wait
        }
    }
}

BOOST_AUTO_TEST_CASE(a_loop_synchronises_once_and_replays_its_body) {
    const with_settings by_nodes({.compiles = gpu::compilation::never});
    const array<double> start(shape{1, 1}, {1}), steps(ream::full<double>({20, 1, 1}, 2));
    const auto divide = [](const auto& carry, const auto& x) { return solve_triangular(carry, x, ream::lower); };
    const auto last = ream::scan(divide, start, steps);
    const auto calls = calls_of([&] { (void)eval(last); });
    BOOST_CHECK_EQUAL(calls.synchronisations, 1);
    BOOST_CHECK_EQUAL(calls.graph_launches, 19);
    const ream::errstate quiet(ream::on_failure::nan);
    BOOST_CHECK_EQUAL(calls_of([&] {
                          CHECK_CLOSE(last, 0, ream::array<double>(shape{1, 1}, {1}));
                      }).synchronisations,
                      1);
}

BOOST_AUTO_TEST_CASE(take_synchronises_only_for_indices_on_the_device) {
    const array<double> x(shape{4, 2});
    const array<std::int64_t> indices(shape{2}, {3, 0});
    BOOST_CHECK_EQUAL(calls_of([&] { (void)eval(take(x, {3, 0}, 0)); }).synchronisations, 0);
    BOOST_CHECK_EQUAL(calls_of([&] { (void)eval(take(x, indices, 0)); }).synchronisations, 1);
}

BOOST_AUTO_TEST_CASE(a_fused_loop_is_one_launch) {
    const array<double> a(shape{5, 3, 3}), b(shape{3, 1});
    BOOST_CHECK_EQUAL(calls_of([&] { (void)eval(exp(transpose(a)) * b + 1); }).launches, 1);
}

BOOST_AUTO_TEST_CASE(the_adjoint_of_a_fused_loop_is_one_launch) {
    const array<double> a(shape{5, 3, 3}), b(shape{5, 3, 3});
    const auto [y, pullback] = vjp([](const auto& p, const auto& q) { return p * q * q; }, a, b);
    BOOST_CHECK_EQUAL(calls_of([&, back = pullback] { (void)eval(back(a)); }).launches, 1);
}

BOOST_AUTO_TEST_CASE(a_plan_allocates_only_when_it_is_made_and_replays_as_a_graph) {
    for (const auto strategy : both_strategies) {
        for (const auto& [gaussians, compiles] :
             {std::pair{1, false}, std::pair{10, false}, std::pair{1, true}, std::pair{10, true}}) {
            const with_settings chosen({.small_matrices = strategy, .compiles = compiling(compiles)});
            const problem p(10, gaussians);
            ream::plan gradients(p.gradients());
            const auto run = [&] { (void)gradients.run(); };
            const auto first = calls_of(run), second = calls_of(run);
            BOOST_CHECK_EQUAL(first.allocations + second.allocations, 0);
            BOOST_CHECK_EQUAL(second.live_handles, first.live_handles);
            // Xpotrf, for one matrix, is left out of the graphs.
            const bool whole = gaussians > 1 || strategy == gpu::strategy::threads;
            // A single generated kernel needs no graph.
            if (!compiles || second.launches != 1) BOOST_CHECK_GE(second.graph_launches, 1);
            BOOST_CHECK_EQUAL(second.library_calls, whole ? 0 : 1);
            if (whole) BOOST_CHECK_EQUAL(second.launches + second.graph_launches, 1);
        }
    }
}

BOOST_AUTO_TEST_CASE(a_plan_runs_call_by_call_if_capture_is_refused_or_switched_off) {
    for (const bool graphs : {true, false}) {
        const with_settings chosen({.graphs = graphs});
        const problem p(10, 10);
        ream::plan gradients(p.gradients());
        const auto calls = calls_of([&] {
            if (graphs) standin::spoil_captures();
            (void)gradients.run();
            CHECK_CLOSE(std::get<2>(gradients.run()), 0, fetch(std::get<2>(p.gradients())));
        });
        BOOST_CHECK_EQUAL(calls.graph_launches, 0);
    }
}

BOOST_AUTO_TEST_CASE(explain_names_the_routines_and_calls_none) {
    const with_settings by_nodes({.compiles = gpu::compilation::never});
    const problem p(10, 10);
    std::string text;
    const auto calls = calls_of([&] { text = explain(p.gradients()); });
    BOOST_CHECK_EQUAL(calls.launches + calls.library_calls, 0);
    for (const char* part : {"by cusolverDnDpotrfBatched", "by cublasDtrsmBatched", "scratch: "}) {
        BOOST_CHECK_MESSAGE(text.find(part) != std::string::npos, text);
    }
}

BOOST_AUTO_TEST_CASE(any_call_that_fails_is_a_device_error_and_leaks_nothing) {
    for (const auto& [strategy, gaussians] :
         {std::pair{gpu::strategy::libraries, 1}, std::pair{gpu::strategy::libraries, 3},
          std::pair{gpu::strategy::threads, 3}}) {
        for (const bool compiles : {false, true})
            fail_each_call(compiles ? 30 : 50, [strategy = strategy, gaussians = gaussians, compiles] {
                gpu::context own;
                own.settings() = {.small_matrices = strategy, .compiles = compiling(compiles)};
                own.wait_for(gpu::context::current());
                const gpu::context_scope scope(own);
                const problem p(3, gaussians);
                ream::plan gradients(p.gradients());
                (void)gradients.run();
                (void)ream::to_host(std::get<2>(gradients.run()));
                return standin::counters().calls;
            });
    }
}

BOOST_AUTO_TEST_CASE(so_is_one_in_any_other_library_routine_or_in_a_loop) {
    const auto small = covariances({2, 3, 3}), large = covariances({1, 33, 33});
    fail_each_call(50, [&] {
        const lazy<double> a = to_device(small), b = to_device(large);
        const auto square = [](const auto& carry, const auto& x) { return solve_triangular(x, carry, ream::lower); };
        (void)eval(lu_factor(a).lu, lu_factor(b).lu, eigvalsh(a), eigvalsh(b), svdvals(a), svdvals(b), qr(b).q,
                   eig(b).values, matmul(a, a), ream::scan(square, index(a, 0, 0), a));
        return standin::counters().calls;
    });
}

BOOST_AUTO_TEST_CASE(a_batch_too_large_for_the_free_memory_is_cut) {
    const with_settings by_nodes({.compiles = gpu::compilation::never});
    const problem p(20'000, 20'000);
    const auto want = fetch(std::get<2>(p.gradients()));
    const auto whole = calls_for(p);
    // The results take 1.12 MB, and the scratch of the whole batch several times that.
    const auto cut = calls_of([&] {
        standin::limit_memory(static_cast<std::size_t>(standin::counters().live_bytes) + 2'500'000);
        CHECK_CLOSE(std::get<2>(eval(p.gradients())), 0, want);
    });
    BOOST_CHECK_GT(cut.calls_to("potrfBatched"), whole.calls_to("potrfBatched"));
    standin::reset();
}

BOOST_AUTO_TEST_CASE(a_context_works_on_its_own_device_and_refuses_anothers_arrays) {
    const auto before = calls_of([] { standin::set_device_count(2); });
    on_a_new_thread([] {
        const problem on_first(3, 3);
        gpu::context second({.device = 1});
        array<double> result;
        {
            const gpu::context_scope scope(second);
            result = std::get<2>(problem(3, 3).gradients());
            CHECK_THROWS(ream::device_error, "an array is on device 0, but the context is for device 1",
                         eval(on_first.gradients()));
            cudaSetDevice(0);
            CHECK_THROWS(ream::device_error, "device 0 has been made current", eval(on_first.gradients()));
        }
        BOOST_CHECK_EQUAL(gpu::context::current().device(), 0);
        return 0;
    });
    BOOST_CHECK_EQUAL(calls_of([] {}).live_blocks, before.live_blocks);
}

BOOST_AUTO_TEST_CASE(handles_outlive_their_context_and_serve_the_next_on_its_own_stream) {
    const auto work = [] { return fetch(std::get<0>(problem(3, 3).gradients())).size(); };
    gpu::context::current().trim_memory();
    const std::int64_t before = standin::counters().live_handles;
    {
        gpu::context own;
        const gpu::context_scope scope(own);
        work();
    }
    const std::int64_t kept = standin::counters().live_handles;
    BOOST_CHECK_GT(kept, before);
    BOOST_CHECK_EQUAL(on_a_new_thread(work), 3);
    BOOST_CHECK_EQUAL(standin::counters().live_handles, kept);
    gpu::context::current().trim_memory();
    BOOST_CHECK_EQUAL(standin::counters().live_handles, before);
}

BOOST_AUTO_TEST_CASE(a_view_of_host_memory_is_refused_before_any_launch) {
    const double on_the_host = 1;
    CHECK_THROWS(ream::device_error, "points to host memory", eval(-gpu::view<const double>(&on_the_host, {1, 1})));
}

BOOST_AUTO_TEST_CASE(running_out_of_memory_leaves_the_device_usable) {
    const problem p(1000, 1000);
    standin::limit_memory(static_cast<std::size_t>(standin::counters().live_bytes) + 60'000);
    CHECK_THROWS(ream::device_error, "out of memory", eval(p.gradients()));
    BOOST_CHECK_EQUAL(standin::last_violation(), "");
    standin::reset();
    CHECK_CLOSE(std::get<0>(p.gradients()), 0, ream::array<double>(shape{1000, 1, 1}));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace calls_test

#endif

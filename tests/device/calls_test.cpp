// What the CUDA back end asks of the runtime and the libraries, which only the stand-in can count or refuse.
#ifdef REAM_TEST_STAND_IN

#include <functional>
#include <future>
#include <thread>

#include "../standin/control.hpp"
#include "models.hpp"

using namespace test;
using ream::shape;
using ream::to_device;

namespace {

struct problem {
    array<double> x, mu, sigma;

    problem(std::int64_t points, std::int64_t gaussians)
        : x(shape{points, 2, 1}), mu(shape{gaussians, 2, 1}), sigma(broadcast_to(identity(), {gaussians, 2, 2})) {}

    static array<double> identity() { return ream::eye<double>(2); }
    [[nodiscard]] auto gradients() const { return gaussian(x, mu, sigma); }
};

template <class Function>
standin::counts calls_of(Function f) {
    BOOST_CHECK_EQUAL(standin::last_violation(), "");
    standin::reset();
    f();
    return standin::counters();
}

/// The calls of one evaluation, once the handles exist.
standin::counts calls_for(const problem& p) {
    (void)eval(p.gradients());
    return calls_of([&] { (void)eval(p.gradients()); });
}

/// Runs on a new thread, so that handles are made and destroyed too. Returns the calls made before that thread's
/// context is destroyed, where no failure could be reported.
std::int64_t run_from_the_start(std::int64_t gaussians) {
    std::packaged_task task([=] {
        const problem p(3, gaussians);
        ream::plan gradients(p.gradients());
        (void)ream::to_host(std::get<2>(gradients.run()));
        return standin::counters().calls;
    });
    std::thread(std::ref(task)).join();
    return task.get_future().get();
}

/// A violation in a free, such as a block written past its end, throws nothing.
struct no_violations {
    void teardown() const { BOOST_CHECK_EQUAL(standin::last_violation(), ""); }
};

}  // namespace

BOOST_TEST_GLOBAL_FIXTURE(no_violations);

BOOST_AUTO_TEST_SUITE(device_calls)

BOOST_AUTO_TEST_CASE(ten_matrices_take_as_many_calls_as_ten_thousand) {
    const auto few = calls_for({10, 10}), many = calls_for({10'000, 10'000});
    BOOST_CHECK_EQUAL(few.calls, many.calls);
    BOOST_CHECK(few.routines == many.routines);
    BOOST_CHECK_EQUAL(many.calls_to("potrfBatched"), 1);
}

BOOST_AUTO_TEST_CASE(a_sum_over_the_batch_adds_only_the_levels_of_its_tree) {
    const auto few = calls_for({10, 1}), many = calls_for({10'000, 1});
    BOOST_CHECK(few.routines == many.routines);
    BOOST_CHECK_EQUAL(many.calls_to("Xpotrf"), 1);
    // Three cotangents are summed over the points, each in three levels rather than one.
    BOOST_CHECK_EQUAL(many.calls - few.calls, 3 * 2);
}

BOOST_AUTO_TEST_CASE(evaluation_synchronises_once_and_never_under_nan) {
    for (const std::int64_t gaussians : {1, 10}) {
        const problem p(10, gaussians);
        BOOST_CHECK_EQUAL(calls_for(p).synchronisations, 1);
        const ream::errstate quiet(ream::on_failure::nan);
        BOOST_CHECK_EQUAL(calls_for(p).synchronisations, 0);
    }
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

BOOST_AUTO_TEST_CASE(a_plan_allocates_only_when_it_is_made) {
    for (const std::int64_t gaussians : {1, 10}) {
        const problem p(10, gaussians);
        ream::plan gradients(p.gradients());
        const auto calls = calls_of([&] {
            (void)gradients.run();
            (void)gradients.run();
        });
        BOOST_CHECK_GT(calls.launches, 0);
        BOOST_CHECK_EQUAL(calls.allocations, 0);
    }
}

BOOST_AUTO_TEST_CASE(explain_names_the_routines_and_calls_none) {
    const problem p(10, 10);
    std::string text;
    const auto calls = calls_of([&] { text = explain(p.gradients()); });
    BOOST_CHECK_EQUAL(calls.launches + calls.library_calls, 0);
    for (const char* part : {"by cusolverDnDpotrfBatched", "by cublasDtrsmBatched", "scratch: "}) {
        BOOST_CHECK_MESSAGE(text.find(part) != std::string::npos, text);
    }
}

BOOST_AUTO_TEST_CASE(any_call_that_fails_is_a_device_error_and_leaks_nothing) {
    for (const std::int64_t gaussians : {1, 3}) {
        std::int64_t calls = 0;
        const auto before = calls_of([&] { calls = run_from_the_start(gaussians); });
        BOOST_CHECK_GT(calls, 50);
        for (std::int64_t n = 1; n <= calls; ++n) {
            BOOST_TEST_CONTEXT("call " << n) {
                const auto after = calls_of([&] {
                    standin::fail_call(n);
                    BOOST_CHECK_THROW(run_from_the_start(gaussians), ream::device_error);
                });
                BOOST_CHECK_EQUAL(after.live_blocks, before.live_blocks);
                BOOST_CHECK_EQUAL(after.live_handles, before.live_handles);
            }
        }
    }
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

#endif

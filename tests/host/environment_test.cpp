// What the surrounding program may do: turn on floating-point traps, evaluate while a thread ends, and fork.
#include <sys/wait.h>
#include <unistd.h>
#include <atomic>
#include <cfenv>
#include <ream/io.hpp>
#include <ream/optimise.hpp>
#include <sstream>
#include <thread>

#include "../io/support.hpp"
#include "../kernels/svd.hpp"
#include "../support/test.hpp"
#include "heap.hpp"
#include "thread_count.hpp"

namespace environment_test {

using namespace test;
using ream::shape;

namespace {

constexpr int serious = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW;
constexpr int workers = 3;

/// Calls f on the calling thread and on each of its OpenMP workers.
template <class Function>
void on_the_team(Function f) {
#ifdef _OPENMP
#pragma omp parallel
#endif
    f();
}

/// Whether the calling thread traps the serious exceptions, and has none pending.
bool traps_are_on() { return fegetexcept() == serious && std::fetestexcept(serious) == 0; }

bool the_team_traps() {
    std::atomic<bool> all = true;
    on_the_team([&] {
        if (!traps_are_on()) all = false;
    });
    return all;
}

void turn_traps_on() {
    std::feclearexcept(FE_ALL_EXCEPT);
    feenableexcept(serious);
}

/// What f returns with traps on in every thread, which must still be on afterwards.
template <class Function>
auto with_traps(Function f) {
    struct team_traps {
        team_traps() { on_the_team(turn_traps_on); }
        ~team_traps() {
            on_the_team([] { fedisableexcept(serious); });
        }
    };
    const thread_count count(workers);
    const team_traps on;
    auto result = f();
    BOOST_CHECK(the_team_traps());
    return result;
}

array<double> filled(const shape& s, double x) { return ream::full(s, x); }

/// Enough for several threads.
array<double> identities() { return broadcast_to(ream::eye<double>(3), shape{20000, 3, 3}); }

bool gives_ones(const array<double>& s) { return mismatch(s, filled(s.shape(), 1), 1e-14).empty(); }

/// Whether `holds` is true in a child process. One that hangs is ended by its alarm.
template <class Function>
bool in_a_child(Function holds) {
    const pid_t child = fork();
    if (child == 0) {
        alarm(60);
        _exit(holds() ? 0 : 1);
    }
    int status = -1;
    return waitpid(child, &status, 0) == child && status == 0;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(environment)

BOOST_AUTO_TEST_CASE(traps_stop_no_kernel_in_tiles_in_workers_or_in_lapack) {
    for (const array<double>& a : {array<double>(ream::eye<double>(3)), identities(), eval(ream::eye<double>(100))}) {
        BOOST_CHECK(gives_ones(with_traps([&] { return eval(svdvals(a)); })));
        BOOST_CHECK(gives_ones(with_traps([&] { return ream::plan(svdvals(a)).run(); })));
    }
}

BOOST_AUTO_TEST_CASE(traps_stop_no_worker_of_a_long_elementwise_loop) {
    const array<double> zeros(shape{1 << 18});
    BOOST_CHECK(gives_ones(with_traps([&] { return eval(where(zeros == 0, 1.0, zeros / zeros)); })));
}

BOOST_AUTO_TEST_CASE(a_failure_is_reported_as_usual_and_leaves_the_traps_on) {
    const array<double> a = filled({3, 3}, test::nan);
    const auto failure = [&] { return message_of<ream::linalg_error>([&] { (void)eval(cholesky(a)); }); };
    BOOST_CHECK_EQUAL(with_traps(failure), failure());
    BOOST_CHECK(failure().starts_with("ream::cholesky"));
}

BOOST_AUTO_TEST_CASE(workers_that_an_evaluation_starts_inherit_the_traps) {
    const array<double> a = identities(), zeros(shape{1 << 18});
    for (const lazy<double>& x : {lazy<double>(svdvals(a)), lazy<double>(zeros / zeros)}) {
        bool inherited = false;
        std::thread([&] {
            const thread_count count(workers);
            turn_traps_on();
            (void)eval(x);
            inherited = the_team_traps();
        }).join();
        BOOST_CHECK(inherited);
    }
}

BOOST_AUTO_TEST_CASE(traps_stop_no_optimiser_and_are_on_in_its_callback) {
    int calls = 0, with_traps_on = 0;
    const auto progress = [&](const ream::fit_progress& /*now*/) {
        ++calls;
        with_traps_on += traps_are_on() ? 1 : 0;
        return true;
    };
    // The minimum is at 0.01, and the loss is NaN below 0, where long steps land.
    const auto loss = [](const lazy<double>& x) { return sum(100.0 * x - log(x)); };
    const array<double> start = filled({1, 1}, 0.5), outside = filled({1, 1}, -1);

    const auto fit = with_traps([&] { return ream::lbfgs(loss, start, {.progress = progress}); });
    BOOST_CHECK_CLOSE_FRACTION(fit.parameters.item(), 0.01, 1e-6);
    const auto failed = with_traps([&] { return ream::lbfgs(loss, outside); });
    BOOST_CHECK(failed.outcomes[0].status == ream::fit_status::not_finite);

    const auto root = [](const lazy<double>& x) { return sum(sqrt(x)); };
    const auto overshot = with_traps([&] { return ream::adam(root, start, {.rate = 1, .progress = progress}); });
    BOOST_CHECK(overshot.outcomes[0].status == ream::fit_status::not_finite);
    BOOST_CHECK_GT(calls, 2);
    BOOST_CHECK_EQUAL(with_traps_on, calls);
}

BOOST_AUTO_TEST_CASE(traps_stop_no_printing_reading_or_check_of_a_gradient) {
    const array<double> spread(shape{3}, {1e-320, 1e7, test::nan});
    const auto text = [&] { return (std::ostringstream() << spread).str(); };
    BOOST_CHECK_EQUAL(with_traps(text), text());

    const io_test::scratch_directory folder;
    folder.put("large.csv", "1e300\n1\n");
    ream::save_npy(folder / "nan.npy", filled({1}, test::nan));
    const auto refusals = [&] {
        return message_of<ream::io_error>([&] { (void)ream::load_npy<int>(folder / "nan.npy"); }) +
               message_of<ream::io_error>([&] { (void)ream::load_csv<float>(folder / "large.csv"); });
    };
    BOOST_CHECK_EQUAL(with_traps(refusals), refusals());

    // The longer steps of the differences leave the domain.
    const array<double> near_zero(shape{2, 1}, {1e-3, 1});
    const auto logs = [](const lazy<double>& x) { return log(x); };
    BOOST_CHECK_LT(with_traps([&] { return ream::check_grad(logs, near_zero); }), 1e-6);
}

BOOST_AUTO_TEST_CASE(the_destructor_of_a_thread_local_evaluates_and_leaks_nothing) {
    struct last_words {
        bool& right;
        static bool evaluate() { return gives_ones(svdvals(ream::eye<double>(100))); }
        // NOLINTNEXTLINE(bugprone-exception-escape): that would fail the test
        ~last_words() { right = evaluate(); }
    };
    bool in_the_body = false, at_the_end = false;
    const std::int64_t before = live_blocks();
    std::thread([&] {
        // Made before ream's own, so destroyed after them.
        thread_local const last_words words{at_the_end};
        const thread_count count(1);
        in_the_body = last_words::evaluate();
    }).join();
    const std::int64_t after = live_blocks();
    BOOST_CHECK(in_the_body && at_the_end);
    BOOST_CHECK_EQUAL(after, before);
}

BOOST_AUTO_TEST_CASE(a_forked_child_evaluates_on_one_thread_or_after_the_workers_have_ended) {
    const thread_count count(workers);
    ream::plan p(svdvals(identities()));
    BOOST_REQUIRE(gives_ones(p.run()));
    BOOST_CHECK(in_a_child([&] {
        const thread_count alone(1);
        return gives_ones(p.run());
    }));
#ifdef _OPENMP
    omp_pause_resource_all(omp_pause_soft);
#endif
    BOOST_CHECK(in_a_child([&] { return gives_ones(p.run()); }));
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace environment_test

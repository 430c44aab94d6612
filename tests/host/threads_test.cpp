// What threads may share. scripts/stress runs these under ThreadSanitizer too.
#include <array>
#include <ream/scan.hpp>
#include <ream/tensor_map.hpp>
#include <thread>

#include "../kernels/cholesky.hpp"
#include "../support/literals.hpp"
#include "../support/test.hpp"
#include "heap.hpp"
#include "thread_count.hpp"

namespace threads_test {

using namespace test;

namespace {

using expr = lazy<double>;
constexpr int threads = 4;

array<double> positive(const ream::shape& s) { return matrices<double>(s, spectrum::random, symmetry::positive, 1); }

/// Tiles, a sum over them, a loop and an elementwise pass, each long enough for several threads.
expr total_of(const expr& a) {
    const expr l = cholesky(a), total = batch_sum(l);
    const auto step = [&](const expr& carry, const expr& x) { return expr(matmul(carry, x)); };
    return ream::scan(step, l, stack(total, total, 0)) + l;
}

/// Whether `holds(k)` is true on each of several threads at once.
bool on_every_thread(const std::function<bool(int)>& holds) {
    std::array<bool, threads> held{};
    std::vector<std::thread> running;
    running.reserve(threads);
    for (int k = 0; k < threads; ++k) running.emplace_back([&, k] { held.data()[k] = holds(k); });
    for (std::thread& t : running) t.join();
    return std::count(held.begin(), held.end(), true) == threads;
}

}  // namespace

BOOST_AUTO_TEST_SUITE(threads_sharing)

BOOST_AUTO_TEST_CASE(threads_evaluate_plan_and_differentiate_one_expression) {
    const expr a = positive({8000, 3, 3});
    const auto shared = ream::vjp(total_of, a);
    const expr &y = shared.first, g = shared.second(a);
    // Each thread compiles for itself, or finds the code of another in the cache.
    const ream::use_engine compiled(ream::host_engine::compiled);
    const array<double> want_y = y, want_g = g;
    BOOST_CHECK(on_every_thread([&](int k) {
        const ream::use_engine likewise(ream::host_engine::compiled);
        const thread_count count(1 + k % 2);
        ream::plan own(y);
        return same_bits<double>(array<double>(g), want_g) && same_bits(own.run(), want_y) &&
               same_bits<double>(array<double>(shared.second(a)), want_g);
    }));
}

BOOST_AUTO_TEST_CASE(the_last_thread_to_hold_a_graph_destroys_it) {
    std::vector<ream::tensor_map<double, int>> maps(threads);
    std::thread([&] {
        const expr one = given({1}, {1});
        expr total = one;
        for (int i = 1; i < 1000; ++i) total = total + one;
        std::fill(maps.begin(), maps.end(), maps[0].insert(-1, total));
    }).join();
    BOOST_CHECK(on_every_thread([&](int k) {
        const auto mine = std::exchange(maps.data()[k], {}).insert(k, k);
        return array<double>(mine.lookup(-1) + mine.lookup(k)).item() == 1000 + k;
    }));
}

BOOST_AUTO_TEST_CASE(each_thread_has_its_own_failure_policy_and_its_own_error) {
    array<double> a = broadcast_to(expr(ream::eye<double>(2)), {30000, 2, 2});
    a(29000, 1, 1) = -1;
    const expr l = cholesky(a);
    const ream::errstate quiet(ream::on_failure::nan);
    BOOST_CHECK(on_every_thread([&](int k) {
        const thread_count count(2);
        if (k % 2 == 0) {
            return message_of<ream::linalg_error>([&] { (void)ream::eval(l); }) ==
                   "ream::cholesky: 1 of 30000 matrices failed; the first is [29000], which is not positive "
                   "definite, at pivot 2";
        }
        const ream::errstate mine(ream::on_failure::nan);
        return std::isnan(array<double>(l)(29000, 0, 0));
    }));
}

#ifdef _OPENMP
BOOST_AUTO_TEST_CASE(a_callers_parallel_region_may_evaluate_and_run_plans_made_outside_it) {
    const thread_count count(3);
    const expr y = total_of(positive({8000, 3, 3}));
    const ream::host_engine engine = ream::use_engine::current();
    const array<double> want = y, want_of_plan = ream::plan(y).run();
    std::array plans{ream::plan(y), ream::plan(y), ream::plan(y)};
    std::array<bool, plans.size()> same{};
#pragma omp parallel for
    for (std::size_t k = 0; k < plans.size(); ++k) {
        const ream::use_engine likewise(engine);
        same[k] = same_bits<double>(array<double>(y), want) && same_bits(plans[k].run(), want_of_plan);
    }
    BOOST_CHECK_EQUAL(std::count(same.begin(), same.end(), true), 3);
}
#endif

#ifdef REAM_HAS_LAPACK
BOOST_AUTO_TEST_CASE(an_exception_in_a_worker_reaches_the_caller) {
    // BLAS cannot read every other column, so each thread allocates room for a copy when it first runs.
    const expr a = slice(expr(random<double>({1, 70, 140}, 1)), -1, 0, 140, 2);
    const expr product = matmul(a, broadcast_to(a, {24, 70, 70}));
    const array<double> want = product;
    std::string thrown;
    bool recovers = false;
    std::thread([&] {
        const thread_count count(3);
        ream::plan p(product);
        thrown = message_of<std::bad_alloc>([&] {
            const memory_shortage none(0);
            p.run();
        });
        recovers = same_bits(p.run(), want);
    }).join();
    BOOST_CHECK_EQUAL(thrown, std::bad_alloc().what());
    BOOST_CHECK(recovers);
}
#endif

BOOST_AUTO_TEST_SUITE_END()

}  // namespace threads_test

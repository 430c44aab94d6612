// What generated kernels cost: launches, bytes, compilations and registers. Only the stand-in can count the first
// three.
#ifdef REAM_TEST_STAND_IN

#include <ream/inspect.hpp>
#include <regex>

#include "../kernels/eigh.hpp"
#include "../kernels/lu.hpp"
#include "../kernels/svd.hpp"
#include "counting.hpp"
#include "models.hpp"
#include "settings.hpp"

namespace launches_test {

using namespace test;
using ream::shape;
using ream::to_device;
namespace gpu = ream::cuda;

namespace {

template <class T>
auto opening_example(std::int64_t count, std::int64_t n = 3) {
    const array<T> x(shape{count, n, 1}), mu(shape{count, n, 1}), sigma(broadcast_to(ream::eye<T>(n), {count, n, n}));
    return gaussian(x, mu, sigma);
}

const gpu::context_settings threads{.small_matrices = gpu::strategy::threads};

}  // namespace

BOOST_FIXTURE_TEST_SUITE(device_launches, default_settings)

BOOST_AUTO_TEST_CASE(the_opening_example_is_a_kernel_on_each_side_of_its_library_call) {
    const auto results = opening_example<float>(1000);
    const auto calls = calls_of([&] { (void)eval(results); });
    BOOST_CHECK_EQUAL(calls.calls_to("potrfBatched"), 1);
    BOOST_CHECK_EQUAL(calls.library_calls, 1);
    // The third makes the routine's array of pointers.
    BOOST_CHECK_EQUAL(calls.launches, 3);
}

BOOST_AUTO_TEST_CASE(under_threads_it_is_one_launch_that_moves_little_but_its_inputs_and_results) {
    const with_settings chosen(threads);
    constexpr std::int64_t count = 1000;
    for (const std::int64_t n : {3, 8}) {
        const auto results = opening_example<float>(count, n);
        const auto calls = calls_of([&] {
            standin::measure_traffic();
            (void)eval(results);
        });
        BOOST_CHECK_EQUAL(calls.launches, 1);
        BOOST_CHECK_EQUAL(calls.library_calls, 0);
        const double ratio =
            static_cast<double>(calls.global_bytes) / static_cast<double>(4 * count * (2 * n * n + 3 * n + 1));
        BOOST_TEST_MESSAGE("At order " << n << " it moves " << ratio << " times its inputs and results");
        BOOST_CHECK(ratio >= 1 && ratio <= 1.2);
    }
    standin::reset();
}

BOOST_AUTO_TEST_CASE(each_library_decomposition_takes_its_checks_into_the_kernels_around_it) {
    const lazy<double> a = to_device(covariances({40, 3, 3})), twice = a + a;
    const auto launches_of = [](const lazy<double>& x) { return calls_of([&] { (void)eval(sum(x * x)); }).launches; };
    BOOST_CHECK_EQUAL(launches_of(eigh(twice).vectors), 2);
    BOOST_CHECK_EQUAL(launches_of(eigvalsh(twice)), 2);
    // These also make pointers, or look for matrices to do again.
    BOOST_CHECK_EQUAL(launches_of(solve(twice, a)), 3);
    BOOST_CHECK_EQUAL(launches_of(svd(twice).u), 3);
}

BOOST_AUTO_TEST_CASE(a_long_filter_with_its_gradient_takes_three_launches_at_most) {
    const with_settings chosen(threads);
    // Forty filters keep the carries of only some steps.
    for (const auto& [count, share_model] :
         {std::pair{1, false}, std::pair{5, false}, std::pair{5, true}, std::pair{40, true}}) {
        const auto results = filters<float>(1000, count, 3, 2, share_model).on_device().gradients();
        const auto calls = calls_of([&] { (void)eval(results); });
        BOOST_TEST_MESSAGE(count << " filters take " << calls.launches << " launches");
        BOOST_CHECK_LE(calls.launches + calls.graph_launches + calls.library_calls, 3);
        BOOST_CHECK_LE(calls.copies, 1);  // of the failures
    }
}

BOOST_AUTO_TEST_CASE(another_batch_or_number_compiles_nothing) {
    const auto compilations = [](std::int64_t count, double rate) {
        const array<double> a(shape{count, 2, 5});
        return calls_of([&] { (void)eval(sum(tanh(matmul(a, transpose(a)) * rate))); }).compilations;
    };
    BOOST_CHECK_EQUAL(compilations(10, 0.3), 1);
    BOOST_CHECK_EQUAL(compilations(777, 0.7), 0);
}

BOOST_AUTO_TEST_CASE(a_long_graph_is_compiled_for_a_plan_or_a_long_batch_and_not_for_one_small_evaluation) {
    const auto chain = [](std::int64_t count) {
        const lazy<double> a = array<double>(shape{count, 1, 1});
        lazy<double> x = a;
        for (int i = 0; i < 120; ++i) x = matmul(x, a);
        return x;
    };
    const auto products = [](const auto& work) { return calls_of(work).calls_to("gemm"); };
    BOOST_CHECK_EQUAL(products([&] { (void)eval(chain(4)); }), 120);
    BOOST_CHECK_EQUAL(products([&] { (void)eval(chain(65536)); }), 0);
    BOOST_CHECK_EQUAL(products([&] { (void)ream::plan(chain(4)).run(); }), 0);
}

BOOST_AUTO_TEST_CASE(without_a_working_nvrtc_each_node_runs_by_itself) {
    const auto host = covariances({9, 7, 7});
    const auto f = [](const auto& a) { return sum(sin(matmul(cholesky(a), a))); };
    for (const auto state : {standin::nvrtc_state::missing, standin::nvrtc_state::too_old}) {
        const auto calls = calls_of([&] {
            standin::set_nvrtc(state);
            CHECK_CLOSE(f(to_device(host)), 1e-13, ream::array<double>(f(host)));
            const bool says_so =
                explain(f(to_device(host))).find("not compiled: NVRTC refused it") != std::string::npos;
            BOOST_CHECK_EQUAL(says_so, state == standin::nvrtc_state::too_old);
        });
        BOOST_CHECK_EQUAL(calls.calls_to("gemm"), 1);
    }
    standin::reset();
}

BOOST_AUTO_TEST_CASE(the_real_nvrtc_compiles_the_same_text_with_no_spills) {
    const with_settings chosen(threads);
    const auto points = to_device(random<float>({40, 1, 3, 1}, 1)), logits = to_device(random<float>({4, 1, 1}, 2));
    const array<float> sigma(broadcast_to(ream::eye<float>(3), {4, 3, 3}));
    const auto kernels_of = [](const auto&... results) { return explain_compiled(ream::plan(results...)); };
    const std::string all = kernels_of(opening_example<double>(40)) +
                            kernels_of(mixture(points, logits, array<float>(shape{4, 3, 1}), sigma)) +
                            kernels_of(filters<float>(9, 40, 2, 1).on_device().gradients()) +
                            kernels_of(svd(sigma).u, lu_factor(sigma).pivots, sigma > 0);
    const std::regex heading("stage \\d+:\n"), spills("[1-9]\\d* bytes spill");
    int architecture = 80;
    for (std::sregex_token_iterator source(all.begin(), all.end(), heading, -1), end; source != end; ++source) {
        if (source->length() == 0) continue;
        const auto made = ream::detail::cuda::compile_source(*source, std::exchange(architecture, 170 - architecture),
                                                             ream::detail::cuda::installed_nvrtc_symbol);
        BOOST_CHECK_MESSAGE(made.cubin.starts_with("\177ELF") && made.log.find("registers") != std::string::npos,
                            made.log);
        BOOST_CHECK_MESSAGE(!std::regex_search(made.log, spills), made.log);
    }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace launches_test

#endif

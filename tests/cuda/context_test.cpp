// Contexts, streams, views, graphs, chunks and the second strategy: what can be seen on a GPU as well.
#include <thrust/device_ptr.h>
#ifdef __CUDACC__
#include <thrust/device_vector.h>
#endif

#include <cstdlib>
#include <functional>
#include <optional>
#include <ream/cuda.hpp>
#include <ream/scan.hpp>
#include <string_view>
#include <thread>

#include "../kernels/eigh.hpp"
#include "../kernels/lu.hpp"
#include "../kernels/qr.hpp"
#include "models.hpp"
#include "settings.hpp"

namespace context_test {

using namespace test;
using ream::shape;
using ream::to_device;
using ream::to_host;
namespace gpu = ream::cuda;

namespace {

/// The environment chooses the settings of a whole run: REAM_TEST_STRATEGY=threads, REAM_TEST_SCRATCH_LIMIT, and
/// REAM_TEST_NODE_BY_NODE.
struct settings_of_the_run {
    static void setup() {
        // This may run before the fixture that skips the program where there is no GPU.
        if (int devices = 0; cudaGetDeviceCount(&devices) != cudaSuccess || devices == 0) return;
        const char* const strategy = std::getenv("REAM_TEST_STRATEGY");
        const char* const limit = std::getenv("REAM_TEST_SCRATCH_LIMIT");
        auto& settings = gpu::context::current().settings();
        if (strategy != nullptr && std::string_view(strategy) == "threads") {
            settings = {.small_matrices = gpu::strategy::threads, .largest_small = 32};
        }
        settings.compiles = compiling(std::getenv("REAM_TEST_NODE_BY_NODE") == nullptr);
        if (limit != nullptr) settings.scratch_limit = std::stoll(limit);
    }
};

/// The opening example, with the host's answer.
struct gaussians {
    ream::array<double> x, mu, sigma;

    explicit gaussians(std::int64_t points, std::int64_t own, int seed = 1)
        : x(random<double>({points, 5, 1}, seed)),
          mu(random<double>({own, 5, 1}, 2)),
          sigma(covariances({own, 5, 5})) {}

    [[nodiscard]] auto on_device() const { return gaussian(to_device(x), to_device(mu), to_device(sigma)); }

    template <class Results>
    void check(const Results& got) const {
        const auto [value, d_mu, d_sigma] = eval(gaussian(x, mu, sigma));
        CHECK_CLOSE(std::get<0>(got), 1e-13, ream::array<double>(value));
        CHECK_CLOSE(std::get<1>(got), 1e-12, d_mu);
        CHECK_CLOSE(std::get<2>(got), 1e-12, d_sigma);
    }
};

bool mentions(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

}  // namespace

BOOST_TEST_GLOBAL_FIXTURE(settings_of_the_run);

BOOST_FIXTURE_TEST_SUITE(device_context, default_settings)

BOOST_AUTO_TEST_CASE(the_default_context_needs_no_setting_up) {
    const auto host_matrices = covariances({9, 3, 3});
    ream::cuda::array<double> a = ream::to_device(host_matrices);
    ream::array<double> l = ream::to_host(cholesky(a));
    BOOST_CHECK_EQUAL(mismatch(l, eval(cholesky(host_matrices)), 1e-14), "");
}

BOOST_AUTO_TEST_CASE(work_goes_to_the_context_in_scope) {
    const own_stream mine;
    cudaStream_t stream = mine.stream;
    const auto host_matrices = covariances({9, 3, 3});
    ream::cuda::array<double> l;
    {
        ream::cuda::context context({.stream = stream});
        context.settings().small_matrices = ream::cuda::strategy::threads;
        const ream::cuda::context_scope scope(context);
        l = cholesky(ream::to_device(host_matrices));
        BOOST_CHECK(gpu::context::current().stream() == stream);
    }
    BOOST_CHECK(gpu::context::current().stream() == cudaStreamLegacy);
    CHECK_CLOSE(l, 1e-14, eval(cholesky(host_matrices)));
}

BOOST_AUTO_TEST_CASE(an_array_is_freed_after_every_stream_that_used_it) {
    const own_stream first, second;
    gpu::context a({.stream = first.stream}), b({.stream = second.stream});
    const auto values = random<double>({40, 3, 3}, 1);
    const gpu::context_scope outer(a);
    std::optional<array<double>> x(array<double>(-to_device(values)));
    const gpu::context_scope inner(b);
    b.wait_for(a);
    const array<double> y = -*x;
    x.reset();
    CHECK_CLOSE(y, 0, values);
    a.trim_memory();
}

BOOST_AUTO_TEST_CASE(a_plan_replays_on_new_inputs_and_moves_between_contexts) {
    for (const auto strategy : both_strategies) {
        const with_settings chosen({.small_matrices = strategy});
        gaussians p(40, 40);
        array<double> x = to_device(p.x);
        ream::plan gradients(gaussian(x, to_device(p.mu), to_device(p.sigma)));
        for (int run = 0; run < 6; ++run) {
            std::optional<gpu::context> other;
            std::optional<gpu::context_scope> scope;
            if (run % 3 == 1) scope.emplace(other.emplace());
            const ream::errstate policy(run % 2 == 0 ? ream::on_failure::raise : ream::on_failure::nan);
            (void)gradients.run();
            p.x = random<double>(p.x.shape(), 10 + run);
            x = to_device(p.x);
            p.check(gradients.run());
        }
    }
}

BOOST_AUTO_TEST_CASE(a_replayed_plan_reports_failures_and_recovers) {
    const auto good = covariances({4, 2, 2});
    auto bad = good;
    bad(2, 1, 1) = -1;
    array<double> a = to_device(good);
    ream::plan factors(cholesky(a));
    (void)factors.run();
    a = to_device(bad);
    CHECK_THROWS(ream::linalg_error, "1 of 4 matrices failed; the first is [2]", factors.run());
    a = to_device(good);
    CHECK_CLOSE(factors.run(), 1e-14, eval(cholesky(good)));
}

BOOST_AUTO_TEST_CASE(a_plan_can_be_captured_in_the_users_own_graph) {
    const own_stream mine;
    gpu::context context({.stream = mine.stream});
    const gpu::context_scope scope(context);
    const ream::errstate quiet(ream::on_failure::nan);
    gaussians p(10, 10);
    array<double> x = to_device(p.x);
    ream::plan gradients(gaussian(x, to_device(p.mu), to_device(p.sigma)));
    const auto& results = gradients.run();
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    BOOST_REQUIRE(cudaStreamBeginCapture(mine.stream, cudaStreamCaptureModeThreadLocal) == cudaSuccess);
    (void)gradients.run();
    {
        const ream::errstate strict(ream::on_failure::raise);
        CHECK_THROWS(ream::device_error, "the stream is being captured", gradients.run());
    }
    BOOST_REQUIRE(cudaStreamEndCapture(mine.stream, &graph) == cudaSuccess);
    BOOST_REQUIRE(cudaGraphInstantiate(&ready, graph, 0) == cudaSuccess);
    p.x = random<double>(p.x.shape(), 7);
    x = to_device(p.x);
    BOOST_CHECK(cudaGraphLaunch(ready, mine.stream) == cudaSuccess);
    p.check(results);
    cudaGraphExecDestroy(ready);
    cudaGraphDestroy(graph);
}

BOOST_AUTO_TEST_CASE(borrowed_handles_are_used_as_they_are_and_checked) {
    gpu::context owner;
    const gpu::context_options lent{.stream = owner.stream(), .blas = owner.blas(), .solver = owner.solver()};
    CHECK_THROWS(ream::device_error, "cuBLAS handle must be set to the context's stream",
                 gpu::context({.blas = lent.blas}));
    gpu::context borrower(lent);
    BOOST_CHECK(borrower.blas() == lent.blas && borrower.solver() == lent.solver);
    const gpu::context_scope scope(borrower);
    const gaussians p(10, 10);
    ream::plan gradients(p.on_device());
    for (int run = 0; run < 2; ++run) p.check(gradients.run());
    borrower.settings().compiles = gpu::compilation::never;
    ream::plan by_nodes(p.on_device());
    for (int run = 0; run < 2; ++run) p.check(by_nodes.run());
    cublasSetPointerMode(lent.blas, CUBLAS_POINTER_MODE_DEVICE);
    CHECK_THROWS(ream::device_error, "host pointer mode", by_nodes.run());
}

BOOST_AUTO_TEST_CASE(a_context_refuses_what_it_cannot_use) {
    CHECK_THROWS(ream::device_error, "there is no device 99", gpu::context({.device = 99}));
    CHECK_THROWS(ream::device_error, "per-thread default stream", gpu::context({.stream = cudaStreamPerThread}));
}

BOOST_AUTO_TEST_CASE(views_write_through_to_raw_pointers_and_thrust_vectors) {
    const auto a = covariances({4, 3, 3});
    void* raw = nullptr;
    BOOST_REQUIRE(cudaMalloc(&raw, 36 * sizeof(double)) == cudaSuccess);
#ifdef __CUDACC__
    thrust::device_vector<double> vector(36);
#else
    // A real one needs nvcc.
    struct {
        thrust::device_ptr<double> start;
        [[nodiscard]] auto data() const { return start; }
        [[nodiscard]] static std::size_t size() { return 36; }
    } vector{thrust::device_ptr<double>(static_cast<double*>(raw))};
#endif
    const gpu::view<double> borrowed(static_cast<double*>(raw), a.shape());
    assign(borrowed, to_device(a));
    const auto matrices = ream::cuda::view_of(vector, {4, 3, 3});
    assign(matrices, cholesky(borrowed));
    BOOST_CHECK(matrices.data() == vector.data().get());
    CHECK_CLOSE(matrices, 1e-14, eval(cholesky(a)));
    CHECK_THROWS(ream::shape_error, "needs 9 elements, but the vector has 36", gpu::view_of(vector, {3, 3}));
    cudaFree(raw);
}

BOOST_AUTO_TEST_CASE(chunks_bound_the_scratch_and_change_no_result) {
    for (const auto strategy : both_strategies) {
        for (const auto& [own, compiles] :
             {std::pair{1, false}, std::pair{201, false}, std::pair{1, true}, std::pair{201, true}}) {
            const with_settings chosen(
                {.small_matrices = strategy, .scratch_limit = 20'000, .compiles = compiling(compiles)});
            const gaussians p(201, own);
            ream::plan gradients(p.on_device());
            for (int run = 0; run < 2; ++run) p.check(gradients.run());
            const std::string text = gradients.explain();
            if (own == 1) continue;
            const bool is_one_kernel = compiles && strategy == gpu::strategy::threads;
            BOOST_CHECK_MESSAGE(mentions(text, " of 201") != is_one_kernel, text);
            BOOST_CHECK_LE(std::stoll(text.substr(text.rfind("scratch: ") + 9)), 20'000);
        }
    }
}

BOOST_AUTO_TEST_CASE(chunks_respect_views_that_mix_items_and_count_failures_over_the_batch) {
    const with_settings tiny({.scratch_limit = 0});
    auto a = covariances({67, 6, 6});
    const auto mixed = [](const auto& m) {
        const auto l = cholesky(m);
        const auto product = matmul(matmul(l, l), slice(l, 0, 66, -68, -1));
        return eval(matmul(matmul(product, index(l, 0, 5)), l));
    };
    CHECK_CLOSE(mixed(to_device(a)), 1e-12, mixed(a));
    a(41, 2, 2) = -1;
    a(66, 0, 0) = test::nan;
    const auto traces = sum(cholesky(to_device(a)));
    BOOST_CHECK(mentions(explain(traces), " of 67"));
    CHECK_THROWS(ream::linalg_error,
                 "2 of 67 matrices failed; the first is [41], which is not positive definite, at pivot 3",
                 eval(traces));
}

BOOST_AUTO_TEST_CASE(a_chunk_of_one_matrix_takes_the_routine_of_its_batch) {
    // The order is even because OpenBLAS's SSE kernels, which the stand-in may call, round by a matrix's alignment.
    const auto a = to_device(matrices<double>({9, 34, 34}, spectrum::rank_deficient, symmetry::general, 1));
    for (const lazy<double>& factor : lazies<double>{lu_factor(block(a, 0, 0, 34, 17)).lu, qr(a).q, eigh(a).vectors}) {
        const auto sums = sum(factor, -1);
        const auto whole = fetch(sums);
        const with_settings tiny({.scratch_limit = 0});
        BOOST_CHECK_MESSAGE(mentions(explain(sums), "for each 1 of 9"), explain(sums));
        CHECK_CLOSE(sums, library_rounding, whole);
    }
}

BOOST_AUTO_TEST_CASE(a_fused_operand_is_factored_where_it_was_written) {
    auto host = covariances({5, 34, 34});
    host(1, 3, 2) = test::nan;
    const array<double> a = to_device(host), twice = a + a;
    const ream::errstate quiet(ream::on_failure::nan);
    const std::function<lazy<double>(const lazy<double>&)> factors[] = {
        [](const lazy<double>& m) -> lazy<double> { return cholesky(m); },
        [](const lazy<double>& m) -> lazy<double> { return eigh(m).vectors; },
        [](const lazy<double>& m) -> lazy<double> { return qr(m).r; }};
    for (const auto& factor : factors) {
        const lazy<double> fused = a + a, shared = a + a;
        BOOST_CHECK(mentions(explain(factor(fused)), "in its operand's place"));
        CHECK_CLOSE(factor(fused), 0, fetch(factor(twice)));
        CHECK_CLOSE(std::get<1>(eval(factor(shared), shared)), 0, fetch(twice));
    }
}

BOOST_AUTO_TEST_CASE(the_second_strategy_calls_no_library_on_small_matrices) {
    const gaussians p(10, 10);
    for (const std::int64_t largest : {4, 5}) {
        const with_settings chosen({.small_matrices = gpu::strategy::threads, .largest_small = largest});
        const std::string text = explain(p.on_device());
        BOOST_CHECK_MESSAGE(mentions(text, ", by cu") == (largest == 4), text);
        p.check(eval(p.on_device()));
    }
}

BOOST_AUTO_TEST_CASE(a_failure_before_a_loop_is_reported_before_the_loops_own) {
    const array<double> negative(shape{1, 1}, {-1}), steps(shape{3, 1, 1}, {1, 1, 1});
    const auto divide = [](const auto& carry, const auto& x) { return solve_triangular(carry, x, ream::lower); };
    CHECK_THROWS(ream::linalg_error, "ream::cholesky", eval(ream::scan(divide, cholesky(negative), steps)));
}

BOOST_AUTO_TEST_CASE(the_destructor_of_a_thread_local_gets_a_default_context_again) {
    struct last_words {
        double& root;
        static double evaluate() { return fetch(cholesky(array<double>(shape{1, 1}, {4}))).item(); }
        // NOLINTNEXTLINE(bugprone-exception-escape): that would fail the test
        ~last_words() { root = evaluate(); }
    };
    double in_the_body = 0, at_the_end = 0;
    std::thread([&] {
        // Made before the default context, so destroyed after it.
        thread_local const last_words words{at_the_end};
        in_the_body = last_words::evaluate();
    }).join();
    BOOST_CHECK_EQUAL(in_the_body, 2);
    BOOST_CHECK_EQUAL(at_the_end, 2);
}

BOOST_AUTO_TEST_CASE(long_index_lists_reach_the_device) {
    for (const std::int64_t count : {481, 8192, 8193}) {
        std::vector<std::int64_t> picks;
        ream::array<double> want(shape{count});
        for (std::int64_t k = 0; k < count; ++k)
            want.data()[k] = static_cast<double>(picks.emplace_back(k * k % 7 % 3));
        CHECK_CLOSE(take(array<double>(shape{3}, {0, 1, 2}), picks, 0), 0, want);
    }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace context_test

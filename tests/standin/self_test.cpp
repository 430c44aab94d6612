// The stand-in computes what NVIDIA's libraries would, and refuses what they might not survive.
#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>
#include <thrust/iterator/counting_iterator.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <boost/test/unit_test.hpp>
#include <limits>
#include <random>
#include <tuple>
#include <vector>

#include "control.hpp"
#include "lapack.hpp"
#include "matrix.hpp"
#include "policy.hpp"

namespace stand_in_self_test {

namespace {

using standin::counters;
using standin::for_type;
using standin::narrow;
using standin::real_t;
using standin::widen;
using element_types = std::tuple<float, double, cuComplex, cuDoubleComplex>;

constexpr auto lower = CUBLAS_FILL_MODE_LOWER;
constexpr auto upper = CUBLAS_FILL_MODE_UPPER;
constexpr auto plain = CUBLAS_OP_N;
constexpr auto vectors = CUSOLVER_EIG_MODE_VECTOR;
constexpr auto no_vectors = CUSOLVER_EIG_MODE_NOVECTOR;

template <class T>
constexpr cudaDataType type_of = for_type<T>(CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F);

// The matrices here have at most 5 rows and norms below 20.
template <class T>
constexpr double tolerance = 200 * std::numeric_limits<real_t<T>>::epsilon();

#define SOLVER(name) for_type<T>(cusolverDnS##name, cusolverDnD##name, cusolverDnC##name, cusolverDnZ##name)
#define BLAS(name) for_type<T>(cublasS##name, cublasD##name, cublasC##name, cublasZ##name)

/// The reference arithmetic: column-major, in the widest type.
struct dense {
    int rows;
    int cols;
    std::vector<std::complex<double>> values = std::vector<std::complex<double>>(static_cast<std::size_t>(rows) * cols);

    auto& operator()(int i, int j) { return values[i + j * rows]; }
    auto operator()(int i, int j) const { return values[i + j * rows]; }
};

template <class Entry>
dense tabulate(int rows, int cols, const Entry& entry) {
    dense a{rows, cols};
    for (int j = 0; j < cols; ++j) {
        for (int i = 0; i < rows; ++i) a(i, j) = entry(i, j);
    }
    return a;
}

dense operator*(const dense& a, const dense& b) {
    return tabulate(a.rows, b.cols, [&](int i, int j) {
        std::complex<double> sum;
        for (int k = 0; k < a.cols; ++k) sum += a(i, k) * b(k, j);
        return sum;
    });
}

dense adjoint(const dense& a) {
    return tabulate(a.cols, a.rows, [&](int i, int j) { return std::conj(a(j, i)); });
}

dense only(standin::part p, const dense& a) {
    return tabulate(a.rows, a.cols, [&](int i, int j) { return holds(p, i, j) ? a(i, j) : 0.0; });
}

dense diagonal(const dense& d, int rows, int cols) {
    return tabulate(rows, cols, [&](int i, int j) { return i == j ? d(i, 0) : 0.0; });
}

/// The Frobenius norm of the difference, which lets no NaN slip through.
double distance(const dense& a, const dense& b) {
    double sum = 0;
    for (std::size_t i = 0; i < a.values.size(); ++i) sum += std::norm(a.values[i] - b.values.at(i));
    return std::sqrt(sum);
}

/// Entries in eighths, exact in every type.
template <class T>
dense sample(int rows, int cols, double shift = 0) {
    std::minstd_rand random(static_cast<unsigned>(100 * rows + cols));
    const auto next = [&] { return static_cast<double>(random() % 17) / 8 - 1; };
    return tabulate(rows, cols, [&](int i, int j) {
        return widen(narrow<T>({next() + (i == j ? shift : 0), next()}));
    });
}

template <class T>
dense positive_definite(int n) {
    const dense a = sample<T>(n, n, 2);
    return a * adjoint(a);
}

template <class T>
class buffer {
public:
    explicit buffer(std::size_t size) : size_(size) {
        void* data = nullptr;
        BOOST_REQUIRE(cudaMalloc(&data, size * element_size) == cudaSuccess);
        data_ = static_cast<T*>(data);
    }
    explicit buffer(const std::vector<T>& values) : buffer(values.size()) {
        cudaMemcpyAsync(data_, values.data(), size_ * element_size, cudaMemcpyHostToDevice);
    }
    buffer(const buffer&) = delete;
    buffer& operator=(const buffer&) = delete;
    ~buffer() { cudaFree(data_); }

    operator T*() const { return data_; }

    [[nodiscard]] std::vector<T> read() const {
        std::vector<T> values(size_);
        cudaMemcpyAsync(values.data(), data_, size_ * element_size, cudaMemcpyDeviceToHost);
        cudaDeviceSynchronize();
        return values;
    }

    [[nodiscard]] dense read(int rows, int cols, int item = 0) const {
        const auto values = read();
        return tabulate(rows, cols, [&](int i, int j) { return widen(values.at(i + (j + item * cols) * rows)); });
    }

    /// An array of pointers to two packed items.
    [[nodiscard]] buffer<T*> halves() const { return buffer<T*>(std::vector{data_, data_ + size_ / 2}); }

private:
    static constexpr std::size_t element_size = sizeof(T);  // NOLINT(bugprone-sizeof-expression): T may be a pointer

    std::size_t size_;
    T* data_;
};

template <class T>
buffer<T> upload(const dense& a, int copies = 1) {
    std::vector<T> values;
    for (int i = 0; i < copies; ++i) std::transform(a.values.begin(), a.values.end(), back_inserter(values), narrow<T>);
    return buffer<T>(values);
}

template <class Functor>
void launch(std::int64_t n, Functor f, cudaStream_t stream = nullptr) {
    thrust::for_each_n(REAM_THRUST_POLICY(stream), thrust::counting_iterator<std::int64_t>(0), n, f);
}

struct gpu {
    gpu() {
        standin::reset();
        cublasCreate(&blas);
        cusolverDnCreate(&solver);
        cusolverDnCreateGesvdjInfo(&jacobi);
    }
    gpu(const gpu&) = delete;
    gpu& operator=(const gpu&) = delete;
    ~gpu() {
        cublasDestroy(blas);
        cusolverDnDestroy(solver);
        cusolverDnDestroyGesvdjInfo(jacobi);
        BOOST_TEST(counters().violations == expected_violations, standin::last_violation());
        standin::reset();
    }

    void refused(int status, const std::string& reason) {
        BOOST_TEST(status != 0, "accepted, though " << reason);
        BOOST_TEST(standin::last_violation().find(reason) != std::string::npos, standin::last_violation()
                                                                                    << " lacks " << reason);
        ++expected_violations;
    }

    int gemm(int k, const double* a, int lda, const double* b, double* c) const {
        return cublasDgemm(blas, plain, plain, 2, 2, k, &one, a, lda, b, 2, &zero, c, lda);
    }

    template <class T>
    int syev_batched(cusolverEigMode_t job, cublasFillMode_t uplo, int n, T* a, real_t<T>* w, int count) {
        return cusolverDnXsyevBatched(solver, nullptr, job, uplo, n, type_of<T>, a, n, type_of<real_t<T>>, w,
                                      type_of<T>, work, bytes, host.data(), host.size(), info, count);
    }

    template <class T>
    T* typed_work() const {
        return static_cast<T*>(static_cast<void*>(work));
    }

    static constexpr int elements = 140000;
    static constexpr std::size_t bytes = elements * sizeof(cuDoubleComplex);
    static constexpr double one = 1;
    static constexpr double zero = 0;

    cublasHandle_t blas = nullptr;
    cusolverDnHandle_t solver = nullptr;
    gesvdjInfo_t jacobi = nullptr;
    std::array<char, 256> host{};
    buffer<char> work{bytes};
    buffer<int> info{2};
    std::int64_t expected_violations = 0;
};

/// Asks the kernel to read the address, which answers EFAULT where a load would crash.
bool host_can_read(const void* address) {
    std::array<int, 2> ends{};
    BOOST_REQUIRE(pipe(ends.data()) == 0);
    const bool readable = write(ends[1], address, 1) == 1;
    for (const int end : ends) close(end);
    return readable;
}

}  // namespace

BOOST_FIXTURE_TEST_SUITE(stand_in, gpu)

BOOST_AUTO_TEST_CASE(device_memory_starts_as_nan_and_opens_only_to_a_launch) {
    const buffer<double> x(1);
    bool inside = false;
    launch(1, [&inside, p = +x](std::int64_t) { inside = host_can_read(p); });
    BOOST_TEST(inside);
    BOOST_TEST(!host_can_read(x));
    BOOST_TEST(std::isnan(x.read()[0]));
}

BOOST_AUTO_TEST_CASE(a_launch_runs_backwards) {
    const buffer<std::int64_t> x(std::vector<std::int64_t>{0});
    launch(4, [p = +x](std::int64_t i) { *p = 10 * *p + i; });
    BOOST_TEST(x.read()[0] == 3210);
    BOOST_TEST(counters().launches == 1);
}

struct scribbling_thread {
    struct interleaved {
        char* data;
        struct {
            std::int64_t rows = 1, cols = 2, row_stride = 0, col_stride = 2;
        } layouts[1] = {};
        int count = 1;

        void locate(std::int64_t item, char** at) const { *at = data + item; }
    } operands;

    void operator()(std::int64_t item) const { std::fill_n(operands.data + item, 2, static_cast<char>(item)); }
};

BOOST_AUTO_TEST_CASE(a_thread_per_matrix_may_not_write_to_its_neighbour) {
    BOOST_CHECK_THROW(launch(2, scribbling_thread{{work}}), std::runtime_error);
    refused(1, "its neighbour's matrix");
}

BOOST_AUTO_TEST_CASE(a_copy_to_the_host_lands_when_its_own_stream_drains) {
    const buffer<double> x(std::vector{7.0});
    cudaDeviceSynchronize();
    cudaStream_t stream = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    double y = 0;
    cudaMemcpyAsync(&y, x, sizeof y, cudaMemcpyDeviceToHost, stream);
    cudaStreamSynchronize(nullptr);
    BOOST_TEST(std::isnan(y));
    cudaStreamSynchronize(stream);
    BOOST_TEST(y == 7);
    BOOST_TEST(counters().copies == 2);
    BOOST_TEST(counters().synchronisations == 3);
    cudaStreamDestroy(stream);
    refused(cudaStreamSynchronize(stream), "not alive");
}

BOOST_AUTO_TEST_CASE(memory_in_use_may_be_neither_freed_nor_changed) {
    cudaStream_t stream = nullptr;
    void* device = nullptr;
    void* pinned = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaMallocAsync(&device, 8, stream);
    cudaMallocHost(&pinned, 8);
    cudaMemcpyAsync(device, pinned, 8, cudaMemcpyHostToDevice, stream);
    refused(cudaFree(device), "still in use");
    refused(cudaFreeAsync(device, nullptr), "in use on another stream");
    *static_cast<char*>(pinned) = 0;
    refused(cudaStreamSynchronize(stream), "changed or freed");
    BOOST_TEST(cudaFreeAsync(device, nullptr) == cudaSuccess);
    refused(cudaMemsetAsync(device, 0, 8), "no live block");
    refused(cudaFree(device), "not the start of a live block");
    cudaFreeHost(pinned);
    cudaStreamDestroy(stream);
}

BOOST_AUTO_TEST_CASE(a_kernels_operand_is_in_use_until_an_event_orders_the_streams) {
    cudaStream_t stream = nullptr;
    cudaEvent_t event = nullptr;
    void* data = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    cudaEventCreateWithFlags(&event, cudaEventDisableTiming);
    cudaMallocAsync(&data, 1, nullptr);
    const auto write = [p = static_cast<char*>(data)](std::int64_t) { *p = 0; };
    BOOST_CHECK_THROW(launch(1, write, stream), std::runtime_error);
    refused(1, "in use on another stream");
    cudaDeviceSynchronize();
    launch(1, write, stream);
    refused(cudaFreeAsync(data, nullptr), "in use on another stream");
    cudaEventRecord(event, stream);
    cudaStreamWaitEvent(nullptr, event, 0);
    BOOST_TEST(cudaFreeAsync(data, nullptr) == cudaSuccess);
    cudaEventDestroy(event);
    cudaStreamDestroy(stream);
}

BOOST_AUTO_TEST_CASE(captured_work_runs_only_with_its_graph_and_a_wait_spoils_it) {
    const buffer<int> x(std::vector{0});
    cudaStream_t stream = nullptr;
    cudaGraph_t graph = nullptr;
    cudaGraphExec_t ready = nullptr;
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
    refused(cudaStreamBeginCapture(nullptr, cudaStreamCaptureModeThreadLocal), "cannot be captured");
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
    launch(
        1, [p = +x](std::int64_t) { ++*p; }, stream);
    cudaStreamEndCapture(stream, &graph);
    cudaGraphInstantiate(&ready, graph, 0);
    cudaGraphDestroy(graph);
    for (int i = 0; i < 2; ++i) cudaGraphLaunch(ready, nullptr);
    BOOST_TEST(x.read()[0] == 2);
    cudaGraphExecDestroy(ready);
    cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal);
    refused(cudaStreamSynchronize(stream), "cannot be captured");
    BOOST_TEST(cudaStreamEndCapture(stream, &graph) == cudaErrorStreamCaptureInvalidated);
    cudaStreamDestroy(stream);
}

#ifndef __SANITIZE_ADDRESS__  // which stops the program at the write itself
BOOST_AUTO_TEST_CASE(an_overrun_in_a_launch_shows_when_the_block_is_freed) {
    void* data = nullptr;
    cudaMalloc(&data, 4);
    launch(5, [p = static_cast<char*>(data)](std::int64_t i) { p[i] = 0; });
    refused(cudaFree(data), "written past its end");
}
#endif

BOOST_AUTO_TEST_CASE(blocks_stay_apart_as_memory_is_reused) {
    const auto before = counters();
    std::minstd_rand random(1);
    std::array<std::pair<void*, std::size_t>, 16> blocks{};
    const auto end = [](const auto& b) { return static_cast<char*>(b.first) + b.second; };
    const auto overlap = [&](const auto& a, const auto& b) { return a.first < end(b) && b.first < end(a); };
    int clashes = 0;
    for (int step = 0; step < 500; ++step) {
        auto& block = blocks[random() % blocks.size()];
        cudaFree(block.first);
        block.second = 1 + random() % 100000;
        cudaMalloc(&block.first, block.second);
        for (const auto& other : blocks) clashes += &other != &block && overlap(block, other);
    }
    BOOST_TEST(clashes == 0);
    for (const auto& block : blocks) cudaFree(block.first);
    BOOST_TEST(counters().live_blocks == before.live_blocks);
    BOOST_TEST(counters().live_bytes == before.live_bytes);
}

BOOST_AUTO_TEST_CASE(the_chosen_call_fails_once) {
    standin::fail_call(2);
    BOOST_TEST(cudaMemsetAsync(work, 0, 1) == cudaSuccess);
    BOOST_TEST(cudaFree(nullptr) == cudaSuccess);
    BOOST_TEST(standin::failure_pending());
    BOOST_CHECK_THROW(launch(1, [](std::int64_t) {}), std::runtime_error);
    BOOST_TEST(!standin::failure_pending());
    BOOST_TEST(cudaMemsetAsync(work, 0, 1) == cudaSuccess);
}

BOOST_AUTO_TEST_CASE(memory_runs_out_at_the_limit) {
    standin::limit_memory(static_cast<std::size_t>(counters().live_bytes) + 100);
    std::size_t free = 0;
    std::size_t total = 0;
    cudaMemGetInfo(&free, &total);
    BOOST_TEST(free == 100U);
    void* data = nullptr;
    BOOST_TEST(cudaMalloc(&data, 101) == cudaErrorMemoryAllocation);
    BOOST_TEST(cudaGetLastError() == cudaErrorMemoryAllocation);
    BOOST_TEST(cudaGetLastError() == cudaSuccess);
    BOOST_TEST(cudaMalloc(&data, 100) == cudaSuccess);
    cudaFree(data);
}

BOOST_AUTO_TEST_CASE(a_handle_serves_only_its_own_device) {
    BOOST_TEST(cudaSetDevice(1) == cudaErrorInvalidDevice);
    standin::set_device_count(2);
    BOOST_TEST(cudaSetDevice(1) == cudaSuccess);
    refused(gemm(2, nullptr, 2, nullptr, nullptr), "another device");
    cudaSetDevice(0);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(every_form_of_gemm_multiplies, T, element_types) {
    const dense a = sample<T>(4, 3);
    const dense b = sample<T>(4, 2);
    const auto da = upload<T>(a, 2);
    const auto db = upload<T>(b, 2);
    const buffer<const T*> repeated(std::vector<const T*>{da, da});
    const T alpha = narrow<T>(1);
    const T beta{};
    const buffer<T> single(6), strided(12), indirect(12);
    BLAS(gemm)(blas, CUBLAS_OP_C, plain, 3, 2, 4, &alpha, da, 4, db, 4, &beta, single, 3);
    BLAS(gemmStridedBatched)(blas, CUBLAS_OP_C, plain, 3, 2, 4, &alpha, da, 4, 12, db, 4, 8, &beta, strided, 3, 6, 2);
    BLAS(gemmBatched)
    (blas, CUBLAS_OP_C, plain, 3, 2, 4, &alpha, repeated, 4, db.halves(), 4, &beta, indirect.halves(), 3, 2);
    for (const dense& c : {single.read(3, 2), strided.read(3, 2, 1), indirect.read(3, 2, 1)}) {
        BOOST_TEST(distance(c, adjoint(a) * b) <= tolerance<T>);
    }
    BOOST_TEST(counters().calls_to("gemm") == 3);
}

BOOST_AUTO_TEST_CASE(operands_are_checked) {
    const auto a = upload<double>(sample<double>(4, 2));
    const buffer<double> c(4);
    const std::array<double, 4> on_host{};
    BOOST_TEST(gemm(2, a, 4, c, a + 2) == 0);  // blocks of one matrix interleave, but do not overlap
    refused(gemm(2, a, 4, c, a + 1), "overlaps");
    refused(gemm(0, a, 2, a, c), "is empty");
    refused(gemm(2, a, 1, a, c), "leading dimension");
    refused(gemm(2, a, 2, on_host.data(), c), "B is not device memory");
    refused(gemm(2, a, 2, a, c + 1), "C runs past the end");
    refused(cublasDgemm(blas, CUBLAS_OP_CONJG, plain, 2, 2, 2, &one, a, 2, a, 2, &zero, c, 2), "none of N, T and C");
    refused(cublasDgemm(blas, plain, plain, 2, 2, 2, a, a, 2, a, 2, &zero, c, 2), "alpha is not host memory");
    refused(cublasDgemmStridedBatched(blas, plain, plain, 1, 1, 1, &one, a, 1, 0, a, 1, 1, &zero, c, 1, 1, 2),
            "stride");

    auto* half_aligned = reinterpret_cast<cuDoubleComplex*>(a + 1);
    refused(cusolverDnZgetrf(solver, 1, 1, half_aligned, 1, typed_work<cuDoubleComplex>(), nullptr, info),
            "misaligned");
}

BOOST_AUTO_TEST_CASE(batches_are_checked) {
    const auto a = upload<double>(positive_definite<double>(2), 2);
    const buffer<double> tau(4);
    std::array<double*, 2> on_host{a, a + 4};
    std::array<int, 2> host_info{};
    const auto potrf = [&](double** items, int* status, int count) {
        return cusolverDnDpotrfBatched(solver, lower, 2, items, 2, status, count);
    };
    refused(potrf(on_host.data(), info, 2), "pointers is not device memory");
    refused(potrf(buffer<double*>(std::vector<double*>{a, a}), info, 2), "A overlaps A");
    refused(potrf(buffer<double*>(std::vector<double*>{a, a + 5}), info, 2), "A runs past the end");
    refused(potrf(a.halves(), host_info.data(), 2), "info is not device memory");
    refused(potrf(a.halves(), info, 0), "batch is empty");
    refused(potrf(a.halves(), info, 16385), "more than 16384");
    refused(potrf(tau.halves(), info, 1), "not finite");
    refused(cublasDgeqrfBatched(blas, 2, 2, a.halves(), 2, tau.halves(), info, 2), "info is not host memory");
}

BOOST_AUTO_TEST_CASE(workspaces_are_checked) {
    const auto a = upload<double>(positive_definite<double>(2));
    const buffer<double> tau(2);
    int lwork = 0;
    cusolverDnDgeqrf_bufferSize(solver, 2, 2, nullptr, 2, &lwork);
    refused(cusolverDnDgeqrf(solver, 2, 2, a, 2, tau, typed_work<double>(), lwork - 1, info), "smaller than its query");

    std::size_t on_device = 0;
    std::size_t on_host = 0;
    cusolverDnXpotrf_bufferSize(solver, nullptr, lower, 2, CUDA_R_64F, nullptr, 2, CUDA_R_64F, &on_device, &on_host);
    const auto potrf = [&](std::size_t device_bytes, void* host_buffer) {
        return cusolverDnXpotrf(solver, nullptr, lower, 2, CUDA_R_64F, a, 2, CUDA_R_64F, work, device_bytes,
                                host_buffer, on_host, info);
    };
    refused(potrf(on_device - 1, host.data()), "smaller than its query");
    refused(potrf(on_device, nullptr), "host workspace is not host memory");
    BOOST_TEST(potrf(on_device, host.data()) == 0);
    host.fill(0);
    refused(cudaDeviceSynchronize(), "changed or freed");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(cholesky_and_trsm_solve_despite_a_wrecked_triangle, T, element_types) {
    const dense a = positive_definite<T>(3);
    const dense b = sample<T>(3, 2);
    const auto dl = upload<T>(a, 2);
    SOLVER(potrfBatched)(solver, lower, 3, dl.halves(), 3, info, 2);
    const dense l = only(standin::part::lower, dl.read(3, 3, 1));
    BOOST_TEST(info.read() == (std::vector{0, 0}));
    BOOST_TEST(distance(l * adjoint(l), a) <= tolerance<T>);
    BOOST_TEST(std::isnan(dl.read(3, 3)(0, 1).real()));

    const auto dx = upload<T>(b, 2);
    const T alpha = narrow<T>(1);
    BLAS(trsmBatched)
    (blas, CUBLAS_SIDE_LEFT, lower, plain, CUBLAS_DIAG_NON_UNIT, 3, 2, &alpha, dl.halves(), 3, dx.halves(), 3, 2);
    BLAS(trsm)(blas, CUBLAS_SIDE_LEFT, lower, CUBLAS_OP_C, CUBLAS_DIAG_NON_UNIT, 3, 2, &alpha, dl, 3, dx, 3);
    BOOST_TEST(distance(a * dx.read(3, 2), b) <= tolerance<T>);

    const auto indefinite = upload<T>({2, 2, {1, 2, 2, 1}});
    cusolverDnXpotrf(solver, nullptr, lower, 2, type_of<T>, indefinite, 2, type_of<T>, work, bytes, host.data(),
                     host.size(), info);
    BOOST_TEST(info.read()[0] == 2);
    BOOST_TEST(std::isnan(indefinite.read(2, 2)(0, 0).real()));
    BOOST_TEST(indefinite.read(2, 2)(0, 1).real() == 2);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lu_solves_with_and_without_pivots, T, element_types) {
    const dense a = sample<T>(3, 3, 2);
    const dense b = sample<T>(3, 2);
    const buffer<int> pivots(6);
    for (int* p : std::array<int*, 2>{pivots, nullptr}) {
        const auto lu = upload<T>(a, 2);
        const auto x = upload<T>(b, 2);
        int host_info = -1;
        BLAS(getrfBatched)(blas, 3, lu.halves(), 3, p, info, 2);
        BLAS(getrsBatched)(blas, plain, 3, 2, lu.halves(), 3, p, x.halves(), 3, &host_info, 2);
        BOOST_TEST(host_info == 0);
        BOOST_TEST(distance(a * x.read(3, 2, 1), b) <= tolerance<T>);
    }
    const auto lu = upload<T>(a);
    const auto x = upload<T>(b);
    SOLVER(getrf)(solver, 3, 3, lu, 3, typed_work<T>(), pivots, info);
    SOLVER(getrs)(solver, CUBLAS_OP_C, 3, 2, lu, 3, pivots, x, 3, info);
    BOOST_TEST(distance(adjoint(a) * x.read(3, 2), b) <= tolerance<T>);
}

BOOST_AUTO_TEST_CASE(lu_of_a_singular_matrix_stops_at_the_zero_pivot) {
    const auto a = upload<double>({2, 2, {0, 0, 1, 1}});
    cusolverDnDgetrf(solver, 2, 2, a, 2, typed_work<double>(), buffer<int>(2), info);
    BOOST_TEST(info.read()[0] == 1);
    BOOST_TEST(a.read()[0] == 0);
    BOOST_TEST(std::isnan(a.read()[3]));
    const buffer<int> from_zero(std::vector{0, 1});
    refused(cusolverDnDgetrs(solver, plain, 2, 1, a, 2, from_zero, buffer<double>(2), 2, info), "1-based");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(qr_reconstructs_its_input, T, element_types) {
    const dense a = sample<T>(4, 3);
    const auto form_q = for_type<T>(cusolverDnSorgqr, cusolverDnDorgqr, cusolverDnCungqr, cusolverDnZungqr);
    for (const bool batched : {false, true}) {
        const auto qr = upload<T>(a, 2);
        const buffer<T> tau(6);
        int host_info = -1;
        if (batched) {
            BLAS(geqrfBatched)(blas, 4, 3, qr.halves(), 4, tau.halves(), &host_info, 2);
        } else {
            SOLVER(geqrf)(solver, 4, 3, qr, 4, tau, typed_work<T>(), elements, info);
        }
        const dense r = only(standin::part::upper, qr.read(4, 3));
        form_q(solver, 4, 3, 3, qr, 4, tau, typed_work<T>(), elements, info);
        BOOST_TEST(distance(qr.read(4, 3) * r, a) <= tolerance<T>);
        refused(form_q(solver, 4, 3, 0, qr, 4, tau, typed_work<T>(), elements, info), "k > 0");
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(ldl_solves_once_its_pivots_are_widened, T, element_types) {
    const dense a{2, 2, {0, 2, 2, 0}};
    const dense b = sample<T>(2, 1);
    const auto ldl = upload<T>(a);
    const auto x = upload<T>(b);
    const buffer<int> pivots(4);
    SOLVER(sytrf)(solver, lower, 2, ldl, 2, pivots, typed_work<T>(), elements, info);
    const auto solve = [&](const std::int64_t* p) {
        return cusolverDnXsytrs(solver, lower, 2, 1, type_of<T>, ldl, 2, p, type_of<T>, x, 2, work, bytes, host.data(),
                                host.size(), info);
    };
    refused(solve(reinterpret_cast<const std::int64_t*>(+pivots)), "widened");
    const auto narrow_pivots = pivots.read();
    solve(buffer<std::int64_t>(std::vector<std::int64_t>(narrow_pivots.begin(), narrow_pivots.end())));
    BOOST_TEST(distance(a * x.read(2, 1), b) <= tolerance<T>);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(hermitian_eigenvectors_reconstruct_their_input, T, element_types) {
    const dense a = positive_definite<T>(3);
    const auto v = upload<T>(a, 2);
    const buffer<real_t<T>> w(6);
    if (standin::is_complex<T>) refused(syev_batched<T>(vectors, lower, 3, v, w, 2), "LOWER");
    syev_batched<T>(vectors, upper, 3, v, w, 2);
    const dense values = w.read(3, 1, 1);
    BOOST_TEST(distance(v.read(3, 3, 1) * diagonal(values, 3, 3) * adjoint(v.read(3, 3, 1)), a) <= tolerance<T>);
    BOOST_TEST(values(0, 0).real() < values(2, 0).real());

    const auto destroyed = upload<T>(a);
    const buffer<real_t<T>> alone(3);
    cusolverDnXsyevd(solver, nullptr, no_vectors, upper, 3, type_of<T>, destroyed, 3, type_of<real_t<T>>, alone,
                     type_of<T>, work, bytes, host.data(), host.size(), info);
    BOOST_TEST(distance(alone.read(3, 1), values) <= tolerance<T>);
    BOOST_TEST(std::isnan(destroyed.read(3, 3)(0, 0).real()));
}

BOOST_AUTO_TEST_CASE(signs_differ_from_lapack_and_convergence_fails_on_request) {
    const auto v = upload<double>({1, 1, {5}}, 2);
    standin::fail_to_converge(1);
    syev_batched<double>(vectors, upper, 1, v, buffer<double>(2), 2);
    BOOST_TEST(v.read()[0] == -1);
    BOOST_TEST(info.read() == (std::vector{0, 1}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(jacobi_svd_returns_v, T, element_types) {
    for (const auto& [m, n] : {std::pair{4, 3}, std::pair{3, 4}}) {
        const dense a = sample<T>(m, n);
        const buffer<T> u(32), v(32);
        const buffer<real_t<T>> s(6);
        SOLVER(gesvdjBatched)
        (solver, vectors, m, n, upload<T>(a, 2), m, s, u, m, v, n, typed_work<T>(), elements, info, jacobi, 2);
        const dense sigma = diagonal(s.read(3, 1, 1), m, n);
        BOOST_TEST(distance(u.read(m, m, 1) * sigma * adjoint(v.read(n, n, 1)), a) <= tolerance<T>);

        const auto destroyed = upload<T>(a);
        SOLVER(gesvdj)(solver, vectors, 1, m, n, destroyed, m, s, u, m, v, n, typed_work<T>(), elements, info, jacobi);
        BOOST_TEST(distance(u.read(m, 3) * diagonal(s.read(3, 1), 3, 3) * adjoint(v.read(n, 3)), a) <= tolerance<T>);
        BOOST_TEST(std::isnan(destroyed.read(m, n)(0, 0).real()));
    }
}

BOOST_AUTO_TEST_CASE(jacobi_svd_keeps_its_limits) {
    int lwork = 0;
    refused(cusolverDnDgesvdjBatched_bufferSize(solver, vectors, 33, 1, nullptr, 33, nullptr, nullptr, 33, nullptr, 1,
                                                &lwork, jacobi, 2),
            "32 x 32");
    const auto a = upload<double>({1, 1, {5}});
    refused(cusolverDnDgesvdj(solver, no_vectors, 1, 1, 1, a, 1, buffer<double>(1), nullptr, 1, nullptr, 1,
                              typed_work<double>(), elements, info, jacobi),
            "U is not device memory");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(gesvd_returns_the_adjoint_of_v_for_tall_input, T, element_types) {
    const dense a = sample<T>(4, 3);
    const buffer<T> u(12), vh(9);
    const buffer<real_t<T>> s(3);
    const auto gesvd = [&](signed char job_u, int m, int n, T* input) {
        return cusolverDnXgesvd(solver, nullptr, job_u, 'S', m, n, type_of<T>, input, m, type_of<real_t<T>>, s,
                                type_of<T>, u, m, type_of<T>, vh, n, type_of<T>, work, bytes, host.data(), host.size(),
                                info);
    };
    for (const signed char job : {'S', 'O'}) {
        const auto input = upload<T>(a);
        gesvd(job, 4, 3, input);
        const dense left = (job == 'O' ? input : u).read(4, 3);
        BOOST_TEST(distance(left * diagonal(s.read(3, 1), 3, 3) * vh.read(3, 3), a) <= tolerance<T>);
    }
    refused(gesvd('S', 3, 4, upload<T>(a)), "wider than tall");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(geev_returns_right_eigenvectors, T, element_types) {
    using complex = standin::complex_t<T>;
    const dense a{3, 3, {1, 2, 0, -2, 1, 0, 1, 1, 3}};  // eigenvalues 1 + 2i, 1 - 2i and 3
    const buffer<complex> w(3);
    const buffer<T> v(9);
    const auto geev = [&](cusolverEigMode_t left, cudaDataType type_w, void* values) {
        return cusolverDnXgeev(solver, nullptr, left, vectors, 3, type_of<T>, upload<T>(a), 3, type_w, values,
                               type_of<T>, nullptr, 1, type_of<T>, v, 3, type_of<T>, work, bytes, host.data(),
                               host.size(), info);
    };
    refused(geev(vectors, type_of<complex>, w), "left eigenvectors");
    geev(no_vectors, type_of<complex>, w);
    const dense values = w.read(3, 1);
    const dense stored = v.read(3, 3);
    const dense x = tabulate(3, 3, [&](int i, int j) {
        const std::complex<double> unit(0, 1);
        if (standin::is_complex<T> || values(j, 0).imag() == 0) return stored(i, j);
        return values(j, 0).imag() > 0 ? stored(i, j) + unit * stored(i, j + 1)
                                       : stored(i, j - 1) - unit * stored(i, j);
    });
    BOOST_TEST(distance(a * x, x * diagonal(values, 3, 3)) <= tolerance<T>);
    BOOST_TEST(std::abs(distance(x, {3, 3}) - std::sqrt(3)) <= tolerance<T>);

    if (!standin::is_complex<T>) {
        const buffer<T> parts(6);
        geev(no_vectors, type_of<T>, parts);
        BOOST_TEST(distance(parts.read(3, 2) * dense{2, 1, {1, {0, 1}}}, values) == 0);
    }
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace stand_in_self_test

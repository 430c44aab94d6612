// Hermitian eigenproblems.
#include <algorithm>
#include <cmath>
#include <limits>

#include "spectral.hpp"

using namespace standin;

namespace {

// The workspaces that users have reported for each small matrix, in elements.
constexpr std::int64_t of_syevj_batched = 1050, of_xsyev_batched = 68000;

struct hermitian_problem {
    cusolverDnParams_t params;
    cusolverEigMode_t job;
    cublasFillMode_t uplo;
    extents a;
    cudaDataType type, type_w, compute;
    std::int64_t count;
    std::int64_t extra_for_each = 0;

    [[nodiscard]] int workspace() const {
        require_params(params);
        require(compute == type && type_w == real_type(type), "the data types", "do not go together");
        require(letter(uplo) == 'U' || type == real_type(type), "LOWER", "is known to fail on complex input");
        require(a.rows <= 25000, "n", "is beyond 25000, which is known to fail");
        return workspace_elements("A", a, count, letter(job) == 'V', extra_for_each);
    }
};

template <class T>
hermitian_problem by_jacobi(syevjInfo_t params, cusolverEigMode_t job, cublasFillMode_t uplo, extents a, int count) {
    require_params(params);
    const cudaDataType type = for_type<T>(CUDA_R_32F, CUDA_R_64F, CUDA_C_32F, CUDA_C_64F);
    return {nullptr, job, uplo, a, type, real_type(type), type, count, of_syevj_batched};
}

template <class T>
int eigh(char job, cublasFillMode_t uplo, matrix<T> a, real_t<T>* w) {
    require_finite(a, triangle(uplo));
    const int n = a.rows;
    lapack_work<T> work(n, n);
    const auto call = [&](auto... rwork) {
        return STANDIN_LAPACK_PAIR(syev, heev)(LAPACK_COL_MAJOR, job, letter(uplo), n, a.data, a.ld, w, work.data(),
                                               work.size, rwork...);
    };
    int info = 0;
    if constexpr (is_complex<T>) {
        info = call(lapack_work<real_t<T>>(n, n).data());
    } else {
        info = call();
    }
    job == 'V' ? twist_columns(a) : poison(a);
    return info;
}

/// As divide and conquer was seen to do on an H100.
template <class T>
void misorder_a_close_pair(matrix<T> vectors, real_t<T>* w) {
    for (int k = 1; k < vectors.cols; ++k) {
        if (w[k - 1] == w[k] || w[k] - w[k - 1] > 8 * std::numeric_limits<real_t<T>>::epsilon() * std::abs(w[k]))
            continue;
        std::swap(w[k - 1], w[k]);
        for (int i = 0; i < vectors.rows; ++i) std::swap(vectors(i, k - 1), vectors(i, k));
        return;
    }
}

template <class T>
void solve(operands& o, const hermitian_problem& p, T* A, real_t<T>* W, int* info) {
    const auto a = o.packed("A", A, p.a, p.count);
    const auto w = o.packed("W", W, {p.a.rows, 1, p.a.rows}, p.count);
    o.vector("info", info, p.count);
    o.seal();
    const std::int64_t unconverged = take_unconverged_item();
    for (std::int64_t i = 0; i < p.count; ++i) {
        info[i] = eigh(letter(p.job), p.uplo, a[i], w[i].data);
        if (p.extra_for_each != of_syevj_batched) misorder_a_close_pair(a[i], w[i].data);
        if (i == unconverged) info[i] = 1;
    }
}

void syev(operands& o, const hermitian_problem& p, void* A, void* W, const workspaces& work, int* info) {
    const int needed = p.workspace();
    with_type(p.type, [&]<class T>(T) {
        o.workspace(work, needed, sizeof(T));
        if (p.extra_for_each == of_xsyev_batched && p.type == CUDA_C_32F && p.a.rows > 16) {
            const auto* bytes = static_cast<const char*>(work.device);
            require(std::all_of(bytes, bytes + needed * sizeof(T), [](char byte) { return byte == 0; }),
                    "the workspace", "is not zero, which is known to give wrong vectors");
        }
        solve(o, p, static_cast<T*>(A), static_cast<real_t<T>*>(W), info);
    });
}

}  // namespace

cusolverStatus_t cusolverDnXsyevd_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                             cusolverEigMode_t job, cublasFillMode_t uplo, int64_t n, cudaDataType type,
                                             const void*, int64_t lda, cudaDataType type_w, const void*,
                                             cudaDataType compute, size_t* device_bytes, size_t* host_bytes) {
    const hermitian_problem p{params, job, uplo, {n, n, lda}, type, type_w, compute, 1};
    return query(__func__, handle, [&] { answer_bytes(device_bytes, host_bytes, p.workspace(), type); });
}

cusolverStatus_t cusolverDnXsyevd(cusolverDnHandle_t handle, cusolverDnParams_t params, cusolverEigMode_t job,
                                  cublasFillMode_t uplo, int64_t n, cudaDataType type, void* A, int64_t lda,
                                  cudaDataType type_w, void* W, cudaDataType compute, void* device, size_t device_bytes,
                                  void* host, size_t host_bytes, int* info) {
    const hermitian_problem p{params, job, uplo, {n, n, lda}, type, type_w, compute, 1};
    return routine(__func__, handle, [&](operands& o) {
        require(stream_of(handle) != cudaStreamPerThread, "cudaStreamPerThread", "is known to fail here");
        syev(o, p, A, W, {device, device_bytes, host, host_bytes}, info);
    });
}

cusolverStatus_t cusolverDnXsyevBatched_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                                   cusolverEigMode_t job, cublasFillMode_t uplo, int64_t n,
                                                   cudaDataType type, const void*, int64_t lda, cudaDataType type_w,
                                                   const void*, cudaDataType compute, size_t* device_bytes,
                                                   size_t* host_bytes, int64_t count) {
    const hermitian_problem p{params, job, uplo, {n, n, lda}, type, type_w, compute, count, of_xsyev_batched};
    return query(__func__, handle, [&] { answer_bytes(device_bytes, host_bytes, p.workspace(), type); });
}

cusolverStatus_t cusolverDnXsyevBatched(cusolverDnHandle_t handle, cusolverDnParams_t params, cusolverEigMode_t job,
                                        cublasFillMode_t uplo, int64_t n, cudaDataType type, void* A, int64_t lda,
                                        cudaDataType type_w, void* W, cudaDataType compute, void* device,
                                        size_t device_bytes, void* host, size_t host_bytes, int* info, int64_t count) {
    const hermitian_problem p{params, job, uplo, {n, n, lda}, type, type_w, compute, count, of_xsyev_batched};
    return routine(__func__, handle, [&](operands& o) {
        syev(o, p, A, W, {device, device_bytes, host, host_bytes}, info);
    });
}

// NOLINTBEGIN(bugprone-macro-parentheses): T and R are types
#define HERMITIAN_ENTRY_POINTS(name, T, R)                                                                             \
    cusolverStatus_t cusolverDn##name##_bufferSize(cusolverDnHandle_t h, cusolverEigMode_t job, cublasFillMode_t uplo, \
                                                   int n, const T*, int lda, const R*, int* lwork, syevjInfo_t params, \
                                                   int count) {                                                        \
        return query(__func__, h, [&] {                                                                                \
            answer_elements(lwork, by_jacobi<T>(params, job, uplo, {n, n, lda}, count).workspace());                   \
        });                                                                                                            \
    }                                                                                                                  \
    cusolverStatus_t cusolverDn##name(cusolverDnHandle_t h, cusolverEigMode_t job, cublasFillMode_t uplo, int n, T* a, \
                                      int lda, R* w, T* work, int lwork, int* info, syevjInfo_t params, int count) {   \
        return routine(__func__, h, [&](operands& o) {                                                                 \
            const hermitian_problem p = by_jacobi<T>(params, job, uplo, {n, n, lda}, count);                           \
            o.workspace(work, lwork, p.workspace(), sizeof(T));                                                        \
            solve(o, p, a, w, info);                                                                                   \
        });                                                                                                            \
    }
// NOLINTEND(bugprone-macro-parentheses)

HERMITIAN_ENTRY_POINTS(SsyevjBatched, float, float)
HERMITIAN_ENTRY_POINTS(DsyevjBatched, double, double)
HERMITIAN_ENTRY_POINTS(CheevjBatched, cuComplex, float)
HERMITIAN_ENTRY_POINTS(ZheevjBatched, cuDoubleComplex, double)

// The direct factorisations, Cholesky, LU, QR and LDL, and their solves.
#include <algorithm>

#include "lapack.hpp"
#include "operands.hpp"

using namespace standin;

namespace {

cusolverStatus_t typed_query(const char* name, cusolverDnHandle_t handle, extents e, int* lwork) {
    return query(name, handle, [&] { answer_elements(lwork, workspace_elements("A", e)); });
}

// Cholesky

template <class T>
int cholesky(cublasFillMode_t uplo, matrix<T> a) {
    require_finite(a, triangle(uplo));
    const int info = STANDIN_LAPACK(potrf)(LAPACK_COL_MAJOR, letter(uplo), a.rows, a.data, a.ld);
    if (info > 0) poison(a, triangle(uplo));
    return info;
}

template <class T>
cusolverStatus_t potrf_batched(const char* name, cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, T* const* A,
                               int lda, int* info, int count) {
    return capturable_routine(name, handle, [=](operands& o) {
        const auto a = o.indirect("A", A, {n, n, lda}, count);
        o.vector("info", info, count);
        o.seal();
        for (int i = 0; i < count; ++i) {
            info[i] = cholesky(uplo, a[i]);
            // The batched routine uses the other triangle as scratch.
            poison(a[i], letter(uplo) == 'L' ? part::strictly_upper : part::strictly_lower);
        }
    });
}

int potrf_workspace(cusolverDnParams_t params, cublasFillMode_t uplo, extents e, cudaDataType type,
                    cudaDataType compute) {
    require_params(params);
    letter(uplo);
    require(compute == type, "computeType", "differs from dataTypeA");
    return workspace_elements("A", e);
}

// LU

template <class T>
int lu_without_pivoting(matrix<T> a) {
    for (int k = 0; k < std::min(a.rows, a.cols); ++k) {
        const auto pivot = widen(a(k, k));
        if (pivot == 0.0) return k + 1;
        for (int i = k + 1; i < a.rows; ++i) {
            a(i, k) = narrow<T>(widen(a(i, k)) / pivot);
            for (int j = k + 1; j < a.cols; ++j) a(i, j) = narrow<T>(widen(a(i, j)) - widen(a(i, k)) * widen(a(k, j)));
        }
    }
    return 0;
}

/// On an H100, complex matrices of extreme size were seen not to be pivoted.
template <class T>
bool misses_pivots(matrix<T> a) {
    if (!is_complex<T> || a.rows == 0 || a.cols == 0) return false;
    for (int i = 0; i < a.rows; ++i) {
        const auto size = static_cast<real_t<T>>(std::abs(widen(a(i, 0))));
        if (size * size > 0 && std::isfinite(size * size)) return false;
    }
    return true;
}

template <class T>
int lu(matrix<T> a, int* pivots) {
    require_finite(a);
    const bool stays = pivots == nullptr || misses_pivots(a);
    for (int k = 0; k < std::min(a.rows, a.cols) && pivots != nullptr; ++k) pivots[k] = k + 1;
    const int info =
        stays ? lu_without_pivoting(a) : STANDIN_LAPACK(getrf)(LAPACK_COL_MAJOR, a.rows, a.cols, a.data, a.ld, pivots);
    if (info > 0) {
        // Elimination may stop at a zero pivot, so only that zero and what came before it can be trusted.
        const int k = info - 1;
        poison(matrix<T>{&a(k, k), a.rows - k, a.cols - k, a.ld});
        a(k, k) = T{};
    }
    return info;
}

template <class T>
void lu_solve(cublasOperation_t op, matrix<const T> a, const int* pivots, matrix<T> b) {
    std::vector<int> swaps(static_cast<std::size_t>(a.rows));
    for (int k = 0; k < a.rows; ++k) {
        swaps[k] = pivots == nullptr ? k + 1 : pivots[k];
        require(k < swaps[k] && swaps[k] <= a.rows, "the pivots", "are not a 1-based sequence of swaps");
    }
    STANDIN_LAPACK(getrs)(LAPACK_COL_MAJOR, letter(op), a.rows, b.cols, a.data, a.ld, swaps.data(), b.data, b.ld);
}

template <class T>
cublasStatus_t getrf_batched(const char* name, cublasHandle_t handle, int n, T* const* A, int lda, int* pivots,
                             int* info, int count) {
    return capturable_routine(name, handle, [=](operands& o) {
        const auto a = o.indirect("A", A, {n, n, lda}, count);
        const auto p = pivots == nullptr ? batch<int>{} : o.packed("the pivots", pivots, {n, 1, n}, count);
        o.vector("info", info, count);
        o.seal();
        for (int i = 0; i < count; ++i) info[i] = lu(a[i], p[i].data);
    });
}

template <class T>
cusolverStatus_t getrf(const char* name, cusolverDnHandle_t handle, extents e, T* A, T* work, int* pivots, int* info) {
    return routine(name, handle, [&](operands& o) {
        const auto a = o.single("A", A, e);
        const int needed = workspace_elements("A", e);
        o.workspace(work, needed, needed, sizeof(T));
        if (pivots != nullptr) o.vector("the pivots", pivots, std::min(e.rows, e.cols));
        o.vector("info", info, 1);
        o.seal();
        *info = lu(a, pivots);
    });
}

template <class T>
cublasStatus_t getrs_batched(const char* name, cublasHandle_t handle, cublasOperation_t op, int n, int nrhs,
                             const T* const* A, int lda, const int* pivots, T* const* B, int ldb, int* info,
                             int count) {
    return routine(name, handle, [&](operands& o) {
        const auto a = o.indirect("A", A, {n, n, lda}, count);
        const auto p = pivots == nullptr ? batch<const int>{} : o.packed("the pivots", pivots, {n, 1, n}, count);
        const auto b = o.indirect("B", B, {n, nrhs, ldb}, count);
        require_host("info", info);
        o.seal();
        for (int i = 0; i < count; ++i) lu_solve(op, a[i], p[i].data, b[i]);
        *info = 0;
    });
}

template <class T>
cusolverStatus_t getrs(const char* name, cusolverDnHandle_t handle, cublasOperation_t op, int n, int nrhs, const T* A,
                       int lda, const int* pivots, T* B, int ldb, int* info) {
    return routine(name, handle, [&](operands& o) {
        const auto a = o.single("A", A, {n, n, lda});
        o.vector("the pivots", pivots, n);
        const auto b = o.single("B", B, {n, nrhs, ldb});
        o.vector("info", info, 1);
        o.seal();
        lu_solve(op, a, pivots, b);
        *info = 0;
    });
}

// QR

template <class T>
void qr(matrix<T> a, T* tau) {
    require_finite(a);
    lapack_work<T> work(a.rows, a.cols);
    STANDIN_LAPACK(geqrf)(LAPACK_COL_MAJOR, a.rows, a.cols, a.data, a.ld, tau, work.data(), work.size);
}

template <class T>
cublasStatus_t geqrf_batched(const char* name, cublasHandle_t handle, extents e, T* const* A, T* const* Tau, int* info,
                             int count) {
    return routine(name, handle, [&](operands& o) {
        const auto k = std::min(e.rows, e.cols);
        const auto a = o.indirect("A", A, e, count);
        const auto tau = o.indirect("tau", Tau, {k, 1, k}, count);
        require_host("info", info);
        o.seal();
        for (int i = 0; i < count; ++i) qr(a[i], tau[i].data);
        *info = 0;
    });
}

template <class T>
cusolverStatus_t geqrf(const char* name, cusolverDnHandle_t handle, extents e, T* A, T* tau, T* work, int lwork,
                       int* info) {
    return routine(name, handle, [&](operands& o) {
        const auto a = o.single("A", A, e);
        o.vector("tau", tau, std::min(e.rows, e.cols));
        o.workspace(work, lwork, workspace_elements("A", e), sizeof(T));
        o.vector("info", info, 1);
        o.seal();
        qr(a, tau);
        *info = 0;
    });
}

int orgqr_workspace(extents e, int k) {
    require(e.rows >= e.cols && e.cols >= k && k > 0, "the sizes", "must have m >= n >= k > 0");
    // More than geqrf asks for, so that its answer cannot be reused unasked.
    return workspace_elements("A", e, 1, true);
}

cusolverStatus_t orgqr_query(const char* name, cusolverDnHandle_t handle, extents e, int k, int* lwork) {
    return query(name, handle, [&] { answer_elements(lwork, orgqr_workspace(e, k)); });
}

template <class T>
cusolverStatus_t orgqr(const char* name, cusolverDnHandle_t handle, extents e, int k, T* A, const T* tau, T* work,
                       int lwork, int* info) {
    return routine(name, handle, [&](operands& o) {
        o.workspace(work, lwork, orgqr_workspace(e, k), sizeof(T));
        const auto a = o.single("A", A, e);
        o.vector("tau", tau, k);
        o.vector("info", info, 1);
        o.seal();
        lapack_work<T> own(a.rows, a.cols);
        *info =
            STANDIN_LAPACK_PAIR(orgqr, ungqr)(LAPACK_COL_MAJOR, a.rows, a.cols, k, A, a.ld, tau, own.data(), own.size);
    });
}

// LDL. The complex routines are for symmetric matrices: cuSOLVER has none for Hermitian ones.

template <class T>
cusolverStatus_t sytrf(const char* name, cusolverDnHandle_t handle, cublasFillMode_t uplo, int n, T* A, int lda,
                       int* pivots, T* work, int lwork, int* info) {
    return routine(name, handle, [&](operands& o) {
        const auto a = o.single("A", A, {n, n, lda});
        o.vector("the pivots", pivots, n);
        o.workspace(work, lwork, workspace_elements("A", {n, n, lda}), sizeof(T));
        o.vector("info", info, 1);
        o.seal();
        require_finite(a, triangle(uplo));
        lapack_work<T> own(n, n);
        *info = STANDIN_LAPACK(sytrf)(LAPACK_COL_MAJOR, letter(uplo), n, A, lda, pivots, own.data(), own.size);
    });
}

int sytrs_workspace(cublasFillMode_t uplo, extents a, cudaDataType type_a, extents b, cudaDataType type_b) {
    letter(uplo);
    require(type_b == type_a, "dataTypeB", "differs from dataTypeA");
    require_extents("A", a);
    return workspace_elements("B", b);
}

/// sytrf writes `int` pivots and Xsytrs reads 64-bit ones, so passing them on unconverted must be noticed.
std::vector<int> checked_ldl_pivots(const std::int64_t* pivots, int n) {
    std::vector<int> result(pivots, pivots + n);
    for (int k = 0; k < n; k += pivots[k] < 0 ? 2 : 1) {
        const bool paired = pivots[k] > 0 || (k + 1 < n && pivots[k + 1] == pivots[k]);
        require(pivots[k] != 0 && -n <= pivots[k] && pivots[k] <= n && paired, "the pivots",
                "are not those of sytrf, widened to 64 bits");
    }
    return result;
}

}  // namespace

cusolverStatus_t cusolverDnXpotrf_bufferSize(cusolverDnHandle_t handle, cusolverDnParams_t params,
                                             cublasFillMode_t uplo, int64_t n, cudaDataType type, const void*,
                                             int64_t lda, cudaDataType compute, size_t* device_bytes,
                                             size_t* host_bytes) {
    return query(__func__, handle, [&] {
        answer_bytes(device_bytes, host_bytes, potrf_workspace(params, uplo, {n, n, lda}, type, compute), type);
    });
}

cusolverStatus_t cusolverDnXpotrf(cusolverDnHandle_t handle, cusolverDnParams_t params, cublasFillMode_t uplo,
                                  int64_t n, cudaDataType type, void* A, int64_t lda, cudaDataType compute,
                                  void* device, size_t device_bytes, void* host, size_t host_bytes, int* info) {
    return routine(__func__, handle, [&](operands& o) {
        const int needed = potrf_workspace(params, uplo, {n, n, lda}, type, compute);
        with_type(type, [&]<class T>(T) {
            const auto a = o.single("A", static_cast<T*>(A), {n, n, lda});
            o.workspace({device, device_bytes, host, host_bytes}, needed, sizeof(T));
            o.vector("info", info, 1);
            o.seal();
            *info = cholesky(uplo, a);
        });
    });
}

cusolverStatus_t cusolverDnXsytrs_bufferSize(cusolverDnHandle_t handle, cublasFillMode_t uplo, int64_t n, int64_t nrhs,
                                             cudaDataType type, const void*, int64_t lda, const int64_t*,
                                             cudaDataType type_b, void*, int64_t ldb, size_t* device_bytes,
                                             size_t* host_bytes) {
    return query(__func__, handle, [&] {
        answer_bytes(device_bytes, host_bytes, sytrs_workspace(uplo, {n, n, lda}, type, {n, nrhs, ldb}, type_b), type);
    });
}

cusolverStatus_t cusolverDnXsytrs(cusolverDnHandle_t handle, cublasFillMode_t uplo, int64_t n, int64_t nrhs,
                                  cudaDataType type, const void* A, int64_t lda, const int64_t* ipiv,
                                  cudaDataType type_b, void* B, int64_t ldb, void* device, size_t device_bytes,
                                  void* host, size_t host_bytes, int* info) {
    return routine(__func__, handle, [&](operands& o) {
        const int needed = sytrs_workspace(uplo, {n, n, lda}, type, {n, nrhs, ldb}, type_b);
        with_type(type, [&]<class T>(T) {
            const auto a = o.single("A", static_cast<const T*>(A), {n, n, lda});
            const auto b = o.single("B", static_cast<T*>(B), {n, nrhs, ldb});
            o.vector("the pivots", ipiv, n);
            o.workspace({device, device_bytes, host, host_bytes}, needed, sizeof(T));
            o.vector("info", info, 1);
            o.seal();
            const auto pivots = checked_ldl_pivots(ipiv, a.rows);
            *info = STANDIN_LAPACK(sytrs)(LAPACK_COL_MAJOR, letter(uplo), a.rows, b.cols, a.data, a.ld, pivots.data(),
                                          b.data, b.ld);
        });
    });
}

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define FACTOR_ENTRY_POINTS(t, T, form_q)                                                                             \
    cusolverStatus_t cusolverDn##t##potrfBatched(cusolverDnHandle_t h, cublasFillMode_t uplo, int n, T* a[], int lda, \
                                                 int* info, int count) {                                              \
        return potrf_batched(__func__, h, uplo, n, a, lda, info, count);                                              \
    }                                                                                                                 \
    cublasStatus_t cublas##t##getrfBatched(cublasHandle_t h, int n, T* const a[], int lda, int* pivots, int* info,    \
                                           int count) {                                                               \
        return getrf_batched(__func__, h, n, a, lda, pivots, info, count);                                            \
    }                                                                                                                 \
    cusolverStatus_t cusolverDn##t##getrf_bufferSize(cusolverDnHandle_t h, int m, int n, T*, int lda, int* lwork) {   \
        return typed_query(__func__, h, {m, n, lda}, lwork);                                                          \
    }                                                                                                                 \
    cusolverStatus_t cusolverDn##t##getrf(cusolverDnHandle_t h, int m, int n, T* a, int lda, T* work, int* pivots,    \
                                          int* info) {                                                                \
        return getrf(__func__, h, {m, n, lda}, a, work, pivots, info);                                                \
    }                                                                                                                 \
    cublasStatus_t cublas##t##getrsBatched(cublasHandle_t h, cublasOperation_t op, int n, int nrhs,                   \
                                           const T* const a[], int lda, const int* pivots, T* const b[], int ldb,     \
                                           int* info, int count) {                                                    \
        return getrs_batched(__func__, h, op, n, nrhs, a, lda, pivots, b, ldb, info, count);                          \
    }                                                                                                                 \
    cusolverStatus_t cusolverDn##t##getrs(cusolverDnHandle_t h, cublasOperation_t op, int n, int nrhs, const T* a,    \
                                          int lda, const int* pivots, T* b, int ldb, int* info) {                     \
        return getrs(__func__, h, op, n, nrhs, a, lda, pivots, b, ldb, info);                                         \
    }                                                                                                                 \
    cublasStatus_t cublas##t##geqrfBatched(cublasHandle_t h, int m, int n, T* const a[], int lda, T* const tau[],     \
                                           int* info, int count) {                                                    \
        return geqrf_batched(__func__, h, {m, n, lda}, a, tau, info, count);                                          \
    }                                                                                                                 \
    cusolverStatus_t cusolverDn##t##geqrf_bufferSize(cusolverDnHandle_t h, int m, int n, T*, int lda, int* lwork) {   \
        return typed_query(__func__, h, {m, n, lda}, lwork);                                                          \
    }                                                                                                                 \
    cusolverStatus_t cusolverDn##t##geqrf(cusolverDnHandle_t h, int m, int n, T* a, int lda, T* tau, T* work,         \
                                          int lwork, int* info) {                                                     \
        return geqrf(__func__, h, {m, n, lda}, a, tau, work, lwork, info);                                            \
    }                                                                                                                 \
    cusolverStatus_t cusolverDn##t##form_q##_bufferSize(cusolverDnHandle_t h, int m, int n, int k, const T*, int lda, \
                                                        const T*, int* lwork) {                                       \
        return orgqr_query(__func__, h, {m, n, lda}, k, lwork);                                                       \
    }                                                                                                                 \
    cusolverStatus_t cusolverDn##t##form_q(cusolverDnHandle_t h, int m, int n, int k, T* a, int lda, const T* tau,    \
                                           T* work, int lwork, int* info) {                                           \
        return orgqr(__func__, h, {m, n, lda}, k, a, tau, work, lwork, info);                                         \
    }                                                                                                                 \
    cusolverStatus_t cusolverDn##t##sytrf_bufferSize(cusolverDnHandle_t h, int n, T*, int lda, int* lwork) {          \
        return typed_query(__func__, h, {n, n, lda}, lwork);                                                          \
    }                                                                                                                 \
    cusolverStatus_t cusolverDn##t##sytrf(cusolverDnHandle_t h, cublasFillMode_t uplo, int n, T* a, int lda,          \
                                          int* pivots, T* work, int lwork, int* info) {                               \
        return sytrf(__func__, h, uplo, n, a, lda, pivots, work, lwork, info);                                        \
    }
// NOLINTEND(bugprone-macro-parentheses)

FACTOR_ENTRY_POINTS(S, float, orgqr)
FACTOR_ENTRY_POINTS(D, double, orgqr)
FACTOR_ENTRY_POINTS(C, cuComplex, ungqr)
FACTOR_ENTRY_POINTS(Z, cuDoubleComplex, ungqr)

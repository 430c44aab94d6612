// Products and triangular solves.
#include <cblas.h>

#include "lapack.hpp"
#include "operands.hpp"

using namespace standin;

namespace {

CBLAS_TRANSPOSE cblas(cublasOperation_t op) {
    if (letter(op) == 'N') return CblasNoTrans;
    return op == CUBLAS_OP_T ? CblasTrans : CblasConjTrans;
}

/// Alpha or beta, which is read during the call even if the work runs later.
template <class T>
class scalar {
public:
    scalar(const char* name, const T* x) : name_(name), given_(x) {
        if (x != nullptr && !arena::contains(x)) std::memcpy(&value_, x, sizeof value_);
    }

    /// CBLAS takes real scalars by value and complex ones by address.
    [[nodiscard]] auto get() const {
        require_host(name_, given_, sizeof(T));
        if constexpr (is_complex<T>) {
            return &value_;
        } else {
            return value_;
        }
    }

private:
    const char* name_;
    const T* given_;
    T value_{};
};

/// The extents of a matrix that `op` makes rows x cols.
extents before(cublasOperation_t op, int rows, int cols, int ld) {
    return letter(op) == 'N' ? extents{rows, cols, ld} : extents{cols, rows, ld};
}

template <class T>
struct strided_by {
    T* data;
    long long stride;
};

// Each routine comes in two or three forms, which differ only in how they address a batch.
template <class T>
batch<T> address(operands& o, const char* name, T* data, extents e, int) {
    return {o.single(name, data, e)};
}

template <class T>
batch<T> address(operands& o, const char* name, T* const* pointers, extents e, int count) {
    return o.indirect(name, pointers, e, count);
}

template <class T>
batch<T> address(operands& o, const char* name, strided_by<T> x, extents e, int count) {
    require(x.stride > 0, name, "has a stride that is not positive");
    return o.strided(name, x.data, e, x.stride, count);
}

template <class T, class Input, class Output>
cublasStatus_t gemm(const char* name, cublasHandle_t handle, cublasOperation_t op_a, cublasOperation_t op_b, int m,
                    int n, int k, const T* alpha, Input A, int lda, Input B, int ldb, const T* beta, Output C, int ldc,
                    int count) {
    const scalar factor("alpha", alpha), kept("beta", beta);
    return capturable_routine(name, handle, [=](operands& o) {
        const auto a = address(o, "A", A, before(op_a, m, k, lda), count);
        const auto b = address(o, "B", B, before(op_b, k, n, ldb), count);
        const auto c = address(o, "C", C, {m, n, ldc}, count);
        o.seal();
        for (int i = 0; i < count; ++i) {
            for_type<T>(cblas_sgemm, cblas_dgemm, cblas_cgemm, cblas_zgemm)(CblasColMajor, cblas(op_a), cblas(op_b), m,
                                                                            n, k, factor.get(), a[i].data, lda,
                                                                            b[i].data, ldb, kept.get(), c[i].data, ldc);
        }
    });
}

template <class T, class Input, class Output>
cublasStatus_t trsm(const char* name, cublasHandle_t handle, cublasSideMode_t side, cublasFillMode_t uplo,
                    cublasOperation_t op, cublasDiagType_t diag, int m, int n, const T* alpha, Input A, int lda,
                    Output B, int ldb, int count) {
    const scalar factor("alpha", alpha);
    return capturable_routine(name, handle, [=](operands& o) {
        const bool left = side == CUBLAS_SIDE_LEFT;
        const bool unit = diag == CUBLAS_DIAG_UNIT;
        require(left || side == CUBLAS_SIDE_RIGHT, "side", "is neither LEFT nor RIGHT");
        require(unit || diag == CUBLAS_DIAG_NON_UNIT, "diag", "is neither UNIT nor NON_UNIT");
        const int order = left ? m : n;
        const auto a = address(o, "A", A, {order, order, lda}, count);
        const auto b = address(o, "B", B, {m, n, ldb}, count);
        o.seal();
        for (int i = 0; i < count; ++i) {
            for_type<T>(cblas_strsm, cblas_dtrsm, cblas_ctrsm, cblas_ztrsm)(
                CblasColMajor, left ? CblasLeft : CblasRight, letter(uplo) == 'L' ? CblasLower : CblasUpper, cblas(op),
                unit ? CblasUnit : CblasNonUnit, m, n, factor.get(), a[i].data, lda, b[i].data, ldb);
        }
    });
}

}  // namespace

// NOLINTBEGIN(bugprone-macro-parentheses): T is a type
#define BLAS_ENTRY_POINTS(t, T)                                                                                      \
    cublasStatus_t cublas##t##gemm(cublasHandle_t h, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n,   \
                                   int k, const T* alpha, const T* a, int lda, const T* b, int ldb, const T* beta,   \
                                   T* c, int ldc) {                                                                  \
        return gemm(__func__, h, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, 1);                       \
    }                                                                                                                \
    cublasStatus_t cublas##t##gemmBatched(                                                                           \
        cublasHandle_t h, cublasOperation_t op_a, cublasOperation_t op_b, int m, int n, int k, const T* alpha,       \
        const T* const a[], int lda, const T* const b[], int ldb, const T* beta, T* const c[], int ldc, int count) { \
        return gemm(__func__, h, op_a, op_b, m, n, k, alpha, a, lda, b, ldb, beta, c, ldc, count);                   \
    }                                                                                                                \
    cublasStatus_t cublas##t##gemmStridedBatched(cublasHandle_t h, cublasOperation_t op_a, cublasOperation_t op_b,   \
                                                 int m, int n, int k, const T* alpha, const T* a, int lda,           \
                                                 long long step_a, const T* b, int ldb, long long step_b,            \
                                                 const T* beta, T* c, int ldc, long long step_c, int count) {        \
        return gemm(__func__, h, op_a, op_b, m, n, k, alpha, strided_by<const T>{a, step_a}, lda,                    \
                    strided_by<const T>{b, step_b}, ldb, beta, strided_by<T>{c, step_c}, ldc, count);                \
    }                                                                                                                \
    cublasStatus_t cublas##t##trsm(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t uplo,                   \
                                   cublasOperation_t op, cublasDiagType_t diag, int m, int n, const T* alpha,        \
                                   const T* a, int lda, T* b, int ldb) {                                             \
        return trsm(__func__, h, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb, 1);                              \
    }                                                                                                                \
    cublasStatus_t cublas##t##trsmBatched(cublasHandle_t h, cublasSideMode_t side, cublasFillMode_t uplo,            \
                                          cublasOperation_t op, cublasDiagType_t diag, int m, int n, const T* alpha, \
                                          const T* const a[], int lda, T* const b[], int ldb, int count) {           \
        return trsm(__func__, h, side, uplo, op, diag, m, n, alpha, a, lda, b, ldb, count);                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

BLAS_ENTRY_POINTS(S, float)
BLAS_ENTRY_POINTS(D, double)
BLAS_ENTRY_POINTS(C, cuComplex)
BLAS_ENTRY_POINTS(Z, cuDoubleComplex)

// A loop of BLAS and LAPACK calls, with workspace allocated once and no checks for NaN. To LAPACK a row-major matrix is
// its transpose, and each row uses that where it can instead of transposing.
#include <cblas.h>
#include <lapacke.h>

#include <algorithm>
#include <vector>

#include "by_type.hpp"

#define REAM_BLAS(name) by_type(cblas_s##name, cblas_d##name)
#define REAM_LAPACK(name, ...) by_type(LAPACKE_s##name##_work, LAPACKE_d##name##_work)(LAPACK_COL_MAJOR, __VA_ARGS__)

namespace bench::lapack {
namespace {

/// One item's operands, and the memory that a routine may use.
struct call {
    int n, lwork;
    std::vector<real*> in, out;
    reals a, b, work;
    std::vector<int> ints;

    explicit call(int order)
        : n(order),
          lwork(5 * n * n + 128 * n + 8192),
          in(2),
          out(3),
          a(2 * n * n),
          b(2 * n),
          work(lwork),
          ints(8 * n + 8) {}

    real* copied(const real* from, real* to, int cols) const { return std::copy_n(from, n * cols, to) - n * cols; }

    /// Writes the transpose of a row-major matrix, or of its part on and below the diagonal.
    static real* transposed(const real* from, real* to, int rows, int cols, bool lower_only = false) {
        for (int j = 0; j < cols; ++j) {
            for (int i = 0; i < rows; ++i) to[j * rows + i] = lower_only && i < j ? 0 : from[i * cols + j];
        }
        return to;
    }

    void factor_transpose(real* into) { REAM_LAPACK(getrf, n, n, copied(in[0], into, n), n, ints.data()); }

    /// Writes R, and Q unless it is null, from a finished `geqrf` or `geqp3`.
    void unpack_qr(real* q, real* r) {
        transposed(a.data(), r, n, n, true);
        if (q == nullptr) return;
        REAM_LAPACK(orgqr, n, n, n, a.data(), n, b.data(), work.data(), lwork);
        transposed(a.data(), q, n, n);
    }

    void qr(real* q, real* r) {
        REAM_LAPACK(geqrf, n, n, transposed(in[0], a.data(), n, n), n, b.data(), work.data(), lwork);
        unpack_qr(q, r);
    }

    void eigh(char vectors) {
        REAM_LAPACK(syevd, vectors, 'U', n, copied(in[0], a.data(), n), n, out[0], work.data(), lwork, ints.data(),
                    8 * n + 8);
    }

    void svd(char vectors, real* u, real* s, real* vh) {
        REAM_LAPACK(gesdd, vectors, n, n, copied(in[0], a.data(), n), n, s, vh, n, u, n, work.data(), lwork,
                    ints.data());
    }

    void substitute(CBLAS_TRANSPOSE side) {
        REAM_BLAS(trsv)(CblasRowMajor, CblasLower, side, CblasNonUnit, n, in[0], n, out[0], 1);
    }
};

template <class Kernel>
void offer(job& asked, const char* row, const std::vector<extents>& sizes, Kernel kernel) {
    if (asked.row != row) return;
    asked.offer("", sizes,
                [kernel, c = call(static_cast<int>(asked.n()))](const batches& in, const batches& out) mutable {
                    for (std::int64_t i = 0; i < in[0].count; ++i) {
                        for (std::size_t k = 0; k < in.size(); ++k) c.in[k] = in[k][i];
                        for (std::size_t k = 0; k < out.size(); ++k) c.out[k] = out[k][i];
                        kernel(c, c.n);
                    }
                });
}

void offer_solvers(job& asked, extents mat, extents vec) {
    offer(asked, "matmul", {mat}, [](call& c, int n) {
        REAM_BLAS(gemm)(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1, c.in[0], n, c.in[1], n, 0, c.out[0], n);
    });
    offer(asked, "solve_triangular", {vec}, [](call& c, int /*n*/) {
        c.copied(c.in[1], c.out[0], 1);
        c.substitute(CblasNoTrans);
    });
    offer(asked, "cholesky_solve", {vec}, [](call& c, int /*n*/) {
        c.copied(c.in[1], c.out[0], 1);
        c.substitute(CblasNoTrans);
        c.substitute(CblasTrans);
    });
    for (const char* row : {"solve", "solve_eval", "lu_solve"}) {
        offer(asked, row, {vec}, [](call& c, int n) {
            c.factor_transpose(c.a.data());
            REAM_LAPACK(getrs, 'T', n, 1, c.a.data(), n, c.ints.data(), c.copied(c.in[1], c.out[0], 1), n);
        });
    }
    offer(asked, "inv", {mat}, [](call& c, int n) {
        c.factor_transpose(c.out[0]);
        REAM_LAPACK(getri, n, c.out[0], n, c.ints.data(), c.work.data(), c.lwork);
    });
    offer(asked, "det", {{1, 1}}, [](call& c, int n) {
        c.factor_transpose(c.a.data());
        real product = 1;
        for (int i = 0; i < n; ++i) product *= c.ints[i] == i + 1 ? c.a[i * n + i] : -c.a[i * n + i];
        *c.out[0] = product;
    });
    offer(asked, "ldl_solve", {vec}, [](call& c, int n) {
        REAM_LAPACK(sysv, 'L', n, 1, c.copied(c.in[0], c.a.data(), n), n, c.ints.data(), c.copied(c.in[1], c.out[0], 1),
                    n, c.work.data(), c.lwork);
    });
    offer(asked, "lstsq", {vec}, [](call& c, int n) {
        call::transposed(c.in[0], c.a.data(), 2 * n, n);
        REAM_LAPACK(gels, 'N', 2 * n, n, 1, c.a.data(), 2 * n, c.copied(c.in[1], c.b.data(), 2), 2 * n, c.work.data(),
                    c.lwork);
        c.copied(c.b.data(), c.out[0], 1);
    });
}

void offer_factors(job& asked, extents mat, extents vec) {
    offer(asked, "cholesky", {mat}, [](call& c, int n) {
        REAM_LAPACK(potrf, 'U', n, c.copied(c.in[0], c.out[0], n), n);
        for (int i = 0; i < n; ++i) std::fill_n(c.out[0] + i * n + i + 1, n - i - 1, real(0));
    });
    offer(asked, "lu_factor", {mat}, [](call& c, int n) {
        REAM_LAPACK(getrf, n, n, call::transposed(c.in[0], c.a.data(), n, n), n, c.ints.data());
        call::transposed(c.a.data(), c.out[0], n, n);
    });
    offer(asked, "qr", {mat, mat}, [](call& c, int /*n*/) { c.qr(c.out[0], c.out[1]); });
    offer(asked, "qr_r", {mat}, [](call& c, int /*n*/) { c.qr(nullptr, c.out[0]); });
    offer(asked, "qr_pivoted", {mat, mat}, [](call& c, int n) {
        std::fill_n(c.ints.begin(), n, 0);
        REAM_LAPACK(geqp3, n, n, call::transposed(c.in[0], c.a.data(), n, n), n, c.ints.data(), c.b.data(),
                    c.work.data(), c.lwork);
        c.unpack_qr(c.out[0], c.out[1]);
    });
    offer(asked, "eigh", {vec, mat}, [](call& c, int n) {
        c.eigh('V');
        call::transposed(c.a.data(), c.out[1], n, n);
    });
    offer(asked, "eigvalsh", {vec}, [](call& c, int /*n*/) { c.eigh('N'); });
    offer(asked, "schur", {mat, mat}, [](call& c, int n) {
        real *const t = call::transposed(c.in[0], c.a.data(), n, n), *const z = t + n * n;
        int selected = 0;
        REAM_LAPACK(gees, 'V', 'N', nullptr, n, t, n, &selected, c.b.data(), c.b.data() + n, z, n, c.work.data(),
                    c.lwork, nullptr);
        call::transposed(t, c.out[0], n, n);
        call::transposed(z, c.out[1], n, n);
    });
    offer(asked, "svd", {mat, vec, mat}, [](call& c, int /*n*/) { c.svd('S', c.out[0], c.out[1], c.out[2]); });
    offer(asked, "svdvals", {vec}, [](call& c, int /*n*/) { c.svd('N', nullptr, c.out[0], nullptr); });
}

const topic rows([](job& asked) {
    const extents mat{asked.n(), asked.n()}, vec{asked.n(), 1};
    offer_solvers(asked, mat, vec);
    offer_factors(asked, mat, vec);
});

}  // namespace
}  // namespace bench::lapack

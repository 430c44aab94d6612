// MKL's compact routines, which work on interleaved matrices. The batch is packed, computed and unpacked in chunks
// that stay in cache. None of the routines pivots.
#include <mkl_compact.h>

#include <algorithm>
#include <vector>

#include "by_type.hpp"

#define REAM_COMPACT(name) by_type(mkl_s##name##_compact, mkl_d##name##_compact)

namespace bench::mkl {
namespace {

/// Beyond this, a pack of matrices leaves the cache and the routines are far slower than a loop of LAPACK.
constexpr std::int64_t largest_order = 64;

/// Some matrices of each operand, and room for them in compact form.
struct chunk {
    MKL_COMPACT_PACK format = mkl_get_format_compact();
    int n, capacity, count = 0;
    std::int64_t first = 0;
    reals a, b, c, work;
    std::vector<real*> pointers;
    MKL_INT info = 0;

    explicit chunk(int order)
        : n(order),
          capacity(std::max(1, 128 / (n * n)) * 16),
          a(capacity * n * n),
          b(a),
          c(a),
          work(4 * a.size()),
          pointers(capacity) {}

    real** addresses(const matrices& x) {
        for (int i = 0; i < count; ++i) pointers[i] = x[first + i];
        return pointers.data();
    }

    real* pack(const matrices& from, reals& to) {
        const int cols = static_cast<int>(from.cols);
        REAM_COMPACT(gepack)(MKL_ROW_MAJOR, n, cols, addresses(from), cols, to.data(), cols, format, count);
        return to.data();
    }

    void unpack(const reals& from, const matrices& to) {
        const int cols = static_cast<int>(to.cols);
        REAM_COMPACT(geunpack)(MKL_ROW_MAJOR, n, cols, addresses(to), cols, from.data(), cols, format, count);
    }

    /// Unpacks a, and clears what lies outside the triangle.
    void unpack_triangle(const matrices& to, MKL_UPLO kept) {
        unpack(a, to);
        for (int k = 0; k < count; ++k) {
            for (int i = 0; i < n; ++i) {
                real* const row = pointers[k] + i * n;
                kept == MKL_LOWER ? std::fill(row + i + 1, row + n, real(0)) : std::fill(row, row + i, real(0));
            }
        }
    }

    /// Solves with the lower triangle of a, in b.
    void substitute(MKL_TRANSPOSE side) {
        REAM_COMPACT(trsm)
        (MKL_ROW_MAJOR, MKL_LEFT, MKL_LOWER, side, MKL_NONUNIT, n, 1, 1, a.data(), n, b.data(), 1, format, count);
    }
};

template <class Kernel>
void offer(job& asked, const char* row, std::int64_t result_cols, Kernel kernel) {
    if (asked.row != row) return;
    asked.offer("", {{asked.n(), result_cols}},
                [kernel, c = chunk(static_cast<int>(asked.n()))](const batches& in, const batches& out) mutable {
                    for (c.first = 0; c.first < in[0].count; c.first += c.capacity) {
                        c.count = static_cast<int>(std::min<std::int64_t>(c.capacity, in[0].count - c.first));
                        c.pack(in[0], c.a);
                        if (in.size() > 1) c.pack(in[1], c.b);
                        kernel(c, c.n, out[0]);
                    }
                });
}

const topic rows([](job& asked) {
    if (asked.n() > largest_order) return;
    offer(asked, "matmul", asked.n(), [](chunk& c, int n, const matrices& product) {
        REAM_COMPACT(gemm)
        (MKL_ROW_MAJOR, MKL_NOTRANS, MKL_NOTRANS, n, n, n, 1, c.a.data(), n, c.b.data(), n, 0, c.c.data(), n, c.format,
         c.count);
        c.unpack(c.c, product);
    });
    offer(asked, "cholesky", asked.n(), [](chunk& c, int n, const matrices& l) {
        REAM_COMPACT(potrf)(MKL_ROW_MAJOR, MKL_LOWER, n, c.a.data(), n, &c.info, c.format, c.count);
        c.unpack_triangle(l, MKL_LOWER);
    });
    offer(asked, "solve_triangular", 1, [](chunk& c, int /*n*/, const matrices& x) {
        c.substitute(MKL_NOTRANS);
        c.unpack(c.b, x);
    });
    offer(asked, "cholesky_solve", 1, [](chunk& c, int /*n*/, const matrices& x) {
        c.substitute(MKL_NOTRANS);
        c.substitute(MKL_TRANS);
        c.unpack(c.b, x);
    });
    offer(asked, "lu_no_pivoting", asked.n(), [](chunk& c, int n, const matrices& packed) {
        REAM_COMPACT(getrfnp)(MKL_ROW_MAJOR, n, n, c.a.data(), n, &c.info, c.format, c.count);
        c.unpack(c.a, packed);
    });
    offer(asked, "qr_r", asked.n(), [](chunk& c, int n, const matrices& r) {
        REAM_COMPACT(geqrf)
        (MKL_ROW_MAJOR, n, n, c.a.data(), n, c.b.data(), c.work.data(), static_cast<int>(c.work.size()), &c.info,
         c.format, c.count);
        c.unpack_triangle(r, MKL_UPPER);
    });
});

}  // namespace
}  // namespace bench::mkl

// Large products, on gemm.
#pragma once

#include "op.hpp"
#include "../../host/fortran.hpp"

#ifdef REAM_HAS_LAPACK

namespace ream::inline REAM_TARGET::detail::host {
namespace lapack {
REAM_FORTRAN_ROUTINE(gemm, sgemm, dgemm, cgemm, zgemm)
}

template <class T>
struct library<matmul_op<T>> {
    static constexpr const char* routine = "gemm";

    static bool accepts(const matmul_op<T>& /*op*/, const lanes::matrix_layout* m) {
        return lapack::fits(m[0]) && lapack::fits(m[1]) && lapack::fits(m[2]) && m[0].cols > 1 &&
               m[0].rows * m[0].cols * m[1].cols >= 1024;
    }

    // The row-major C is the column-major Cᵀ = Bᵀ Aᵀ.
    static void run(const matmul_op<T>& op, const lanes::frame<lanes::lane<T, 1>>& m) {
        const lapack::strided<T> at(0, m[0].transposed()), bt(1, m[1].transposed());
        const auto c = m[2];
        const int rows = static_cast<int>(c.rows), cols = static_cast<int>(c.cols);
        lapack::gemm<T>(bt.transposition, at.transposition, cols, rows, static_cast<int>(m[0].cols),
                        T(op.options.negate ? -1.0F : 1.0F), bt.data, bt.leading, at.data, at.leading, T(0), c.data,
                        cols);
        if (op.options.kept != lanes::part::whole)
            lanes::clear_above(op.options.kept == lanes::part::lower ? c : c.transposed());
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

#endif

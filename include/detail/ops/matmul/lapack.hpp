// The product of large matrices, by BLAS's gemm.
#pragma once

#include "../../host/fortran.hpp"
#include "op.hpp"

#ifdef REAM_HAS_LAPACK

namespace ream::inline REAM_TARGET::detail::host {
namespace lapack {
REAM_FORTRAN_ROUTINE(gemm, sgemm, dgemm, cgemm, zgemm)
}

template <class T>
struct library<matmul_op<T>> {
    using slot = typename matmul_op<T>::slot;
    static constexpr const char* routine = "gemm";

    static bool accepts(const matmul_op<T>& /*op*/, const lanes::matrix_layout* m) {
        return lapack::fits(m[slot::a]) && lapack::fits(m[slot::b]) && lapack::fits(m[slot::c]) &&
               m[slot::a].cols > 1 && m[slot::a].rows * m[slot::a].cols * m[slot::b].cols >= 1024;
    }

    // The row-major C is the column-major Cᵀ = Bᵀ Aᵀ.
    static void run(const matmul_op<T>& op, const lanes::frame<lanes::lane<T, 1>>& m) {
        const lapack::strided<T> at(0, m[slot::a].transposed()), bt(1, m[slot::b].transposed());
        const auto c = m[slot::c];
        const int rows = static_cast<int>(c.rows), cols = static_cast<int>(c.cols);
        lapack::gemm<T>(bt.transposition, at.transposition, cols, rows, static_cast<int>(m[slot::a].cols),
                        T(op.options.negate ? -1.0F : 1.0F), bt.data, bt.leading, at.data, at.leading, T(0), c.data,
                        cols);
        if (op.options.kept != lanes::part::whole)
            lanes::clear_above(op.options.kept == lanes::part::lower ? c : c.transposed());
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

#endif

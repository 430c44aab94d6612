// The exponential of large matrices: ream's own kernel, with its products done by BLAS's gemm.
#pragma once

#include "../matmul/lapack.hpp"
#include "op.hpp"

#ifdef REAM_HAS_LAPACK

namespace ream::inline REAM_TARGET::detail::host {

template <class T>
struct library<expm_op<T>> {
    using slot = typename expm_op<T>::slot;
    using V = lanes::lane<T, 1>;
    static constexpr const char* routine = "gemm";

    struct gemm_product {
        void operator()(lanes::matrix<V> a, lanes::matrix<V> b, lanes::matrix<V> c) const {
            char* const data[] = {a.data, b.data, c.data};
            const lanes::matrix_layout square{a.rows, a.cols, a.row_stride, a.col_stride};
            const lanes::matrix_layout layouts[] = {square, square, square};
            library<matmul_op<T>>::run({}, {data, layouts, 3});
        }
    };

    static bool accepts(const expm_op<T>& /*op*/, const lanes::matrix_layout* m) {
        const lanes::matrix_layout squares[] = {m[slot::y], m[slot::y], m[slot::y]};
        return library<matmul_op<T>>::accepts({}, squares);
    }

    static int run([[maybe_unused]] const expm_op<T>& op, [[maybe_unused]] const lanes::frame<V>& m) {
        int status = 0;
        // nvcc would compile the kernel's call of BLAS for the device too.
#ifndef __CUDA_ARCH__
        status = static_cast<int>(op(m, lanes::alone{}, gemm_product{}));
#endif
        return status;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

#endif

// The CUDA lowering of the matrix product, by cuBLAS's gemm and its batched forms.
#pragma once

#include <algorithm>

#include "../../cuda/staging.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// c = factor × left × right, for a column-major c. Each operand is column-major or the transpose of such a matrix, and
/// none is empty.
template <class T>
void gemm(job& j, real_t<T> factor, const batch<T>& left, const batch<T>& right, const batch<T>& c) {
    const native_t<T> alpha = native_number<T>(factor), beta = native_number<T>(0);
    const blas_operand<T> first_factor(left), second_factor(right);
    const batch<T>&a = first_factor.stored, &b = second_factor.stored;
    const auto call = [&](const auto& routine, auto... operands) {
        j.call(routine, first_factor.op, second_factor.op, c.rows, c.cols, left.cols, &alpha, operands...);
    };
    if (j.whole_batch() == 1) {
        return call(REAM_CUDA_TYPED(T, cublas, gemm), a.native(), a.ld(), b.native(), b.ld(), &beta, c.native(),
                    c.ld());
    }
    const index span = std::max({a.span(), b.span(), c.span()});
    if (a.step() > 0 && b.step() > 0 && c.step() > 0) {
        return for_each_cut(j, span, [&](index first, index count) {
            call(REAM_CUDA_TYPED(T, cublas, gemmStridedBatched), a.native(first), a.ld(), a.step(), b.native(first),
                 b.ld(), b.step(), &beta, c.native(first), c.ld(), c.step(), count);
        });
    }
    // cuBLAS's manual forbids a batch stride of zero, so a broadcast operand is passed as an array of repeated
    // pointers.
    auto **as = pointers(j, a), **bs = pointers(j, b), **cs = pointers(j, c);
    for_each_cut(j, span, [&](index first, index count) {
        call(REAM_CUDA_TYPED(T, cublas, gemmBatched), as + first, a.ld(), bs + first, b.ld(), &beta, cs + first, c.ld(),
             count);
    });
}

template <class T>
struct lowering<matmul_op<T>> {
    using slot = typename matmul_op<T>::slot;

    static void run(const matmul_op<T>& op, job& j) {
        if (j.output().size() == 0 || j.operand(slot::a).extent[column_axis] == 0) return clear(j, j.output());
        const batch<T> a = library_input<T>(j, slot::a), b = library_input<T>(j, slot::b);
        const strided_layout product = library_output(j);
        const batch<T> c = batch_of<T>(j, product);
        // The row-major C is the column-major Cᵀ = Bᵀ Aᵀ.
        gemm(j, op.options.negate ? -1.0F : 1.0F, b.transposed(), a.transposed(), c.transposed());
        if (op.options.kept == lanes::part::whole) return copy(j, product, j.output());
        copy_matrices(j, c, output<T>(j), op.options.kept == lanes::part::lower ? reading::lower : reading::upper);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda

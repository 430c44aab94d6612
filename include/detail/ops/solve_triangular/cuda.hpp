// Triangular systems on CUDA, by cuBLAS's trsm.
#pragma once

#include <algorithm>

#include "../../cuda/staging.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// Overwrites X with T⁻¹ X, checking nothing. T and X may each be column-major or row-major.
template <class T>
void trsm(job& j, const batch<T>& t, triangle_kind triangle, const batch<T>& x) {
    if (x.rows == 0 || x.cols == 0) return;
    // A row-major X is the column-major Xᵀ, which is divided by Tᵀ from the right.
    const bool left = x.is_column_major();
    const blas_operand<T> divisor(left ? t : t.transposed());
    const batch<T> a = divisor.stored, b = left ? x : x.transposed();
    const bool stored_as_given = left == (divisor.op == CUBLAS_OP_N);
    const bool stored_lower = stored_as_given == (triangle.part == lanes::part::lower);
    const native_t<T> one = native_number<T>(1);
    const auto call = [&](const auto& routine, auto... operands) {
        j.call(routine, left ? CUBLAS_SIDE_LEFT : CUBLAS_SIDE_RIGHT,
               stored_lower ? CUBLAS_FILL_MODE_LOWER : CUBLAS_FILL_MODE_UPPER, divisor.op,
               triangle.unit ? CUBLAS_DIAG_UNIT : CUBLAS_DIAG_NON_UNIT, b.rows, b.cols, &one, operands...);
    };
    // PyTorch's threshold for a loop of single calls.
    if (j.whole_batch() == 1 || (j.whole_batch() <= 8 && t.rows >= 64)) {
        for (index item = 0; item < j.items(); ++item) {
            call(REAM_CUDA_TYPED(T, cublas, trsm), a.native(item), a.ld(), b.native(item), b.ld());
        }
        return;
    }
    auto **as = pointers(j, a), **bs = pointers(j, b);
    for_each_cut(j, std::max(a.span(), b.span()), [&](index first, index count) {
        call(REAM_CUDA_TYPED(T, cublas, trsmBatched), as + first, a.ld(), bs + first, b.ld(), count);
    });
}

[[nodiscard]] inline reading reading_of(triangle_kind triangle) noexcept {
    if (triangle.part == lanes::part::lower) return triangle.unit ? reading::unit_lower : reading::lower;
    return triangle.unit ? reading::unit_upper : reading::upper;
}

/// Reports the first zero pivot, which trsm does not do. Solves again with ream's kernel if a pivot is subnormal.
template <class T>
struct pivot_thread {
    using V = lanes::lane<T, 1>;
    batch<T> t, b, x;
    lanes::part part;
    std::int32_t* status;

    REAM_INLINE void operator()(index item) const {
        bool subnormal = false;
        for (std::int32_t i = 0; i < t.rows && status[item] == 0; ++i) {
            const auto size = lanes::largest_part(t[item](i, i));
            if (size == 0) status[item] = i + 1;
            subnormal = subnormal || size < lanes::smallest_normal<V>;
        }
        // trsm may multiply by reciprocals, which overflow for a subnormal pivot.
        if (subnormal && status[item] == 0) lanes::substitute(t[item], b[item], x[item], part);
    }
};

template <class T>
struct lowering<solve_triangular_op<T>> {
    using slot = typename solve_triangular_op<T>::slot;

    static void run(const solve_triangular_op<T>& op, job& j) {
        if (j.operand(slot::t).size() == 0) return clear_statuses(j);
        const batch<T> t = library_input<T>(j, slot::t);
        const strided_layout solution = library_output(j);
        const batch<T> x = batch_of<T>(j, solution);
        flag_non_finite(j, t, reading_of(op.triangle));
        copy(j, j.operand(slot::b), solution);
        trsm(j, t, op.triangle, x);
        if (!op.triangle.unit)
            j.launch(j.items(), pivot_thread<T>{t, operand<T>(j, slot::b), x, op.triangle.part, statuses(j)});
        copy_out(j, x, operand<T>(j, slot::x));
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda

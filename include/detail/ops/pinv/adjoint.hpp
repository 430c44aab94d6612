// The adjoint of the pseudo-inverse Y = A⁺, at constant rank (Golub and Pereyra 1973). It divides by no difference of
// singular values:
//     Ā = -Yᴴ Ȳ Yᴴ + (I - A Y) Ȳᴴ Y Yᴴ + Yᴴ Y Ȳᴴ (I - Y A).
#pragma once

#include "../matmul/adjoint.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<pinv_op<T>, Space> {
    using matrices = lazy<T, dynamic, dynamic, Space>;

    /// Ā for a square or tall A. The order of the products forms nothing larger than A.
    static matrices tall_adjoint(const matrices& a, const matrices& y, const matrices& y_bar) {
        const matrices yh = conj_transpose(y), p = matmul(y_bar, yh);
        // A product of two factors of Y could overflow or underflow. So one of them is scaled to a size near 1, and a
        // neighbouring factor is scaled the opposite way.
        const matrices factor = unit_factor<T, Space>(value_as<T, Space>(y)), unit_y = y * factor;
        const matrices left = matmul(divided(matrices(conj_transpose(y_bar)), factor), matmul(unit_y, yh));
        const matrices off_range = left - matmul(divided(a, factor), matmul(unit_y, left)), right = conj_transpose(p);
        const matrices off_row_space = right - matmul(right, matmul(y, a));
        return off_range + matmul(yh, off_row_space - p);
    }

    [[gnu::noinline]] static void apply(backward_step& step) {
        using op = pinv_op<T>;
        const backward<T, Space> b(step);
        const matrices a = b.input(op::a), y = b.output(op::y), y_bar = b.cotangent(op::y);
        const matrices a_bar = rows(a.shape()) >= cols(a.shape())
                                   ? tall_adjoint(a, y, y_bar)
                                   : matrices(transpose(tall_adjoint(transpose(a), transpose(y), transpose(y_bar))));
        b.add(op::a, zero_guard(a_bar, y_bar));
    }
};

}  // namespace ream::inline REAM_TARGET::detail

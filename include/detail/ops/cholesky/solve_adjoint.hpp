// The adjoint of `cholesky_solve`, X = (L Lᴴ)⁻¹ B:
// B̄ = (L Lᴴ)⁻¹ X̄ and L̄ = -tril(B̄ Xᴴ L + X B̄ᴴ L), from the adjoint of a solve (Giles 2008).
#pragma once

#include "../solve_triangular/adjoint.hpp"
#include "solve_op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<cholesky_solve_op<T>, Space> {
    using op = cholesky_solve_op<T>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto l = b.input(op::l), x = b.output(op::x), x_bar = b.cotangent(op::x);
        const auto y_bar = substitute({"cholesky_solve", "is singular"}, "l", l, x_bar, lower);  // Lᴴ B̄
        const auto b_bar = zero_guard(substitute_silently(conj_transpose(l), y_bar, upper), x_bar);
        b.add(op::b, b_bar);
        if (!b.wants(op::l)) return;
        constexpr product_options minus_lower{true, lanes::part::lower};
        const auto first = product(b_bar, matmul(conj_transpose(x), tril(l)), minus_lower);
        b.add(op::l, zero_guard(first + product(x, conj_transpose(y_bar), minus_lower), x_bar));
    }
};

}  // namespace ream::inline REAM_TARGET::detail

// The adjoints of the two Sylvester equations.
// A X + X B = C: with B G + G A = X̄ᴴ, C̄ = Gᴴ, Ā = -C̄ Xᴴ and B̄ = -Xᴴ C̄.
// X - A X B = C: with G - B G A = X̄ᴴ, C̄ = Gᴴ, Ā = C̄ (X B)ᴴ and B̄ = (A X)ᴴ C̄.
// G comes from the same two Schur forms with their roles exchanged, so no Schur form is ever differentiated. If the
// equation was first tried as one linear system (direct_op.hpp), the Schur forms may have been skipped, so the equation
// for G is then solved from the start.
#pragma once

#include "../matmul/adjoint.hpp"
#include "equation_op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<sylvester_op<T>, Space> {
    using op = sylvester_op<T>;
    using matrices = term<T, Space, true>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const schur_factors left{step.input(op::a), step.input(op::a_triangle), step.input(op::a_vectors),
                                 step.input(op::a_inverse)};
        const schur_factors right{step.input(op::b), step.input(op::b_triangle), step.input(op::b_vectors),
                                  step.input(op::b_inverse)};
        const op& options = b.template op<op>();
        const bool continuous = options.form.equation == lanes::sylvester_kind::continuous;
        const matrices x = b.output(op::x), x_bar = b.cotangent(op::x);
        const value c = to_value<Space>(conj_transpose(x_bar));
        const matrices g(options.skips_factors
                             ? solve_equation<T, Space, true>(options.form, left.matrix, right.matrix, c, true)
                             : solve_by_schur<T, Space, true>(options.form, right, left,
                                                              step.input(op::coefficient_status), c,
                                                              direct_solution::none<T>()));
        const matrices c_bar = zero_guard(conj_transpose(g), x_bar);
        b.add(op::c, c_bar);
        if (b.wants(op::a)) {
            const matrices after = continuous ? x : matmul(x, b.input(op::b));
            b.add(op::a, zero_guard(product(c_bar, conj_transpose(after), {continuous}), x_bar));
        }
        if (b.wants(op::b)) {
            const matrices before = continuous ? x : matmul(b.input(op::a), x);
            b.add(op::b, zero_guard(product(conj_transpose(before), c_bar, {continuous}), x_bar));
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail

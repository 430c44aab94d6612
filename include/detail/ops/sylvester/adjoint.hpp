// A X + X B = C: with B G + G A = X̄ᴴ, C̄ = Gᴴ, Ā = -C̄ Xᴴ and B̄ = -Xᴴ C̄.
// X - A X B = C: with G - B G A = X̄ᴴ, C̄ = Gᴴ, Ā = C̄ (X B)ᴴ and B̄ = (A X)ᴴ C̄.
// G comes from the same Schur forms with their roles exchanged, so no gradient passes through one.
#pragma once

#include "../sylvester.hpp"
#include "../matmul/adjoint.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<sylvester_op<T>, Space> {
    using matrices = term<T, Space, true>;
    static constexpr int c = 0, status = 1, left = 2, right = 6;

    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto factors = [&](int first) {
            return schur_factors{step.input(first), step.input(first + 1), step.input(first + 2),
                                 step.input(first + 3)};
        };
        const auto& op = b.template op<sylvester_op<T>>();
        const bool continuous = op.equation == lanes::sylvester_kind::continuous;
        const matrices x = b.output(), x_bar = b.cotangent();
        const matrices g(solve_by_schur<T, Space, true>(op.label, op.equation, factors(right), factors(left),
                                                        step.input(status), to_value<Space>(conj_transpose(x_bar))));
        const matrices c_bar = zero_guard(conj_transpose(g), x_bar);
        b.add(c, c_bar);
        if (b.wants(left)) {
            const matrices after = continuous ? x : matmul(x, b.input(right));
            b.add(left, zero_guard(product(c_bar, conj_transpose(after), {continuous}), x_bar));
        }
        if (b.wants(right)) {
            const matrices before = continuous ? x : matmul(b.input(left), x);
            b.add(right, zero_guard(product(conj_transpose(before), c_bar, {continuous}), x_bar));
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail

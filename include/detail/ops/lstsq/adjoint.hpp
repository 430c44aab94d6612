// The adjoint of least squares.
// For X = M⁺ B and E = B - M X, at constant rank (Golub and Pereyra, "The differentiation of pseudo-inverses and
// nonlinear least squares problems whose variables separate", 1973):
//
//     from X̄:   B̄ = M⁺ᴴ X̄,          M̄ = -B̄ Xᴴ + E (M⁺ B̄)ᴴ + M⁺ᴴ X ((I - M⁺ M) X̄)ᴴ
//     from Ē:   B̄ = (I - M M⁺) Ē,   M̄ = -B̄ Xᴴ - E (M⁺ Ē)ᴴ
//
// Every factor is again a solution or a residual of M or Mᴴ, so one factorisation serves all orders.
#pragma once

#include "../../autodiff/equivalent.hpp"
#include "../matmul/adjoint.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The residual B - A X when `system` is a truncated A, which lacks the `tail` of the discarded singular values. The
/// result has the numbers of `misfit`, but is differentiated as the residual of `system` minus the tail times X.
template <class T, class Space>
[[nodiscard]] value with_tail(const factored_system<T, Space>& system, const value& misfit, const value& b,
                              const value& tail, const value& x) {
    using matrix = lazy<T, dynamic, dynamic, Space>;
    const matrix dropped = matmul(matrix(tail), matrix(x));
    const matrix residual(system.template with_rule<true>(to_value<Space>(matrix(misfit) + dropped), b, true));
    return to_value<Space>(differentiated_as<T, Space>(misfit, to_value<Space>(residual - dropped)));
}

template <class T, class Space>
struct rule<lstsq_op<T>, Space> {
    static void apply(backward_step& step);
};

template <class T, class Space>
void rule<lstsq_op<T>, Space>::apply(backward_step& step) {
    using matrix = lazy<T, dynamic, dynamic, Space>;
    using slot = typename lstsq_op<T>::slot;
    using system = factored_system<T, Space>;
    const auto solve = [](const system& m, const matrix& b) {
        return matrix(m.template solve<true>(value_as<T, Space>(b)));
    };
    const auto residual = [](const system& m, const matrix& b) { return matrix(m.residual(value_as<T, Space>(b))); };

    const backward<T, Space> b(step);
    const auto& op = b.template op<lstsq_op<T>>();
    const system m{step.input(slot::a), step.input(slot::q), step.input(slot::s), op.is_conj_transposed},
        mh = m.conjugate_transposed();
    const matrix right = b.input(slot::b), bar = b.cotangent(slot::x);
    const matrix b_bar = op.residual ? residual(m, bar) : solve(mh, bar);
    b.add(slot::b, zero_guard(b_bar, bar));
    if (!b.wants(slot::a)) return;

    const matrix x = op.residual ? solve(m, right) : matrix(b.output(slot::x));
    // M̄ is a sum of products. Their factors are concatenated, so that one product computes the sum.
    pooled_vector<matrix> left{-b_bar}, other{x};
    if (op.residual) {
        left.push_back(-matrix(b.output(slot::x)));
        other.push_back(solve(m, bar));
    } else {
        // M⁺ B̄ is of size 1 / ‖M‖², which could overflow or underflow. So B̄ is divided by s, and E multiplied by it.
        const auto s = untracked<T, Space>(make_constant(m.s));
        const matrix inverse_s = matrix(to_value<Space>(1 / s));
        left.insert(left.end(), {residual(m, right) * matrix(s), solve(mh, x)});
        other.insert(other.end(), {solve(m, b_bar * inverse_s), residual(mh, bar)});
    }
    const matrix m_bar = matmul(matrix(concat(left, -1)), conj_transpose(matrix(concat(other, -1))));
    b.add(slot::a, zero_guard(op.is_conj_transposed ? matrix(conj_transpose(m_bar)) : m_bar, bar));
}

}  // namespace ream::inline REAM_TARGET::detail

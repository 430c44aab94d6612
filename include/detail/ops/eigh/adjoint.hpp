// Ā = V (diag(w̄) + F ∘ skew(Vᴴ V̄)) Vᴴ, with F[i, j] = 1 / (w[j] - w[i]) off the diagonal (Giles, "An extended
// collection of matrix derivative results", 2008). Ā is Hermitian: it is the gradient along Hermitian changes of A.
#pragma once

#include <limits>

#include "../matmul/adjoint.hpp"
#include "../scatter/op.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The terms of the rule, for one `eigh_op` node.
template <class T, class Space>
class eigh_adjoint {
    using R = real_t<T>;
    using reals = term<R, Space, true>;
    using matrices = term<T, Space, true>;
    using mask = term<bool, Space, true>;

public:
    explicit eigh_adjoint(const value& eigenvalues) : w_(eigenvalues), v_(eigenvalues.sibling(eigh_op<T>::vectors)) {}

    /// Adds Ā in the step of an `eigh_op` or a `masked_eigh_op`.
    template <class Op>
    void add_to(const backward<T, Space>& b, on_tie tie) const {
        if (v_.shape().size() == 0) return;
        if (!b.has_cotangent(Op::vectors)) return b.add(Op::a, of_values(b.template cotangent<R>(Op::values)));
        const matrices v_bar = b.cotangent(Op::vectors);
        const matrices x = rotations(v_bar, tie);
        if (!b.has_cotangent(Op::values)) return b.add(Op::a, zero_guard(from_eigenbasis(matmul(v_, x)), v_bar));
        const matrices w_bar(value_as<T, Space>(b.template cotangent<R>(Op::values)));
        b.add(Op::a, zero_guard(from_eigenbasis(matmul(v_, x) + v_ * transpose(w_bar)), v_bar, w_bar));
    }

    /// V diag(w̄) Vᴴ. It divides by no gap, and at a tie is a subgradient.
    [[nodiscard]] matrices of_values(const reals& w_bar) const {
        const matrices g(value_as<T, Space>(w_bar));
        return zero_guard(from_eigenbasis(v_ * transpose(g)), g);
    }

private:
    /// V X Vᴴ from V X, Hermitian to the bit.
    template <class X>
    [[nodiscard]] matrices from_eigenbasis(const X& vx) const {
        return matrices(to_value<Space>(hermitian_part(matmul(vx, conj_transpose(v_)))));
    }

    /// Keeping the anchor v[k] real turns v by the angle -Im dv[k] / v[k], which takes i Im(vᴴ v̄) / v[k] from v̄[k].
    [[nodiscard]] matrices with_phases_fixed(const matrices& v_bar) const {
        if constexpr (is_complex<T>) {
            const mask anchors(to_value<Space>(v_).sibling(eigh_op<T>::anchors));
            const auto overlap = sum(conj(v_) * v_bar, -2);
            const matrices turn(to_value<Space>(0.5 * (overlap - conj(overlap)) / sum(where(anchors, v_, 0), -2)));
            return matrices(to_value<Space>(v_bar - where(anchors, turn, 0)));
        } else {
            return v_bar;
        }
    }

    /// F ∘ skew(Vᴴ V̄).
    [[nodiscard]] matrices rotations(const matrices& v_bar, on_tie tie) const {
        using limits = std::numeric_limits<R>;
        const std::int64_t n = rows(v_.shape());
        const auto diagonal = eye<bool>(n);
        // Halved, since a difference of eigenvalues may overflow.
        const reals gap(to_value<Space>(0.5 * transpose(w_) - 0.5 * w_));
        const auto tolerance = R(4) * static_cast<R>(n) * limits::epsilon() * max(abs(stop_gradient(w_)));
        const mask tied(to_value<Space>(abs(stop_gradient(gap)) <= tolerance && !diagonal));
        // Zero divided by NaN is zero here, but a derivative with respect to that zero is not given a number.
        const R at_tie = tie == on_tie::mask ? limits::infinity() : limits::quiet_NaN();
        const reals divisor(to_value<Space>(where(diagonal, limits::infinity(), where(tied, at_tie, gap))));
        // The guard keeps that NaN out of V̄ at the next order, if the matrix is dropped.
        const auto m = zero_guard(matmul(conj_transpose(v_), with_phases_fixed(v_bar)), v_bar);
        matrices x(to_value<Space>(divided(0.25 * (m - conj_transpose(m)), divisor)));
        if (tie == on_tie::mask) return x;
        const failure_label label{
            to_value<Space>(w_).producer().template parameters<failure_label>().caller,
            "has equal eigenvalues, whose vectors have no derivative; use funmh for a function of the "
            "matrix, or on_tie::mask for a loss on subspaces"};
        return fail_where(max(tied && max(v_bar != 0, -2)), label, x);
    }

    reals w_;
    matrices v_;
};

template <class T, class Space>
struct rule<eigh_op<T>, Space> {
    static void apply(backward_step& step) {
        const value w(step.n, step.n.output_at(eigh_op<T>::values));
        eigh_adjoint<T, Space>(w).template add_to<eigh_op<T>>(backward<T, Space>(step), on_tie::fail);
    }
};

// The mask is exact to first order only. So the rule reads the unmasked node, and the next order fails at a tie.
template <class T, class Space>
struct rule<masked_eigh_op<T>, Space> {
    static void apply(backward_step& step) {
        const value& unmasked = step.n.inputs()[step.n.output_at(masked_eigh_op<T>::values)];
        eigh_adjoint<T, Space>(unmasked).template add_to<masked_eigh_op<T>>(backward<T, Space>(step), on_tie::mask);
    }
};

// Only a gradient pays for the vectors.
template <class T, class Space>
struct rule<eigvalsh_op<T>, Space> {
    static void apply(backward_step& step) {
        using op = eigvalsh_op<T>;
        const backward<T, Space> b(step);
        const eigh_adjoint<T, Space> adjoint(make_eigh_node<T, Space, true>("eigvalsh", step.input(op::a)));
        b.add(op::a, adjoint.of_values(b.template cotangent<real_t<T>>(op::values)));
    }
};

}  // namespace ream::inline REAM_TARGET::detail

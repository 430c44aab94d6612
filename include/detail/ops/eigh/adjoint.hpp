// The adjoint of the Hermitian eigendecomposition:
// Ā = V (diag(w̄) + F ∘ skew(Vᴴ V̄)) Vᴴ, with F[i, j] = 1 / (w[j] - w[i]) off the diagonal (Giles, "An extended
// collection of matrix derivative results", 2008). Ā is Hermitian: it is the gradient along Hermitian changes of A.
// For higher derivatives the two terms are written separately, in forms that do not differentiate the vectors which the
// loss does not use.
#pragma once

#include <limits>

#include "../../autodiff/equivalent.hpp"
#include "../spectrum/adjoint.hpp"
#include "../spectrum/resolvent_adjoint.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Builds the terms of Ā for one `eigh_op` node.
template <class T, class Space>
class eigh_adjoint {
    using R = real_t<T>;
    using reals = term<R, Space, false>;
    using fixed = term<T, Space, false>;
    using matrices = lazy<T, dynamic, dynamic, Space>;
    using mask = term<bool, Space, false>;

public:
    explicit eigh_adjoint(const value& eigenvalues)
        : a_(eigenvalues.producer().inputs()[0]), w_(eigenvalues), v_(eigenvalues.sibling(eigh_op<T>::vectors)) {}

    /// Adds Ā to the cotangent of A. `step` belongs to a node of Op, which is `eigh_op` or `masked_eigh_op`.
    template <class Op>
    void add_to(backward_step& step, on_tie tie) const {
        const backward<T, Space> b(step);
        if (v_.shape().size() == 0) return;
        const auto by_values = [&] {
            return of_values(step.sweep, w_, to_value<Space>(b.template cotangent<R>(Op::values)));
        };
        if (!b.has_cotangent(Op::vectors)) return b.add(Op::a, by_values());

        const matrices v_bar = b.cotangent(Op::vectors);
        const resolvent<T, Space> r = resolvent_for(tie);
        const matrices turned = with_phases_fixed(v_bar, r, tie);
        const fixed m = matmul(conj_transpose(fixed(v_)), fixed(value_as<T, Space>(turned)));
        const value x = to_value<Space>(divided(0.25 * (m - conj_transpose(m)), reals(r.half_gaps)));
        const fixed vx = matmul(fixed(v_), fixed(checked(x, v_bar, r, tie)));
        const matrices form =
            zero_guard(matrices(checked(value_as<T, Space>(r.gradient(turned)), v_bar, r, tie)), v_bar);
        if (!b.has_cotangent(Op::values)) {
            return b.add(Op::a, differentiated_as<T, Space>(to_value<Space>(zero_guard(from_eigenbasis(vx), v_bar)),
                                                            value_as<T, Space>(form)));
        }
        const fixed w_bar(value_as<T, Space>(reals(to_value<Space>(b.template cotangent<R>(Op::values)))));
        const auto both = zero_guard(from_eigenbasis(vx + fixed(v_) * transpose(w_bar)), v_bar, w_bar);
        b.add(Op::a, differentiated_as<T, Space>(to_value<Space>(both), value_as<T, Space>(form + by_values())));
    }

    /// The term V diag(w̄) Vᴴ. It divides by no gap between eigenvalues, and at a tie it is a subgradient.
    [[nodiscard]] matrices of_values(sweep_state& sweep, const value& w, const value& w_bar) const {
        return matrices(spectrum_steps<T, Space>{caller(), false, a_, w, v_, v_}.gradient(sweep, w_bar));
    }

private:
    [[nodiscard]] const char* caller() const noexcept {
        return w_.producer().template parameters<failure_label>().caller;
    }

    /// V X Vᴴ from V X, made exactly Hermitian.
    template <class X>
    [[nodiscard]] fixed from_eigenbasis(const X& vx) const {
        const fixed x = matmul(vx, conj_transpose(fixed(v_)));
        return fixed(to_value<Space>(0.5 * (x + conj_transpose(x))));
    }

    /// Corrects V̄ for the phase convention, which keeps one entry v[k] of each vector real: its anchor. That turns v
    /// by the angle -Im dv[k] / v[k], so i Im(vᴴ v̄) / v[k] is subtracted from v̄[k].
    [[nodiscard]] matrices with_phases_fixed(const matrices& v_bar, const resolvent<T, Space>& r, on_tie tie) const {
        if constexpr (is_complex<T>) {
            const mask anchors(v_.sibling(eigh_op<T>::anchors));
            const matrices v(v_), overlap = sum(conj(v) * v_bar, -2);
            const matrices used = tie == on_tie::mask ? overlap : r.without_tied(overlap);
            const matrices turn = divided(0.5 * (used - conj(used)), sum(where(anchors, v, 0), -2));
            return v_bar - where(anchors, turn, 0);
        } else {
            return v_bar;
        }
    }

    /// Finds the gaps between the eigenvalues, and marks the ties.
    [[nodiscard]] resolvent<T, Space> resolvent_for(on_tie tie) const {
        using limits = std::numeric_limits<R>;
        const std::int64_t n = rows(v_.shape());
        const auto diagonal = eye<bool>(n);
        const reals w(make_constant(w_));
        // Halved, since a difference of eigenvalues may overflow.
        const reals gap(to_value<Space>(0.5 * transpose(w) - 0.5 * w));
        const auto tolerance = R(4) * static_cast<R>(n) * limits::epsilon() * max(abs(w));
        const mask tied(to_value<Space>(abs(gap) <= tolerance && !diagonal));
        // An infinite gap drops its term. A NaN gap gives zero for a zero cotangent, as `divided` does, but keeps a
        // higher derivative with respect to that cotangent from getting a finite value.
        const R at_tie = tie == on_tie::mask ? limits::infinity() : limits::quiet_NaN();
        return {a_, v_, to_value<Space>(where(diagonal, limits::infinity(), where(tied, at_tie, gap))),
                to_value<Space>(any(tied, -2))};
    }

    /// Returns x, but fails each matrix in which a tied vector has a cotangent, unless ties are masked.
    [[nodiscard]] value checked(const value& x, const matrices& v_bar, const resolvent<T, Space>& r, on_tie tie) const {
        if (tie == on_tie::mask) return x;
        const failure_label label{
            caller(),
            "has equal eigenvalues, whose vectors have no derivative; use funmh for a function of the "
            "matrix, or on_tie::mask for a loss on subspaces"};
        return to_value<Space>(fail_where(any(mask(r.tied) && v_bar != 0), label, matrices(x)));
    }

    value a_, w_, v_;
};

template <class T, class Space>
struct rule<eigh_op<T>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        const value w(step.n, step.n.output_at(eigh_op<T>::values));
        eigh_adjoint<T, Space>(w).template add_to<eigh_op<T>>(step, on_tie::fail);
    }
};

// Masking ties is exact for first derivatives only. So this adjoint is built on the unmasked `eigh_op` node, and a
// second derivative fails at a tie.
template <class T, class Space>
struct rule<masked_eigh_op<T>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        const value& unmasked = step.n.inputs()[step.n.output_at(masked_eigh_op<T>::values)];
        eigh_adjoint<T, Space>(unmasked).template add_to<masked_eigh_op<T>>(step, on_tie::mask);
    }
};

// `eigvalsh` computes no vectors, so its adjoint adds a full `eigh` node to get them.
template <class T, class Space>
struct rule<eigvalsh_op<T>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        using op = eigvalsh_op<T>;
        const backward<T, Space> b(step);
        const value w(step.n, step.n.output_at(op::values));
        if (w.shape().size() == 0) return;
        const eigh_adjoint<T, Space> adjoint(make_eigh_node<T, Space, true>("eigvalsh", step.input(op::a)));
        b.add(op::a, adjoint.of_values(step.sweep, w, step.cotangents[w.output()]));
    }
};

}  // namespace ream::inline REAM_TARGET::detail

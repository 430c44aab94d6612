// The derivatives of eigenvectors, through the reduced resolvent Rₖ = (w[k] I - A)⁺ of a Hermitian A. Column k of the
// result Y is Rₖ bₖ. With P = vₖ vₖᴴ,
// dR = R (dA - dw) R - R² dA P - P dA R² (Kato, "Perturbation Theory for Linear Operators", 1966, II.2).
// That formula needs no vector but vₖ. So the gradient of an untied vector has derivatives of every order, whichever
// other values tie.
#pragma once

#include "../matmul/adjoint.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// An alias of Y. Its arguments are the columns b, then the members of `resolvent`.
template <class T>
struct resolvent_op : composite_op<T> {
    static constexpr const char* name = "resolvent";
    enum slot : int { b, a, v, half_gaps, tied, y };
};

template <class T, class Space>
struct resolvent {
    using matrices = lazy<T, dynamic, dynamic, Space>;

    /// Entry [i, k] of `half_gaps` is (w[k] - w[i]) / 2. It is infinite for a term that is left out, and NaN at a pole.
    /// `tied` is a row that marks the columns with a pole. No gradient flows through `half_gaps` or `tied`.
    value a, v, half_gaps, tied;

    [[nodiscard]] matrices operator()(const matrices& b) const {
        using fixed = term<T, Space, false>;
        const value given = value_as<T, Space>(b);
        const fixed turned = matmul(conj_transpose(fixed(v)), fixed(given));
        const fixed y = matmul(fixed(v), divided(0.5 * turned, untracked<real_t<T>, Space>(half_gaps)));
        const matrices made(
            make_composite_node<Space, true>(resolvent_op<T>{}, {to_value<Space>(y)}, {given, a, v, half_gaps, tied}));
        return zero_guard(made, b);
    }

    /// The gradient of A, given the cotangent of V.
    [[nodiscard]] matrices gradient(const matrices& v_bar) const {
        return hermitian_part(matmul((*this)(v_bar), conj_transpose(matrices(v))));
    }

    [[nodiscard]] matrices without_tied(const matrices& x) const { return where(untracked<bool, Space>(tied), 0, x); }
};

template <class T, class Space>
struct rule<resolvent_op<T>, Space> {
    static void apply(backward_step& step);
};

// R is Hermitian, so b̄ = R ȳ. The tangent of a tied vector is NaN, which harms only a loss that uses that vector.
template <class T, class Space>
void rule<resolvent_op<T>, Space>::apply(backward_step& step) {
    using op = resolvent_op<T>;
    using matrices = lazy<T, dynamic, dynamic, Space>;
    const backward<T, Space> b(step);
    const resolvent<T, Space> r{step.input(op::a), step.input(op::v), step.input(op::half_gaps), step.input(op::tied)};
    const matrices z = b.cotangent(), given = b.input(op::b), b_bar = r(z);
    b.add(op::b, b_bar);
    if (!b.wants(op::a)) return;

    const auto overlaps = [](const matrices& x, const matrices& y) -> matrices {
        return sum(matrices(matrices(conj(x)) * y), -2);
    };
    const matrices v(r.v), q = r.without_tied(b_bar), y = r.without_tied(b.output());
    const matrices twice = r(matrices(q * overlaps(given, v)) + matrices(y * overlaps(z, v)));
    const matrices along = twice + matrices(v * matrices(real(overlaps(q, y))));
    const matrices a_bar = matmul(q, conj_transpose(y)) - matmul(along, conj_transpose(v));
    b.add(op::a, zero_guard(zero_guard(hermitian_part(a_bar), z), given));
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

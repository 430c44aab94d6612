// The adjoints of the guards in op.hpp. A guard is part of a gradient, so these run only when that gradient is
// differentiated in turn: for a second derivative, or in forward mode.
#pragma once

#include <cstdint>

#include "../../autodiff/rule.hpp"
#include "dropped_op.hpp"

namespace ream::inline REAM_TARGET::detail {

// For y = zero_guard(x, g₁, g₂, …), x̄ is normally ȳ, and the gₖ get zero. The exception is a "dropped" matrix: one
// whose gₖ are all zero, and whose x or ȳ is not finite. x is linear in the gₖ, so there it depends on nothing else,
// yet the adjoints behind x would spread 0 × NaN to its other operands. So a dropped matrix gives 0 to x, and NaN to
// the gₖ alone.
template <class T, class Space>
struct rule<zero_guard_op<T>, Space> {
    static void apply(backward_step& step);
};

template <class T, class Space>
struct rule<guard_adjoint_op<T>, Space> {
    static void apply(backward_step& step);
};

template <class T, class Space>
void rule<zero_guard_op<T>, Space>::apply(backward_step& step) {
    const backward<T, Space> b(step);
    if (step.sweep.goal == sweep_goal::transpose) return b.add(0, b.cotangent());
    const value& h = step.cotangents[0];
    pooled_vector<value> operands(step.n.inputs().begin(), step.n.inputs().end());
    operands.insert(operands.begin() + 1, h);
    const shape batch = with_matrix(h.shape(), 1, 1);
    const result_type flags[] = {result<T>(batch), result<T>(batch)};
    const value found = make_node<Space, false>(find_dropped_op<T>{}, operands, flags);

    pooled_vector<value> shares{to_value<Space>(scaled(untracked<T, Space>(found), untracked<T, Space>(h)))};
    for (std::int64_t k = 1; k < std::ssize(step.sums); ++k) {
        const shape& s = step.input(k).shape();
        shares.push_back(view_value<T, Space, false>(found.sibling(1), {{}, with_matrix(batch, rows(s), cols(s))}));
    }
    pooled_vector<result_type> types;
    for (const value& share : shares) types.push_back(share.type());
    shares.insert(shares.end(), operands.begin() + 1, operands.end());
    const guard_adjoint_op<T> op{{}, step.n.parameters<zero_guard_op<T>>().is_linear};
    const value made = make_node<Space, true>(op, shares, types);
    for (int k = 0; k < std::ssize(step.sums); ++k) b.add(k, term<T, Space, true>(made.sibling(k)));
}

// The outputs of `guard_adjoint_op` are linear in ȳ, its first argument. So in this next sweep the cotangent of the
// first output is a tangent of x, and that of each other output a tangent of one gₖ. The tangent of x goes to ȳ under a
// new zero guard, which clears it where the gₖ and their tangents are all zero.
template <class T, class Space>
void rule<guard_adjoint_op<T>, Space>::apply(backward_step& step) {
    if (!step.wants(0) || !step.cotangents[0]) return;
    pooled_vector<value> operands{step.cotangents[0]};
    for (std::int64_t k = 1; k < std::ssize(step.sums); ++k) {
        operands.push_back(step.input(k));
        if (step.cotangents[k]) operands.push_back(step.cotangents[k]);
    }
    const zero_guard_op<T> op{{}, step.n.parameters<guard_adjoint_op<T>>().is_linear};
    const value guarded = make_node<Space, true>(op, operands, {&step.input(0).type(), 1});
    step.sums[0]->add(cotangents_of<T, Space>::algebra, guarded);
}

// A matrix that has failed has no derivative either, so its cotangent fails with the same status. A cotangent that is
// all zero is spared, unless the failure `is_final`.
template <class T, class Space>
struct rule<fail_where_op<T>, Space> {
    static void apply(backward_step& step);
};

template <class T, class Space>
void rule<fail_where_op<T>, Space>::apply(backward_step& step) {
    const backward<T, Space> b(step);
    const auto& op = b.template op<fail_where_op<T>>();
    const value& failed = step.input(fail_where_op<T>::failed);
    const auto marked = op.is_final ? untracked<bool, Space>(failed) : unless_zero(b.cotangent(), failed);
    b.add(fail_where_op<T>::x, fail_where(marked, op, b.cotangent(), op.code, op.is_final));
}

}  // namespace ream::inline REAM_TARGET::detail

// The gradient of `take` adds a part into zeros of the whole array's size, which a loop cannot afford at every step. So
// the backward loop stacks the parts and their indices, and they are all added in one go after the loop.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../../autodiff/cotangent_sum.hpp"
#include "taken_op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// One term of a gradient, as the adjoint of `take` builds it: a part that is added into zeros at some indices. In
/// single precision that adjoint converts the part to double first, and converts the sum back.
class added_part {
public:
    explicit added_part(const value& term) : term_(term), is_widened_(converts(term)) {}

    [[nodiscard]] bool is_sparse() const {
        const node& n = addition();
        if (n.kind() != node_kind::indexed || gathers(n) || (is_widened_ && !converts(n.inputs()[0]))) return false;
        return part().type().element == term_.type().element && part().shape().rank() < max_rank &&
               is_sparse_part(part().shape(), term_.shape());
    }

    [[nodiscard]] const value& part() const { return is_widened_ ? input_of(addition().inputs()[0]) : input_of(term_); }
    [[nodiscard]] const value& indices() const { return addition().inputs()[1]; }

    /// The sum of the terms of all steps. `all_indices` is flat, and `parts` has the steps along its first axis.
    [[nodiscard, gnu::noinline]] value over_steps(const cotangent_algebra& algebra, const value& parts,
                                                  const value& all_indices) const {
        const shape& one = part().shape();
        const int axis = indexed_axis(addition());
        view_recipe beside{{}, with_extent(insert_axes(one, axis + 1, 1).shape, axis + 1, parts.shape()[0])};
        for (int k = axis + 1; k < one.rank(); ++k) beside.map.driver[k] = k + 1;
        beside.map.driver[one.rank()] = axis + 1;
        value x = algebra.reshape(algebra.view(parts, beside), with_extent(one, axis, all_indices.shape().size()));
        if (is_widened_) {
            const value& widened = addition().inputs()[0];
            const result_type wide{x.shape(), widened.type().element};
            x = widened.producer().with_inputs({&x, 1}, {&wide, 1});
        }
        const value inputs[] = {x, all_indices};
        const value sum = addition().with_inputs(inputs);
        return is_widened_ ? term_.producer().with_inputs({&sum, 1}) : sum;
    }

private:
    [[nodiscard]] static const value& input_of(const value& x) noexcept { return x.producer().inputs()[0]; }
    [[nodiscard]] static bool converts(const value& x) noexcept {
        return x.producer().op().role == node_role::conversion && input_of(x).shape() == x.shape();
    }
    [[nodiscard]] const node& addition() const noexcept { return (is_widened_ ? input_of(term_) : term_).producer(); }

    value term_;
    bool is_widened_;
};

/// Removes the sparse terms from `gradient`, and returns them. `gradient` is left empty if it has no other terms.
[[nodiscard, gnu::noinline]] inline pooled_vector<added_part> split_off_sparse_terms(value& gradient,
                                                                                     const cotangent_algebra& algebra) {
    // Give up beyond this, since a sum that reuses its partial sums can have exponentially many terms.
    constexpr std::size_t most_terms = 4096;
    pooled_vector<added_part> sparse;
    pooled_vector<value> pending{gradient}, dense;
    while (!pending.empty()) {
        if (sparse.size() + dense.size() > most_terms) return {};
        const value term = pending.back();
        pending.pop_back();
        const auto inputs = term.producer().inputs();
        if (term.producer().op().role == node_role::addition && inputs[0].shape() == term.shape() &&
            inputs[1].shape() == term.shape()) {
            pending.insert(pending.end(), {inputs[1], inputs[0]});
        } else if (const added_part added(term); added.is_sparse()) {
            sparse.push_back(added);
        } else {
            dense.push_back(term);
        }
    }
    if (sparse.empty()) return {};
    gradient = {};
    for (const value& term : dense) gradient = gradient ? algebra.add(gradient, term) : term;
    return sparse;
}

}  // namespace ream::inline REAM_TARGET::detail

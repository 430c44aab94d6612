// A value that is computed by one expression, but differentiated as if it were another, equal expression.
#pragma once

#include "rule.hpp"

namespace ream::inline REAM_TARGET::detail {

/// An alias of the computed value. Its cotangent goes to `form`, or in forward mode to `transposed_form`.
struct equivalent_op {
    enum slot : int { form, transposed_form, y };
    const cotangent_algebra* algebra;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const slot taken = step.sweep.goal == sweep_goal::transpose ? transposed_form : form;
        if (step.wants(taken)) step.sums[taken]->add(*step.n.parameters<equivalent_op>().algebra, step.cotangents[0]);
    }
};

inline constexpr operation equivalent_operation{.name = "equivalent", .kind = node_kind::alias};

/// Returns `computed`, but with the derivatives of `form`. Forward mode uses `transposed_form` instead, if there is
/// one. Of either form, only the parts that a derivative reads are evaluated.
[[nodiscard, gnu::noinline]] inline value make_equivalent(const cotangent_algebra* algebra, const value& computed,
                                                          const value& form, const value& transposed_form = {}) {
    const value inputs[] = {computed, form, transposed_form ? transposed_form : form};
    const equivalent_op op{algebra};
    return node::make(equivalent_operation, &equivalent_op::apply, inputs, {&computed.type(), 1}, &op, sizeof op);
}

template <class T, class Space>
[[nodiscard]] term<T, Space, true> differentiated_as(const value& computed, const value& form,
                                                     const value& transposed_form = {}) {
    return term<T, Space, true>(make_equivalent(&cotangents_of<T, Space>::algebra, computed, form, transposed_form));
}

}  // namespace ream::inline REAM_TARGET::detail

// A value that is computed one way, and differentiated as another expression for the same thing.
#pragma once

#include "rule.hpp"

namespace ream::inline REAM_TARGET::detail {

struct equivalent_op {
    enum slot : int { form, transposed_form, y };
    const cotangent_algebra* algebra;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const slot taken = step.sweep.goal == sweep_goal::transpose ? transposed_form : form;
        if (step.wants(taken)) step.sums[taken]->add(*step.n.parameters<equivalent_op>().algebra, step.cotangents[0]);
    }
};

inline constexpr operation equivalent_operation{.name = "equivalent", .kind = node_kind::alias};

/// Forward mode transposes a gradient, and may be given a form of its own. Neither form is evaluated whole.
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

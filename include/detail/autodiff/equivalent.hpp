// A value that is computed one way, and differentiated as another expression for the same thing.
#pragma once

#include "rule.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct equivalent_op : composite_op<T> {
    static constexpr const char* name = "equivalent";
    enum slot : int { form, transposed_form, y };
};

template <class T, class Space>
struct rule<equivalent_op<T>, Space> {
    static void apply(backward_step& step) {
        using op = equivalent_op<T>;
        const backward<T, Space> b(step);
        b.add(step.sweep.goal == sweep_goal::transpose ? op::transposed_form : op::form, b.cotangent());
    }
};

/// Forward mode transposes a gradient, and may be given a form of its own. Neither form is evaluated whole.
template <class T, class Space>
[[nodiscard]] term<T, Space, true> differentiated_as(const value& computed, const value& form,
                                                     const value& transposed_form = {}) {
    return term<T, Space, true>(make_composite_node<Space, true>(equivalent_op<T>{}, {computed},
                                                                 {form, transposed_form ? transposed_form : form}));
}

}  // namespace ream::inline REAM_TARGET::detail

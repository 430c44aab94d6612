// The adjoint of sorting: each cotangent goes back to the position that its entry came from. Tied entries share their
// cotangents evenly, as in `max`.
#pragma once

#include <cstddef>

#include "../../autodiff/pieces.hpp"
#include "../take_along/adjoint.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

// Averaging over ties is a symmetric linear map, so its adjoint is the same averaging.
template <class T, class Space>
struct rule<average_ties_op<T>, Space> {
    using op = average_ties_op<T>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        backward<T, Space>(step).add(op::x, averaged_over_ties<T, Space>(step.cotangents[0], step.input(op::sorted)));
    }
};

template <class T, class Space>
struct rule<sort_op<T>, Space> {
    using op = sort_op<T>;
    static constexpr failure_label label{.caller = "sort", .silent = true};

    [[gnu::noinline]] static void apply(backward_step& step) {
        const value& y_bar = step.cotangents[0];
        if (!y_bar || y_bar.shape().size() == 0) return;
        note_kink(step, &resolve);
        const value shared = to_value<Space>(averaged_over_ties<T, Space>(y_bar, make_constant(value(step.n, 0))));
        const value positions(step.n, step.n.output_at(op::positions));
        backward<T, Space>(step).add(op::x,
                                     along_rows<T, Space, true, true>(label, shared, positions, cols(y_bar.shape())));
    }

    /// Chooses the piece on each side of a kink (autodiff/kinks.hpp): tied entries take the order that they have at the
    /// side's nearby point.
    static void resolve(const node& n, std::span<const sided_value> inputs, sided_value& y) {
        for (std::size_t side = 0; side < sided_value::sides; ++side) {
            value x = inputs[0].as[side], near = inputs[0].near(side);
            // The second sort is stable, so its ties keep the order of the first.
            for (const value* key : {&near, &x}) {
                const value order = sort_of_rows<T, Space, false>(make_constant(*key), n.parameters<op>().descending)
                                        .sibling(op::positions);
                for (value* v : {&x, &near})
                    *v = to_value<Space>(along_rows<T, Space, true, false>(label, *v, order, cols(order.shape())));
            }
            y.as[side] = make_equivalent(&cotangents_of<T, Space>::algebra, y.as[side], x);
            y.near(side) = near;
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail

// Adjoints of the reductions.
#pragma once

#include <cstddef>

#include "../../autodiff/pieces.hpp"
#include "../../expr/stepwise.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Chooses the piece of a maximum or minimum on each side of a kink (autodiff/kinks.hpp). Among tied entries, a side
/// takes the one that is extreme at its nearby point. Entries that tie there too get equal shares.
template <class Function, class T, class Space>
void resolve_extreme(const node& n, std::span<const sided_value> inputs, sided_value& y) {
    const axis_set axes = n.parameters<reduce_op<Function, T>>().axes;
    const auto held = [](const auto& x) { return untracked<T, Space>(stepwise<Space>(x)); };
    for (std::size_t side = 0; side < sided_value::sides; ++side) {
        const auto x = untracked<T, Space>(inputs[0].as[side]), near = untracked<T, Space>(inputs[0].near(side));
        const auto tied = untracked<bool, Space>(stepwise<Space>(x == untracked<T, Space>(y.as[side]) || isnan(x)));
        const auto rank = held(where(tied && !isnan(near), near, identity_of<Function, T>()));
        const auto chosen = held(where(tied && rank == reduce<Function, T>(rank, axes), T(1), T(0)));
        const value shares = make_constant(stepwise<Space>(chosen / reduce<lanes::add_fn, T>(chosen, axes)));
        const auto piece_of = [&](const value& all) {
            const auto terms = where(chosen != T(0), term<T, Space, true>(all), T(0)) * untracked<T, Space>(shares);
            return reduce_value<lanes::add_fn, T, Space, true>(stepwise<Space>(terms), axes);
        };
        y.as[side] = make_equivalent(&cotangents_of<T, Space>::algebra, y.as[side], piece_of(inputs[0].as[side]));
        y.near(side) = piece_of(inputs[0].near(side));
    }
}

template <class Function, class T, class Space>
struct rule<reduce_op<Function, T>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto x = b.input(0);
        if constexpr (reduce_op<Function, T>::is_sum) {
            b.add(0, broadcast_to(b.cotangent(), x.shape()));
        } else {
            note_kink(step, &resolve_extreme<Function, T, Space>);
            // The entries that tie for the extreme share its cotangent evenly.
            const auto chosen = stop_gradient(where(x == b.output() || isnan(x), T(1), T(0)));
            const auto ties = reduce<lanes::add_fn, T>(chosen, b.template op<reduce_op<Function, T>>().axes);
            b.add(0, where(chosen != 0, b.cotangent() / ties, 0));
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail

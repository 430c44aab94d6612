// Notes on the argument of a norm how it comes to zero on one side of the point, for the norm's adjoint to read.
// The note has two uses. A piece (autodiff/kinks.hpp) holds only on its own side, so at zero the norm must have the
// slope of that side. And in the body of a loop, no sweep can see that the argument only touches zero, as x xᵀ does,
// which hides a curvature.
#pragma once

#include <array>
#include <cstddef>

#include "../../autodiff/pieces.hpp"
#include "../../expr/stepwise.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// An alias of x. `direction` is x / ‖x‖ at the nearby point, and `touches` marks where x comes to zero and turns back.
template <class T>
struct approach_op : composite_op<T> {
    static constexpr const char* name = "approach";
    static constexpr node_role role = node_role::approach;
    enum slot : int { x, direction, touches, y };
};

template <class T, class Space>
struct rule<approach_op<T>, Space> : identity_rule<T, Space> {};

/// x on each side, wrapped in an `approach_op`. `norms` holds the norms of x.
template <class T, class Space>
[[nodiscard]] std::array<value, sided_value::sides> with_approach(const sided_value& x, const sided_value& norms) {
    using R = real_t<T>;
    const auto size_of = [&](const auto& v) {
        const value moduli = stepwise<Space>(abs(v));
        const axis_set axes = ~long_axes(norms.as[0].shape());
        return untracked<R, Space>(reduce_value<lanes::add_fn, R, Space, false>(moduli, axes));
    };
    const auto ahead = untracked<T, Space>(x.near(0)), behind = untracked<T, Space>(x.near(1));
    // If x crosses zero, its two nearby values are about opposite. If it only touches zero, they are about equal.
    const auto odd = size_of(ahead - behind);
    const value touches = stepwise<Space>(size_of(ahead + behind) > odd + odd);
    std::array<value, sided_value::sides> noted;
    for (std::size_t side = 0; side < sided_value::sides; ++side) {
        const auto unit = untracked<T, Space>(
            stepwise<Space>(divided(untracked<T, Space>(x.near(side)), untracked<R, Space>(norms.near(side)))));
        const value direction = norms.has_one_piece ? make_zeros(x.as[side].type())
                                                    : make_constant(stepwise<Space>(where(isfinite(unit), unit, T(0))));
        noted[side] =
            make_composite_node<Space, true>(approach_op<T>{}, {x.as[side]}, {x.as[side], direction, touches});
    }
    return noted;
}

/// The direction or the `touches` mask that was noted on x. Empty if x has no note.
template <class T>
[[nodiscard]] value noted_on(const value& x, typename approach_op<T>::slot what) {
    const node& n = x.producer();
    return n.op().role == node_role::approach ? differentiated_inputs(n)[what] : value();
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

// How the argument of a norm comes to zero on one side of the point, which is noted on it for the rule to read. A piece
// holds only on its own side, so the norm must have the slope of that side. And in the body of a loop no sweep can see
// that the argument only touches zero, as x xᵀ does, and so hides a curvature.
#pragma once

#include <array>
#include <cstddef>

#include "../../autodiff/pieces.hpp"
#include "../../expr/stepwise.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

template <class T>
struct approach_op : composite_op<T> {
    static constexpr const char* name = "approach";
    static constexpr node_role role = node_role::approach;
    enum slot : int { x, direction, touches, y };
};

template <class T, class Space>
struct rule<approach_op<T>, Space> : identity_rule<T, Space> {};

/// x on each side, given its norms.
template <class T, class Space>
[[nodiscard]] std::array<value, sided_value::sides> with_approach(const sided_value& x, const sided_value& norms) {
    using R = real_t<T>;
    const auto size_of = [&](const auto& v) {
        const value moduli = stepwise<Space>(abs(v));
        const axis_set axes = ~long_axes(norms.as[0].shape());
        return untracked<R, Space>(reduce_value<lanes::add_fn, R, Space, false>(moduli, axes));
    };
    const auto ahead = untracked<T, Space>(x.near(0)), behind = untracked<T, Space>(x.near(1));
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

/// Empty if nothing was noted on x.
template <class T>
[[nodiscard]] value noted_on(const value& x, typename approach_op<T>::slot what) {
    const node& n = x.producer();
    return n.op().role == node_role::approach ? differentiated_inputs(n)[what] : value();
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

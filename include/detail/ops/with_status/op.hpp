// Attaches one status to a result that several operations computed, so that `status` can read it.
#pragma once

#include <cstdint>

#include "../../expr/fuse.hpp"
#include "../matrix_op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct with_status_op : composite_op<T, true> {
    static constexpr const char* name = "with_status";
    enum slot : int { x, y };
};

/// x, as the output of a node whose status is `code`.
template <class T, class Space, bool Tracked>
[[nodiscard]] value with_status(const value& x, const value& code) {
    return make_composite_node<Space, Tracked>(with_status_op<T>{}, {x, code}, {x});
}
template <class X>
[[nodiscard]] value with_status(const X& x, const value& code) {
    using T = typename X::value_type;
    return with_status<T, space_of<X>, X::tracked>(value_as<T, space_of<X>>(x), code);
}

/// The status of the first of these results that failed, or else 0.
template <class Space, class First, class... Later>
[[nodiscard]] value first_failure(const First& first, const Later&... later) {
    value own = status_value(to_value<Space>(first));
    if constexpr (sizeof...(Later) == 0) {
        return own;
    } else {
        return to_value<Space>(fuse<lanes::first_failure_fn>(
            untracked<std::int32_t, Space>(own), untracked<std::int32_t, Space>(first_failure<Space>(later...))));
    }
}

}  // namespace ream::inline REAM_TARGET::detail

// Lets `status` read the result of several operations.
#pragma once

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

}  // namespace ream::inline REAM_TARGET::detail

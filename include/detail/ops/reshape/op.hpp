// Builds a reshape node. The back ends copy elements without knowing their type, so only the adjoint depends on it.
#pragma once

#include "../../graph/reshape.hpp"
#include "../view/op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Only a tag, which selects the adjoint for elements of type T.
template <class T>
struct reshape_of;

template <class T, class Space, bool Tracked>
[[nodiscard]] value reshape_value(const value& x, const shape& s) {
    constexpr bool has_rule = Tracked && is_inexact<T>;
    return make_reshape(operation_of<reshape_op, Space>, x, s, rule_of<view_op<T>, Space, has_rule>(),
                        rule_of<reshape_of<T>, Space, has_rule>());
}

}  // namespace ream::inline REAM_TARGET::detail

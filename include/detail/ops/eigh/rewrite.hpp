// Lets `eigvalsh` take its result from an `eigh` of the same matrix, if the graph has one, as it does for a gradient.
#pragma once

#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rewrites_of<eigvalsh_op<T>, Space> {
    static bool is_served_by(const node& /*n*/, const node& other) { return other.as<eigh_op<T>>() != nullptr; }

    static replacement finish_from(const node& n, std::span<const value> /*inputs*/, const value& other) {
        return only_result(n, eigvalsh_op<T>::values, other.sibling(eigh_op<T>::values), status_value(other));
    }
};

}  // namespace ream::inline REAM_TARGET::detail

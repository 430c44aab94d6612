// Takes singular values from a full SVD of the same matrix if the graph has one, as the graph of a gradient does.
#pragma once

#include "values_op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rewrites_of<svdvals_op<T>, Space> {
    static bool is_served_by(const node& /*n*/, const node& other) { return other.as<svd_op<T>>() != nullptr; }

    static replacement finish_from(const node& n, std::span<const value> /*inputs*/, const value& other) {
        return only_result(n, svdvals_op<T>::s, other.sibling(svd_op<T>::s), status_value(other));
    }
};

}  // namespace ream::inline REAM_TARGET::detail

// Lets `eigvals` take its result from an `eig` of the same matrix, if the graph has one, as it does for a gradient.
#pragma once

#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rewrites_of<eig_op<T>, Space> {
    using op = eig_op<T>;

    static bool is_served_by(const node& n, const node& other) {
        const op* server = other.as<op>();
        return n.parameters<op>().values_only && server != nullptr && !server->values_only;
    }

    static replacement finish_from(const node& n, std::span<const value> /*inputs*/, const value& other) {
        return only_result(n, op::values, other.sibling(op::values), status_value(other));
    }
};

}  // namespace ream::inline REAM_TARGET::detail

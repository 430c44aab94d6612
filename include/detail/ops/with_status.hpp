// Lets `status` read the result of several operations.
#pragma once

#include "matrix_op.hpp"

namespace ream::detail {

template <class T>
struct with_status_op : composite_op<T, true> {
    static constexpr const char* name = "with_status";
};

/// x, as the output of a node whose status is `code`.
template <class X>
[[nodiscard]] value with_status(const X& x, const value& code) {
    using T = typename X::value_type;
    using space = space_of<X>;
    const value v = value_as<T, space>(x);
    return make_composite_node<space, X::tracked>(with_status_op<T>{}, {v, code}, {v});
}

}  // namespace ream::detail

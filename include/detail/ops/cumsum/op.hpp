// The node of running sums down each column, or up it if `upwards`.
#pragma once

#include <tuple>

#include "../matrix_op.hpp"
#include "../reduce/op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct cumsum_op : matrix_op<T> {
    static constexpr const char* name = "cumsum";
    static constexpr bool traces = true;
    enum slot : int { x, y };
    bool upwards;

    [[nodiscard]] auto key() const noexcept { return std::tuple(upwards); }

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::cumsum(upwards ? m[x].rows_reversed() : m[x], upwards ? m[y].rows_reversed() : m[y]);
    }
};

template <class T, class X>
[[nodiscard]] auto cumsum_of_columns(const X& x, bool upwards) {
    using space = space_of<X>;
    return term<T, space, X::tracked>(make_matrix_node<space, X::tracked>(
        cumsum_op<T>{{}, upwards}, {value_as<T, space>(x)}, {result<T>(x.shape())}));
}

}  // namespace ream::inline REAM_TARGET::detail

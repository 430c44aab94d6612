// Running sums along an axis.
#pragma once

#include "kernel.hpp"
#include "../matrix_op.hpp"
#include "../reduce/op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

template <class T>
struct cumsum_op : matrix_op<T> {
    static constexpr const char* name = "cumsum";
    bool upwards;

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::cumsum(upwards ? m[0].rows_reversed() : m[0], upwards ? m[1].rows_reversed() : m[1]);
    }
};

template <class T, class X>
[[nodiscard]] auto cumsum_of_columns(const X& x, bool upwards) {
    using space = space_of<X>;
    return term<T, space, X::tracked>(make_matrix_node<space, X::tracked>(
        cumsum_op<T>{{}, upwards}, {value_as<T, space>(x)}, {result<T>(x.shape())}));
}

}  // namespace detail

template <matrix_expression X, std::integral Axis>
auto cumsum(const X& x, Axis user_axis) {
    using namespace detail;
    const shape s = x.shape();
    const int axis = internal_axis("cumsum", static_cast<std::int64_t>(user_axis), s);
    // The axis trades places with the rows, there and back.
    axis_map swap;
    std::swap(swap.driver[axis], swap.driver[row_axis]);
    const shape swapped = shape_from(std::max(s.rank(), 2), [&](int k) { return extent(s, swap.driver[k]); });
    return view_of<X::static_rows, X::static_cols>(
        cumsum_of_columns<total_t<typename X::value_type>>(view_of(x, {swap, swapped}), false), {swap, s});
}

}  // namespace ream::inline REAM_TARGET

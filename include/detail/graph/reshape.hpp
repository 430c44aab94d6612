// The same elements in row-major order, under another shape.
#pragma once

#include "../ops/view/op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

template <class T>
struct reshape_op {
    static constexpr const char* name = "reshape";
    static constexpr node_kind kind = node_kind::reshape;
};

/// Finds the view from one shape to another, if they differ only by axes of extent 1.
[[nodiscard]] inline bool find_unit_reshape(const shape& from, const shape& to, axis_map& map) noexcept {
    int next = 0;
    for (int axis = 0; axis < max_rank; ++axis) {
        map.driver[axis] = axis_map::fixed;
        if (extent(from, axis) == 1) continue;
        while (next < to.rank() && extent(to, next) == 1) ++next;
        if (extent(to, next) != extent(from, axis)) return false;
        map.driver[axis] = next++;
    }
    return (long_axes(to) >> next) == 0;
}

}  // namespace detail

template <matrix_expression X>
auto reshape(const X& x, const shape& extents) {
    using T = typename X::value_type;
    using space = detail::space_of<X>;
    using result = detail::term<T, space, X::tracked>;
    const detail::value input = detail::value_as<T, space>(x);
    if (input.shape().size() != extents.size()) {
        detail::fail("reshape", "shapes ", input.shape(), " and ", extents, " hold different numbers of elements");
    }
    detail::view_recipe recipe{{}, extents};
    if (detail::find_unit_reshape(input.shape(), extents, recipe.map)) {
        return result(detail::view_value<T, space, X::tracked>(input, recipe));
    }
    const detail::result_type type{extents, detail::element_of<T>};
    constexpr bool tracked = X::tracked && detail::is_inexact<T>;
    return result(detail::make_node<space, tracked>(detail::reshape_op<T>{}, {&input, 1}, {&type, 1}));
}

}  // namespace ream::inline REAM_TARGET

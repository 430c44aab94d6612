// The nodes of a reshape, which gives the same elements in row-major order under another shape.
#pragma once

#include "leaves.hpp"

namespace ream::inline REAM_TARGET::detail {

struct reshape_op {
    static constexpr const char* name = "reshape";
    static constexpr node_kind kind = node_kind::reshape;

    static bool same_options(const node& /*a*/, const node& /*b*/) noexcept { return true; }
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

/// Reshapes x by a view if one will do, and otherwise by a node of `copy`, the back end's `reshape_op`. `as_view` and
/// `as_copy` are the adjoints for the two cases.
[[nodiscard, gnu::noinline]] inline value make_reshape(const operation& copy, const value& x, const shape& s,
                                                       rule_function as_view = nullptr,
                                                       rule_function as_copy = nullptr) {
    if (axis_map map; find_unit_reshape(x.shape(), s, map)) return make_view(x, map, s, as_view);
    const result_type type{s, x.type().element};
    return node::make(copy, as_copy, {&x, 1}, {&type, 1}, nullptr, 0);
}

inline constexpr operation recast_operation{.name = "reshape", .kind = node_kind::recast};

/// A reshape that copies nothing. x must be row-major in memory.
[[nodiscard]] inline value make_recast(const value& x, const shape& s) {
    const result_type type{s, x.type().element};
    return node::make(recast_operation, nullptr, {&x, 1}, {&type, 1}, nullptr, 0);
}

}  // namespace ream::inline REAM_TARGET::detail

// Checks on shapes and axes for the tensor functions, such as products along axes and tensor systems.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "index_list.hpp"
#include "shape_checks.hpp"

namespace ream::inline REAM_TARGET::detail {

inline void require_columns(const char* function, const shape& a, const shape& b) {
    require_matrices(function, "a", a);
    require_matrices(function, "b", b);
    if (cols(a) != 1 || cols(b) != 1) fail(function, "a and b must be columns, but have shapes ", a, " and ", b);
    (void)common_batch(function, a, b, 1, 1);
}

/// The internal number of an axis that two operands both have. If their ranks differ, the axis must be counted from the
/// end, since counting from the first would name a different axis in each.
[[nodiscard]] inline int common_axis(const char* function, std::int64_t axis, const shape& a, const shape& b) {
    if (axis >= 0 && a.rank() != b.rank())
        fail(function, "shapes ", a, " and ", b, " differ in rank, so count axis ", axis, " from the end");
    return internal_axis(function, axis, a.rank() < b.rank() ? a : b);
}

/// The axes of a shape with some of them moved to the end, in the order listed.
struct axes_moved_last {
    std::vector<std::int64_t> order;
    shape kept, moved;

    axes_moved_last(const char* function, const shape& s, const index_list& last) {
        axis_set listed = 0;
        for (const auto axis : last) {
            const int k = internal_axis(function, axis, s);
            if (contains(listed, k)) fail(function, "axis ", axis, " is given twice, for shape ", s);
            listed |= only(k);
            moved.push_back(s[axis]);
        }
        for (int axis = 0; axis < s.rank(); ++axis) {
            if (contains(listed, s.rank() - 1 - axis)) continue;
            order.push_back(axis);
            kept.push_back(s[axis]);
        }
        order.insert(order.end(), last.begin(), last.end());
    }
};

[[nodiscard]] inline shape joined(shape first, const shape& second) {
    for (const auto length : second) first.push_back(length);
    return first;
}

/// The extents of the first `count` axes, and of the rest.
[[nodiscard]] inline std::pair<shape, shape> split_shape(const shape& s, std::int64_t count) {
    std::pair<shape, shape> parts;
    for (int axis = 0; axis < s.rank(); ++axis) (axis < count ? parts.first : parts.second).push_back(s[axis]);
    return parts;
}

}  // namespace ream::inline REAM_TARGET::detail

// Helpers for the axes of a shape. Inside the library, axes are counted from the last: 0 is the columns, 1 the rows,
// and 2 and up the batch. An axis that a shape lacks has extent 1, so broadcasting needs no alignment.
#pragma once

#include <cstdint>
#include <string_view>

#include "shape.hpp"

namespace ream::inline REAM_TARGET::detail {

inline constexpr int column_axis = 0;
inline constexpr int row_axis = 1;
inline constexpr int first_batch_axis = 2;

/// A set of axes: bit k is axis k.
using axis_set = unsigned;
/// The row axis and the column axis.
inline constexpr axis_set matrix_axes = 3;

[[nodiscard]] constexpr axis_set only(int axis) noexcept { return 1U << axis; }
[[nodiscard]] constexpr bool contains(axis_set axes, int axis) noexcept { return (axes & only(axis)) != 0; }

[[nodiscard]] inline std::int64_t extent(const shape& s, int axis) noexcept {
    return axis < s.rank() ? s.end()[-1 - axis] : 1;
}
[[nodiscard]] inline std::int64_t rows(const shape& s) noexcept { return extent(s, row_axis); }
[[nodiscard]] inline std::int64_t cols(const shape& s) noexcept { return extent(s, column_axis); }

/// The axes whose extent is not 1.
[[nodiscard]] inline axis_set long_axes(const shape& s) noexcept {
    axis_set axes = 0;
    for (int axis = 0; axis < s.rank(); ++axis) axes |= extent(s, axis) != 1 ? only(axis) : 0;
    return axes;
}

[[nodiscard]] inline axis_set differing_axes(const shape& a, const shape& b) noexcept {
    axis_set axes = 0;
    for (int axis = 0; axis < max_rank; ++axis) axes |= extent(a, axis) != extent(b, axis) ? only(axis) : 0;
    return axes;
}

[[nodiscard]] inline bool broadcasts_to(const shape& s, const shape& whole) noexcept {
    return s.rank() <= whole.rank() && (differing_axes(s, whole) & long_axes(s)) == 0;
}

[[nodiscard]] inline std::int64_t size_along(const shape& s, axis_set axes) noexcept {
    std::int64_t product = 1;
    for (int axis = 0; axis < s.rank(); ++axis) product *= contains(axes, axis) ? extent(s, axis) : 1;
    return product;
}

[[nodiscard]] inline std::int64_t batch_size(const shape& s) noexcept { return size_along(s, ~matrix_axes); }

/// The batch axis with the greatest extent, and the innermost of them if several tie.
[[nodiscard]] inline int longest_batch_axis(const shape& s) noexcept {
    int longest = first_batch_axis;
    for (int axis = longest; axis < s.rank(); ++axis) longest = extent(s, axis) > extent(s, longest) ? axis : longest;
    return longest;
}

/// The shape whose axis k has extent `extent_of(k)`.
template <class Function>
[[nodiscard]] shape shape_from(int rank, Function extent_of) {
    shape result;
    for (int axis = rank - 1; axis >= 0; --axis) result.push_back(extent_of(axis));
    return result;
}

[[nodiscard]] inline shape with_extent(const shape& s, int changed, std::int64_t length) {
    return shape_from(s.rank(), [&](int axis) { return axis == changed ? length : extent(s, axis); });
}

/// `s` with the given axes reduced to extent 1.
[[nodiscard]] inline shape collapsed(const shape& s, axis_set axes) {
    return shape_from(s.rank(), [&](int axis) { return contains(axes, axis) ? 1 : extent(s, axis); });
}

/// The batch of `s`, holding matrices of another size.
[[nodiscard]] inline shape with_matrix(const shape& s, std::int64_t row_count, std::int64_t col_count) {
    shape result;
    for (int i = 0; i < s.rank() - 2; ++i) result.push_back(s.begin()[i]);
    result.push_back(row_count);
    result.push_back(col_count);
    return result;
}

/// Turns a user's axis, counted from the first or negative from the end, into the internal count.
[[nodiscard]] inline int internal_axis(std::string_view function, std::int64_t axis, int rank, const shape& s) {
    if (axis < -rank || axis >= rank) fail(function, "axis ", axis, " is out of range for shape ", s);
    return static_cast<int>(axis < 0 ? -1 - axis : rank - 1 - axis);
}
[[nodiscard]] inline int internal_axis(std::string_view function, std::int64_t axis, const shape& s) {
    return internal_axis(function, axis, s.rank(), s);
}

}  // namespace ream::inline REAM_TARGET::detail

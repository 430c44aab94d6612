// Strided layouts, and the axis maps by which a view derives one from another.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../base/arena.hpp"
#include "../base/axes.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Where the elements of a value lie. Offsets and strides are in bytes. Axes count from the last, and an axis of extent
/// 1 has stride 0.
struct strided_layout {
    /// Null inside a tile, where `offset` is relative to the running thread's scratch.
    char* base = nullptr;
    std::int64_t offset = 0;
    int element_bytes = 0;
    std::int64_t extent[max_rank] = {1, 1, 1, 1, 1, 1, 1, 1};
    std::int64_t stride[max_rank] = {};
    /// The bytes from one item to the next, for an operand that a stage reads in place, item by item.
    std::int64_t item_stride = 0;

    [[nodiscard]] char* data() const noexcept { return base + offset; }

    [[nodiscard]] std::int64_t size() const noexcept {
        std::int64_t product = 1;
        for (const auto length : extent) product *= length;
        return product;
    }

    /// The axes with a nonzero stride. Along any other axis the same element repeats.
    [[nodiscard]] axis_set moving_axes() const noexcept {
        axis_set axes = 0;
        for (int axis = 0; axis < max_rank; ++axis) axes |= stride[axis] != 0 ? only(axis) : 0;
        return axes;
    }

    [[nodiscard]] bool is_row_major() const noexcept {
        std::int64_t expected = element_bytes;
        for (int axis = 0; axis < max_rank; ++axis) {
            if (extent[axis] > 1 && stride[axis] != expected) return size() == 0;
            expected *= extent[axis];
        }
        return true;
    }

    friend bool operator==(const strided_layout& a, const strided_layout& b) noexcept = default;
};

/// Row-major, with `spacing` bytes from one element to the next.
[[nodiscard]] inline strided_layout row_major(char* base, const shape& s, int element_bytes,
                                              std::int64_t spacing) noexcept {
    strided_layout t{.base = base, .element_bytes = element_bytes};
    for (int axis = 0; axis < s.rank(); ++axis) {
        t.extent[axis] = extent(s, axis);
        t.stride[axis] = t.extent[axis] == 1 ? 0 : spacing;
        // Only a shape that is too large for any memory wraps around, and its strides are never followed.
        (void)__builtin_mul_overflow(spacing, t.extent[axis], &spacing);
    }
    return t;
}
[[nodiscard]] inline strided_layout row_major(char* base, const shape& s, int element_bytes) noexcept {
    return row_major(base, s, element_bytes, element_bytes);
}

/// Whether the address ranges of two layouts meet.
[[nodiscard]] inline bool overlap(const strided_layout& a, const strided_layout& b) noexcept {
    const auto edge = [](const strided_layout& t, bool upper) {
        std::int64_t reach = upper ? t.element_bytes : 0;
        for (int axis = 0; axis < max_rank; ++axis) {
            if ((t.stride[axis] > 0) == upper) reach += t.stride[axis] * (t.extent[axis] - 1);
        }
        return reinterpret_cast<std::intptr_t>(t.data()) + reach;
    };
    return edge(a, false) < edge(b, true) && edge(b, false) < edge(a, true) && a.size() > 0 && b.size() > 0;
}

/// Turns `axes` into nested loops, innermost first, and merges neighbouring axes wherever every layout's strides allow.
/// Loop l gets the length `extents[l]`, and in layout k the stride `strides[l * pitch + k]`. Returns the number of
/// loops.
[[gnu::noinline]] inline int merge_loops(std::span<const strided_layout> layouts, axis_set axes, std::int64_t* extents,
                                         std::int64_t* strides, std::int64_t pitch) noexcept {
    int rank = 0;
    for (int axis = 0; axis < max_rank; ++axis) {
        std::int64_t length = 1;
        for (const strided_layout& t : layouts) length = t.extent[axis] != 1 ? t.extent[axis] : length;
        if (length == 1 || !contains(axes, axis)) continue;
        bool merges = rank > 0;
        for (std::int64_t k = 0; k < std::ssize(layouts) && merges; ++k) {
            merges = layouts[k].stride[axis] == strides[(rank - 1) * pitch + k] * extents[rank - 1];
        }
        if (merges) {
            extents[rank - 1] *= length;
            continue;
        }
        for (std::int64_t k = 0; k < std::ssize(layouts); ++k) strides[rank * pitch + k] = layouts[k].stride[axis];
        extents[rank++] = length;
    }
    return rank;
}

/// The offset of position `flat` in the loops of `merge_loops`. `strides` starts at one layout's first stride.
[[nodiscard]] inline std::int64_t offset_in_loops(std::int64_t flat, std::span<const std::int64_t> extents,
                                                  const std::int64_t* strides, std::int64_t pitch) noexcept {
    std::int64_t offset = 0;
    for (std::int64_t loop = 0; loop < std::ssize(extents); ++loop) {
        const std::int64_t outer = loop + 1 == std::ssize(extents) ? 0 : flat / extents[loop];
        offset += (flat - outer * extents[loop]) * strides[loop * pitch];
        flat = outer;
    }
    return offset;
}

/// How a view reads its base: index k of the base is start[k] + step[k] · (index driver[k] of the view). Transposes,
/// slices, diagonals and broadcasts all have this form, and so do their compositions.
struct axis_map {
    /// The driver of a base axis whose index stays at its start.
    static constexpr int fixed = -1;

    int driver[max_rank] = {0, 1, 2, 3, 4, 5, 6, 7};
    std::int64_t start[max_rank] = {};
    std::int64_t step[max_rank] = {1, 1, 1, 1, 1, 1, 1, 1};

    friend bool operator==(const axis_map& a, const axis_map& b) noexcept = default;

    /// Marks as `fixed` the base axes that a view of shape `s` does not move along.
    void normalise(const shape& base, const shape& s) noexcept {
        for (int axis = 0; axis < max_rank; ++axis) {
            if (driver[axis] == fixed) continue;
            if (extent(base, axis) == 1 || extent(s, driver[axis]) == 1) driver[axis] = fixed;
        }
    }

    /// The axes of the view that move through the base; the others are broadcast.
    [[nodiscard]] axis_set drivers() const noexcept {
        axis_set axes = 0;
        for (const int axis : driver) axes |= axis == fixed ? 0 : only(axis);
        return axes;
    }

    /// Whether each base axis is one whole axis of the view, so that the view holds every element.
    [[nodiscard]] bool covers(const shape& base, const shape& s) const noexcept {
        axis_set used = 0;
        for (int axis = 0; axis < base.rank(); ++axis) {
            if (extent(base, axis) == 1) continue;
            if (!is_whole(axis, base, s) || contains(used, driver[axis])) return false;
            used |= only(driver[axis]);
        }
        return s.size() > 0;
    }

    [[nodiscard]] bool is_whole(int axis, const shape& base, const shape& s) const noexcept {
        return driver[axis] != fixed && start[axis] == 0 && step[axis] == 1 &&
               extent(s, driver[axis]) == extent(base, axis);
    }

    /// The map from a view back to its base, for a view that `covers` the base.
    [[nodiscard]] axis_map inverse() const noexcept {
        axis_map back;
        std::fill_n(back.driver, max_rank, fixed);
        for (int axis = 0; axis < max_rank; ++axis) {
            if (driver[axis] != fixed) back.driver[driver[axis]] = axis;
        }
        return back;
    }

    /// The map of a view of this view.
    [[nodiscard]] axis_map then(const axis_map& outer) const noexcept {
        axis_map both = *this;
        for (int axis = 0; axis < max_rank; ++axis) {
            const int middle = driver[axis];
            if (middle == fixed) continue;
            both.driver[axis] = outer.driver[middle];
            both.start[axis] += step[axis] * outer.start[middle];
            both.step[axis] *= outer.step[middle];
        }
        return both;
    }

    /// The layout of the view, of shape s, given that of the base.
    [[nodiscard]] strided_layout apply(const strided_layout& base, const shape& s) const noexcept {
        strided_layout t{.base = base.base, .offset = base.offset, .element_bytes = base.element_bytes};
        t.item_stride = base.item_stride;
        for (int axis = 0; axis < s.rank(); ++axis) t.extent[axis] = extent(s, axis);
        for (int axis = 0; axis < max_rank; ++axis) {
            t.offset += start[axis] * base.stride[axis];
            if (driver[axis] != fixed) t.stride[driver[axis]] += step[axis] * base.stride[axis];
        }
        return t;
    }
};

}  // namespace ream::inline REAM_TARGET::detail

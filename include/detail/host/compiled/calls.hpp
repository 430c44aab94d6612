// What compiled code leaves to C++: the kernels that are not traced, and elements that are not real numbers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "../step.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// Moves elements between cells, which hold a real number for each item, and memory or a tile in their own type.
struct conversion {
    element_type element;
    /// The first of the cells.
    std::int64_t cell;
    std::int64_t count = 1;
    /// In memory, the offset is in bytes from this pointer. In a tile it is a cell, and the pointer is -1.
    int pointer = -1;
    std::int64_t offset = 0, item_stride = 0;
    /// If not -1, the cells from this one on hold each item's offset, in place of a stride.
    std::int64_t shifts = -1;
};

/// Turns each item's indices into offsets, for conversions to shift by.
struct index_lookup {
    int pointer = 0;
    /// Of the indices, of which an item has `count`.
    std::int64_t offset = 0, item_stride = 0, stride = 0, count = 0;
    /// Of the axis that they lie along.
    std::int64_t length = 0, axis_stride = 0;
    /// Of the elements, if each item has its own.
    std::int64_t source_item_stride = 0;
    /// The offsets go here, those of all items for one index after another.
    std::int64_t cell = 0;
};

struct call_site {
    index_lookup lookup{};
    std::span<conversion> into_cells{}, out_of_cells{};
    /// The node whose steps run between the conversions, on operands in the cells. Those are given for one item.
    const node* n = nullptr;
    std::span<strided_layout> operands{};
    /// If set, the operand is the node's statuses, and the steps only look through them.
    const node* reported_as = nullptr;
    axis_set lanes = 0;
    bool in_loop = false;
    /// If not 0, the count of reports goes up to the next multiple of this. On both sides of a loop that packs leave
    /// at different trips, that keeps their counts equal, and so their failures in order.
    std::int64_t rounds_moment_to = 0;
    step_list steps{};
};

/// The items that a run of compiled code is working on.
struct running_pack {
    char* cells;
    char* const* pointers;
    std::int64_t width;
    /// The lanes that have items.
    std::int64_t filled;
    /// A bit for each lane whose results are to be stored.
    std::uint32_t stored;
};

template <class R>
[[nodiscard]] std::int64_t* offsets_at(std::int64_t cell, const running_pack& pack) noexcept {
    return reinterpret_cast<std::int64_t*>(pack.cells + cell * pack.width * std::int64_t{sizeof(R)});
}

/// In the order of the items, so that the first bad index is the one that is named.
template <class R>
[[gnu::noinline]] void look_up(const index_lookup given, const running_pack pack) {
    std::int64_t* const offsets = offsets_at<R>(given.cell, pack);
    const char* const indices = pack.pointers[given.pointer] + given.offset;
    for (std::int64_t l = 0; l < pack.width; ++l) {
        const std::int64_t item = std::min(l, pack.filled - 1), start = item * given.source_item_stride;
        const char* next = indices + item * given.item_stride;
        for (std::int64_t k = 0; k < given.count; ++k, next += given.stride) {
            const std::int64_t index = *reinterpret_cast<const std::int64_t*>(next);
            offsets[k * pack.width + l] = start + checked_position(index, given.length) * given.axis_stride;
        }
    }
}

/// Four at a time, as the fewest lanes of a pack are.
template <class R, class Part>
void gather_part(R* __restrict to, const char* from, const std::int64_t* shifts, std::int64_t width) noexcept {
    for (std::int64_t l = 0; l < width; l += 4) {
        REAM_UNROLL for (int k = 0; k < 4; ++k) {
            to[l + k] = static_cast<R>(*reinterpret_cast<const Part*>(from + shifts[l + k]));
        }
    }
}

template <class R, class Part, bool IntoCells>
void convert_parts(const conversion& c, const running_pack& pack) noexcept {
    const std::int64_t parts = lanes::parts_of(c.element), bytes = c.element.bytes;
    const bool in_tile = c.pointer < 0;
    char* far =
        in_tile ? pack.cells + c.offset * pack.width * std::int64_t{sizeof(R)} : pack.pointers[c.pointer] + c.offset;
    const std::int64_t stride = in_tile ? bytes : c.item_stride, last = in_tile ? pack.width : pack.filled;
    R* near = reinterpret_cast<R*>(pack.cells) + c.cell * pack.width;
    for (std::int64_t k = 0; k < c.count * parts; ++k, near += pack.width) {
        char* const first = far + k / parts * pack.width * bytes + k % parts * std::int64_t{sizeof(Part)};
        if (IntoCells && c.shifts >= 0) {
            gather_part<R, Part>(near, first, offsets_at<R>(c.shifts, pack), pack.width);
            continue;
        }
        for (std::int64_t l = 0; l < pack.width; ++l) {
            Part& x = *reinterpret_cast<Part*>(first + std::min(l, last - 1) * stride);
            if constexpr (IntoCells) {
                near[l] = static_cast<R>(x);
            } else if (in_tile || (pack.stored >> l & 1) != 0) {
                // Integers are statuses and positions. Any other is out of range, and stays so.
                x = static_cast<Part>(std::is_same_v<Part, R> || std::abs(near[l]) < R(0x1p30) ? near[l] : R(-0x1p30));
            }
        }
    }
}

template <class R, bool IntoCells>
[[gnu::noinline]] void convert(std::span<const conversion> all, const running_pack& pack) noexcept {
    for (const conversion& c : all) {
        if (c.element.is_inexact()) {
            convert_parts<R, R, IntoCells>(c, pack);
        } else if (c.element.kind == element_kind::boolean) {
            convert_parts<R, bool, IntoCells>(c, pack);
        } else if (c.element.bytes == 4) {
            convert_parts<R, std::int32_t, IntoCells>(c, pack);
        } else {
            convert_parts<R, std::int64_t, IntoCells>(c, pack);
        }
    }
}

}  // namespace ream::inline REAM_TARGET::detail::host

// The calls that compiled code makes back to C++, for kernels that are not traced, gathers, and elements that are not
// real numbers. `calling_memory.hpp` records them, and `pack_runner.hpp` runs them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "../step.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// Moves elements between cells, which hold them as real numbers, and memory or a tile, which hold their own type.
struct conversion {
    element_type element;
    /// The first cell, and the number of elements.
    std::int64_t cell;
    std::int64_t count = 1;
    /// For memory: the number of one of the program's pointers, from which `offset` counts bytes. For a tile: -1, and
    /// `offset` is the cell at which the tile starts.
    int pointer = -1;
    std::int64_t offset = 0, item_stride = 0;
    /// For a gather: the cell at which each item's byte offset is kept, which replaces `item_stride`. Otherwise -1.
    std::int64_t shifts = -1;
};

/// The first half of a gather: turns each item's indices into the byte offsets that `conversion::shifts` refers to.
struct index_lookup {
    int pointer = 0;
    /// Where the indices lie, in bytes from `pointer`, and how many each item has.
    std::int64_t offset = 0, item_stride = 0, stride = 0, count = 0;
    /// The extent and stride of the axis that is indexed.
    std::int64_t length = 0, axis_stride = 0;
    /// The bytes from one item's source elements to the next item's, or 0 if the items share them.
    std::int64_t source_item_stride = 0;
    /// The first cell for the offsets: those of all items for the first index, then for the second, and so on.
    std::int64_t cell = 0;
};

/// What one `call` instruction does, in this order: `lookup`, `out_of_cells`, `steps` and `into_cells`.
struct call_site {
    index_lookup lookup{};
    std::span<conversion> into_cells{}, out_of_cells{};
    /// The node whose steps run, if any, and its operands, which lie in cells. The layouts are for one item until
    /// `stage_code` widens them.
    const node* n = nullptr;
    std::span<strided_layout> operands{};
    /// If set, the call reports failures in the name of this node, and its only operand is the statuses of `n`.
    const node* reported_as = nullptr;
    /// The lane axes of those statuses. A store of what all items share has 0, and only the first item makes it.
    axis_set lanes = 0;
    bool in_loop = false;
    /// If not 0, the call rounds the count of reports (see `failure::moment`) up to the next multiple of this. Such
    /// calls stand before and after a loop that packs may leave at different trips. They keep the counts of all packs
    /// equal, and so their failures in order.
    std::int64_t rounds_moment_to = 0;
    step_list steps{};
};

/// The items that a run of compiled code is working on.
struct running_pack {
    char* cells;
    char* const* pointers;
    std::int64_t width;
    /// The number of lanes that hold items.
    std::int64_t filled;
    /// A bit for each lane whose results are to be stored.
    std::uint32_t stored;
};

template <class R>
[[nodiscard]] std::int64_t* offsets_at(std::int64_t cell, const running_pack& pack) noexcept {
    return reinterpret_cast<std::int64_t*>(pack.cells + cell * pack.width * std::int64_t{sizeof(R)});
}

/// Goes through the items in order, so that an error names the first index that is out of range.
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

/// Gathers one real number for each lane. The width of a pack is always a multiple of four.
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
                // The only integers here are statuses and positions. NaN or a huge number becomes -2^30, which is still
                // out of range, and safe to convert.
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

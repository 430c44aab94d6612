// A copy of some items of a batch, between memory with any strides and memory where they lie one after another.
#pragma once

#include <cstdint>

#include "../graph/strided_layout.hpp"

namespace ream::inline REAM_TARGET::detail {

/// An array or a view, as a batch of items.
struct item_batch {
    const strided_layout* layout;
    /// Its axes from `item_rank` up are the batch. They have the extents of the whole batch, even where it is
    /// broadcast.
    int item_rank, rank;

    [[nodiscard]] axis_set item_axes() const noexcept { return only(item_rank) - 1; }

    /// As for a layout. A call on a few items has no time to look at every axis.
    [[nodiscard]] bool is_row_major() const noexcept {
        std::int64_t expected = layout->element_bytes;
        for (int axis = 0; axis < rank; expected *= layout->extent[axis++]) {
            if (layout->stride[axis] != expected && layout->extent[axis] != 1) return false;
        }
        return true;
    }
};

/// What a back end's `copy_items` is given, for items that have elements.
struct item_copy {
    const item_batch& strided;
    char* packed;
    std::int64_t item_bytes;
    /// In row-major order.
    std::int64_t first, count;
    /// 0 to unpack. Otherwise the items are packed, and then repeated until there are so many.
    std::int64_t padded_count;

    [[nodiscard]] bool packs() const noexcept { return padded_count > 0; }
};

/// How a back end wants a batch of any length cut into chunks, whose lengths are `shortest` times a power of four.
struct chunk_policy {
    std::int64_t shortest;
    /// Of the arguments and results of one chunk, unless a single item has more.
    std::int64_t most_bytes;
    /// A run costs so much that one chunk with idle items beats several full ones.
    bool pads;
};

}  // namespace ream::inline REAM_TARGET::detail

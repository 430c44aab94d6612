// Describes a copy of some items of a batch, between memory with any strides and packed memory, where the items lie one
// after another. `batched` moves its arguments and results this way.
#pragma once

#include <cstdint>

#include "../graph/strided_layout.hpp"

namespace ream::inline REAM_TARGET::detail {

/// An array or a view, as a batch of items.
struct item_batch {
    const strided_layout* layout;
    /// The layout's axes from `item_rank` up to `rank` are the batch. They have the extents of the whole batch, even
    /// where the array is broadcast.
    int item_rank, rank;

    [[nodiscard]] axis_set item_axes() const noexcept { return only(item_rank) - 1; }

    /// Like `strided_layout::is_row_major`, but it looks at only `rank` axes, which matters in a call on a few items.
    [[nodiscard]] bool is_row_major() const noexcept {
        std::int64_t expected = layout->element_bytes;
        for (int axis = 0; axis < rank; expected *= layout->extent[axis++]) {
            if (layout->stride[axis] != expected && layout->extent[axis] != 1) return false;
        }
        return true;
    }
};

/// The argument of a back end's `copy_items`. `item_bytes` must not be 0.
struct item_copy {
    const item_batch& strided;
    char* packed;
    std::int64_t item_bytes;
    /// The items to copy, counted through the batch in row-major order.
    std::int64_t first, count;
    /// 0 to copy from `packed` to `strided`. Otherwise the copy goes the other way, and the packed items are then
    /// repeated until there are this many.
    std::int64_t padded_count;

    [[nodiscard]] bool packs() const noexcept { return padded_count > 0; }
};

/// How a back end wants a batch of any length cut into chunks, whose lengths are `shortest` times a power of four.
struct chunk_policy {
    std::int64_t shortest;
    /// The limit on the arguments and results of one chunk. Very large items may exceed it.
    std::int64_t most_bytes;
    /// Set if each run costs so much that one chunk with idle items is faster than several shorter, full chunks.
    bool pads;
};

}  // namespace ream::inline REAM_TARGET::detail

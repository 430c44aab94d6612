// A copy of some items of a batch, between memory with any strides and memory where they lie one after another.
#pragma once

#include <cstdint>

#include "../graph/tensor.hpp"

namespace ream::inline REAM_TARGET::detail {

/// What a back end's `copy_items` is given.
struct item_copy {
    /// Its axes from `item_rank` up are the batch, and have the extents of the whole batch even where it is broadcast.
    const tensor& strided;
    int item_rank;
    char* packed;
    /// In row-major order. When they are packed, items past the end of the batch repeat its last.
    std::int64_t first, count;
    bool packs;

    [[nodiscard]] axis_set item_axes() const noexcept { return only(item_rank) - 1; }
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

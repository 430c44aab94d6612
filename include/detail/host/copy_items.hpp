// The host's side of `engine/item_copy.hpp` and `engine/row_copy.hpp`: copies of chosen items, or of chosen rows.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "../engine/item_copy.hpp"
#include "../engine/row_copy.hpp"
#include "copy.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// The merged loops over some axes of one layout.
struct layout_loops {
    std::int64_t extents[max_rank] = {1}, strides[max_rank] = {};
    int rank;

    layout_loops(const strided_layout& t, axis_set axes) noexcept
        : rank(merge_loops({&t, 1}, axes, extents, strides, 1)) {}

    [[nodiscard]] std::int64_t offset(std::int64_t flat) const noexcept {
        return offset_in_loops(flat, std::span(extents, rank), strides, 1);
    }
};

/// Works on at most 64 items at a time, which is few enough to stay in the cache. The inner loop runs across those
/// items, or along a contiguous or evenly spaced run within an item if that run is longer.
[[gnu::noinline]] inline void copy_strided_items(const item_copy& c) noexcept {
    constexpr std::int64_t longest_run = 64;
    const strided_layout& t = *c.strided.layout;
    const std::int64_t item_bytes = c.item_bytes;
    const int bytes = t.element_bytes;
    const layout_loops item(t, c.strided.item_axes()), batch(t, ~c.strided.item_axes());
    const auto move = [&](char* packed, std::int64_t near, char* strided, std::int64_t far, std::int64_t count) {
        c.packs() ? copy_run(packed, near, strided, far, count, bytes)
                  : copy_run(strided, far, packed, near, count, bytes);
    };
    for (std::int64_t done = 0, run = 0; done < c.count; done += run) {
        char *const packed = c.packed + done * item_bytes, *const strided = t.data() + batch.offset(c.first + done);
        run = std::min({longest_run, c.count - done, batch.extents[0] - (c.first + done) % batch.extents[0]});
        for (std::int64_t k = 0; k * bytes < item_bytes; k += item.extents[0]) {
            char *const near = packed + k * bytes, *const far = strided + item.offset(k);
            for (std::int64_t i = 0; i < run && run < item.extents[0]; ++i)
                move(near + i * item_bytes, bytes, far + i * batch.strides[0], item.strides[0], item.extents[0]);
            for (std::int64_t i = 0; i < item.extents[0] && run >= item.extents[0]; ++i)
                move(near + i * bytes, item_bytes, far + i * item.strides[0], batch.strides[0], run);
        }
    }
}

inline void copy_items(const item_copy& c) noexcept {
    const auto size = [&](std::int64_t items) { return static_cast<std::size_t>(items * c.item_bytes); };
    if (c.strided.is_row_major()) {
        char* const strided = c.strided.layout->data() + size(c.first);
        std::memcpy(c.packs() ? c.packed : strided, c.packs() ? strided : c.packed, size(c.count));
    } else {
        copy_strided_items(c);
    }
    for (std::int64_t done = c.count; done < c.padded_count; done *= 2)
        std::memcpy(c.packed + size(done), c.packed, size(std::min(done, c.padded_count - done)));
}

inline void copy_rows(const row_copy& c) noexcept {
    for (std::int64_t i = 0; i < c.count; ++i) std::memcpy(c.to[i], c.from[i], static_cast<std::size_t>(c.bytes));
}

}  // namespace ream::inline REAM_TARGET::detail::host

// Packs items of a batch one after another, or unpacks them.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#include "../engine/item_copy.hpp"
#include "copy.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// The merged loops over some axes of one tensor.
struct tensor_loops {
    std::int64_t extents[max_rank] = {1}, strides[max_rank] = {};
    int rank;

    tensor_loops(const tensor& t, axis_set axes) noexcept : rank(merge_loops({&t, 1}, axes, extents, strides, 1)) {}

    [[nodiscard]] std::int64_t size() const noexcept {
        std::int64_t product = 1;
        for (int loop = 0; loop < rank; ++loop) product *= extents[loop];
        return product;
    }
    [[nodiscard]] std::int64_t offset(std::int64_t flat) const noexcept {
        return offset_in_loops(flat, {extents, rank}, strides, 1);
    }
};

[[gnu::noinline]] inline void copy_items(const item_copy& c) noexcept {
    const int bytes = c.strided.element_bytes;
    const tensor_loops item(c.strided, c.item_axes()), batch(c.strided, ~c.item_axes());
    const std::int64_t item_bytes = item.size() * bytes, count = std::min(c.count, batch.size() - c.first);
    if (item_bytes == 0) return;
    const bool is_dense = item.rank == 0 || (item.rank == 1 && item.strides[0] == bytes);
    const auto move = [&](char* packed, char* strided, std::int64_t run) {
        c.packs ? copy_run(packed, item_bytes, strided, batch.strides[0], run, bytes)
                : copy_run(strided, batch.strides[0], packed, item_bytes, run, bytes);
    };
    // An element of many items at a time makes long runs, and so few items stay in the cache.
    constexpr std::int64_t longest_run = 64;
    for (std::int64_t done = 0, run = 0; done < count; done += run) {
        char *const packed = c.packed + done * item_bytes, *const strided = c.strided.data() + batch.offset(c.first + done);
        run = batch.rank <= 1 ? count - done : std::min(count - done, batch.extents[0] - (c.first + done) % batch.extents[0]);
        if (is_dense && (run == 1 || batch.strides[0] == item_bytes)) {
            std::memcpy(c.packs ? packed : strided, c.packs ? strided : packed, static_cast<std::size_t>(run * item_bytes));
            continue;
        }
        run = std::min(run, longest_run);
        for (std::int64_t k = 0; k < item_bytes; ) {
            char* element = strided + item.offset(k / bytes);
            for (std::int64_t i = 0; i < item.extents[0]; ++i, k += bytes, element += item.strides[0])
                move(packed + k, element, run);
        }
    }
    for (std::int64_t i = count; i < c.count; ++i)
        std::memcpy(c.packed + i * item_bytes, c.packed + (count - 1) * item_bytes, static_cast<std::size_t>(item_bytes));
}

}  // namespace ream::inline REAM_TARGET::detail::host

// How a thread finds its elements: from one flat index to an address in each of several layouts.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <initializer_list>

#include "../base/config.hpp"
#include "../graph/node.hpp"
#include "../graph/strided_layout.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

using index = std::int64_t;

/// Out of line, because a GPU divides in software and unrolled loops would repeat that code.
[[gnu::noinline]] REAM_PORTABLE inline index quotient(index a, index b) { return a / b; }

/// Up to N layouts that broadcast against each other, as nested loops over some of their axes. A flat index counts
/// their elements in row-major order.
template <int N>
struct strided {
    int rank = 0;
    index extents[max_rank] = {};
    index strides[max_rank * N] = {};
    char* starts[N] = {};

    explicit strided(std::span<const strided_layout> layouts, axis_set axes = ~0U) noexcept {
        rank = merge_loops(layouts, axes, extents, strides, N);
        for (index k = 0; k < std::ssize(layouts); ++k) starts[k] = layouts[k].data();
    }
    explicit strided(std::initializer_list<strided_layout> layouts, axis_set axes = ~0U) noexcept
        : strided(std::span(layouts), axes) {}

    [[nodiscard]] index size() const noexcept {
        index product = 1;
        for (int loop = 0; loop < rank; ++loop) product *= extents[loop];
        return product;
    }

    /// Sets `at[k]` to the address of element `flat` in layout k.
    REAM_INLINE void locate(index flat, char** at) const {
        for (int k = 0; k < N; ++k) at[k] = starts[k];
            // With a run-time subscript, nvcc has every thread copy all of the kernel's arguments to local memory.
#ifdef __CUDA_ARCH__
#pragma unroll
#endif
        for (int loop = 0; loop < max_rank; ++loop) {
            if (loop >= rank) return;
            const index outer = loop + 1 == rank ? 0 : quotient(flat, extents[loop]);
            const index position = flat - outer * extents[loop];
            for (int k = 0; k < N; ++k) at[k] += position * strides[loop * N + k];
            flat = outer;
        }
    }

    /// The address in the first layout.
    [[nodiscard]] REAM_INLINE char* at(index flat) const {
        char* all[N];
        locate(flat, all);
        return all[0];
    }
};

/// Row-major, with the extents of `like`.
[[nodiscard]] inline strided_layout dense_like(const strided_layout& like, char* base) noexcept {
    strided_layout t = like;
    t.base = base;
    t.offset = 0;
    for (index axis = 0, stride = t.element_bytes; axis < max_rank; stride *= t.extent[axis++]) {
        t.stride[axis] = t.extent[axis] == 1 ? 0 : stride;
    }
    return t;
}

/// Interleaved storage has the batch innermost, so that neighbouring threads, a matrix each, read neighbouring words.
enum class storage_order : std::uint8_t { row_major, column_major, interleaved };

/// A layout that arranges the memory of the row-major layout `t` in another order.
[[nodiscard]] inline strided_layout stored_in(storage_order order, strided_layout t) noexcept {
    index stride = t.element_bytes;
    for (int k = 0; k < max_rank; ++k) {
        int axis = order == storage_order::interleaved ? (k + first_batch_axis) % max_rank : k;
        if (order == storage_order::column_major && k < first_batch_axis) axis = row_axis - k;
        t.stride[axis] = t.extent[axis] == 1 ? 0 : stride;
        stride *= t.extent[axis];
    }
    return t;
}

/// Reorders the axes of elementwise work, making the batch the innermost loop if it is innermost in every layout. If
/// the layouts disagree, nothing changes: consecutive threads then cover whole matrices, and so use all of each cache
/// line that they touch.
[[gnu::noinline]] inline void order_for_coalescing(std::span<strided_layout> layouts) noexcept {
    const auto finest = [](const strided_layout& t, int begin, int end) {
        index least = 0;
        for (int axis = begin; axis < end; ++axis) {
            const index stride = std::abs(t.stride[axis]);
            if (stride != 0 && (least == 0 || stride < least)) least = stride;
        }
        return least;
    };
    bool interleaved = false;
    for (const strided_layout& t : layouts) {
        const index within = finest(t, 0, first_batch_axis), across = finest(t, first_batch_axis, max_rank);
        if (within == 0 || across == 0) continue;
        if (within < across) return;
        interleaved = true;
    }
    for (index k = 0; interleaved && k < std::ssize(layouts); ++k) {
        for (index* axes : {layouts[k].extent, layouts[k].stride})
            std::rotate(axes, axes + first_batch_axis, axes + max_rank);
    }
}

}  // namespace ream::inline REAM_TARGET::detail::cuda

// The algorithms of CUB that ream calls, on the stand-in. CUB's own headers need nvcc.
#pragma once

#include <driver_types.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <numeric>
#include <vector>

namespace standin {

/// Without room, it only gives the bytes that it needs. Otherwise it queues the work, and overwrites the room.
cudaError_t cub_call(const char* name, void* room, std::size_t& bytes, std::int64_t size, cudaStream_t stream,
                     const std::function<void()>& work);

/// CUB promises no order of the terms, so this takes one that ream's own kernels do not.
template <class Input, class Fold>
auto fold_halves(Input first, std::int64_t count, Fold fold) -> decltype(fold(*first, *first)) {
    return count == 1
               ? *first
               : fold(fold_halves(first + count / 2, count - count / 2, fold), fold_halves(first, count / 2, fold));
}

}  // namespace standin

namespace cub {

struct DeviceSegmentedReduce {
    template <class Input, class Output, class Offsets, class Fold, class T>
    static cudaError_t Reduce(void* room, std::size_t& bytes, Input in, Output out, int segments, Offsets begins,
                              Offsets ends, Fold fold, T start, cudaStream_t stream) {
        return standin::cub_call("cub::DeviceSegmentedReduce", room, bytes, 0, stream, [=] {
            for (int k = 0; k < segments; ++k)
                out[k] = fold(start, standin::fold_halves(in + begins[k], ends[k] - begins[k], fold));
        });
    }
};

struct DeviceReduce {
    template <class Input, class Output, class Fold, class T>
    static cudaError_t Reduce(void* room, std::size_t& bytes, Input in, Output out, std::int64_t count, Fold fold,
                              T start, cudaStream_t stream) {
        return standin::cub_call("cub::DeviceReduce", room, bytes, count / 256, stream,
                                 [=] { *out = fold(start, standin::fold_halves(in, count, fold)); });
    }
};

struct DeviceRadixSort {
    /// It is stable, and sees only the bits in [begin, end).
    template <class Key, class Value>
    static cudaError_t SortPairs(void* room, std::size_t& bytes, const Key* keys, Key* sorted_keys, const Value* values,
                                 Value* sorted_values, std::int64_t count, int begin, int end, cudaStream_t stream) {
        return standin::cub_call("cub::DeviceRadixSort", room, bytes, 16 * count, stream, [=] {
            const auto seen = [&](std::size_t k) { return keys[k] << (64 - end) >> (64 - end + begin); };
            std::vector<std::size_t> order(static_cast<std::size_t>(count));
            std::iota(order.begin(), order.end(), 0);
            std::stable_sort(order.begin(), order.end(),
                             [&](std::size_t a, std::size_t b) { return seen(a) < seen(b); });
            std::transform(order.begin(), order.end(), sorted_keys, [&](std::size_t k) { return keys[k]; });
            std::transform(order.begin(), order.end(), sorted_values, [&](std::size_t k) { return values[k]; });
        });
    }
};

}  // namespace cub

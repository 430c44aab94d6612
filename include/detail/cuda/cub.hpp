// Calls the algorithms of CUB, with their temporary storage in a job's scratch. ream uses only those that give the same
// bits on every run, which rules out CUB's scans of floating-point numbers.
#pragma once

#ifdef __CUDACC__
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_segmented_reduce.cuh>
#endif
#include <thrust/iterator/counting_iterator.h>
#include <thrust/iterator/transform_iterator.h>

#include <cstddef>

#include "job.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// Follows CUB's convention: `call(room, bytes)` is first made with a null `room`, and sets the `bytes` that it needs.
template <class Call>
void call_cub(job& j, const char* name, const Call& call) {
    std::size_t bytes = 0;
    check(call(nullptr, bytes), name);
    void* const room = j.scratch<char>(static_cast<index>(bytes));
    if (j.rehearsing() != nullptr) return j.rehearsing()->routines.push_back(name);
    check(call(room, bytes), name);
}

/// The sequence f(0), f(1), …
template <class Function>
[[nodiscard]] auto values_of(const Function& f) {
    return thrust::make_transform_iterator(thrust::counting_iterator<index>(0), f);
}

}  // namespace ream::inline REAM_TARGET::detail::cuda

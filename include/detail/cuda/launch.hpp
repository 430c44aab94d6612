// Launches a function object with a GPU thread for each index. Lowerings come here through `job::launch`.
#pragma once

#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/system_error.h>

#include <cstdint>
#include <limits>
#include <type_traits>

#include "check.hpp"

#ifndef REAM_THRUST_POLICY
#ifndef __CUDACC__
#error "<ream/cuda.hpp> launches kernels: compile this file with nvcc"
#endif
#include <thrust/system/cuda/execution_policy.h>
#define REAM_THRUST_POLICY(stream) ::thrust::cuda::par_nosync.on(stream)
#endif

namespace ream::inline REAM_TARGET::detail::cuda {

/// Runs `body(i)` for each i below `threads`, in any order.
template <class Body>
void launch_on(cudaStream_t stream, std::int64_t threads, const Body& body) {
    static_assert(std::is_trivially_copyable_v<Body>, "a kernel gets a copy of bytes");
    // CUDA 12.1 raised the limit on a kernel's arguments from 4 KB to 32 KB. Only very long formulas need that.
    static_assert(sizeof(Body) <= 32000);
    try {
        thrust::for_each_n(REAM_THRUST_POLICY(stream), thrust::counting_iterator<std::int64_t>(0), threads, body);
    } catch (const thrust::system_error& e) {
        fail_call("a launch", e.what());
    }
}

#ifdef __CUDACC__
inline constexpr int spread_block = 64;

/// `__grid_constant__` lets a thread point into the arguments without a copy of its own.
template <class Body>
__global__ void __launch_bounds__(spread_block) spread_kernel(std::int64_t threads, const __grid_constant__ Body body) {
    const std::int64_t i = std::int64_t{blockIdx.x} * spread_block + threadIdx.x;
    if (i < threads) body(i);
}
#endif

/// As `launch_on`, for a body with much work, such as a whole matrix. Thrust gives each block 512 indices, two to a
/// thread, which would leave most of a GPU idle on ten thousand matrices. Thrust also compiles the body several times.
template <class Body>
void launch_spread(cudaStream_t stream, std::int64_t threads, const Body& body) {
#ifdef __CUDACC__
    static_assert(std::is_trivially_copyable_v<Body>, "a kernel gets a copy of bytes");
    const std::int64_t blocks = (threads + spread_block - 1) / spread_block;
    if (blocks > std::numeric_limits<int>::max()) fail_call("a launch", "it has too many threads");
    void* arguments[] = {&threads, const_cast<Body*>(&body)};
    check(cudaLaunchKernel(spread_kernel<Body>, dim3(static_cast<unsigned>(blocks)), dim3(spread_block), arguments, 0,
                           stream),
          "a launch");
#else
    launch_on(stream, threads, body);
#endif
}

}  // namespace ream::inline REAM_TARGET::detail::cuda

// The one place where a kernel is launched.
#pragma once

#include <thrust/for_each.h>
#include <thrust/iterator/counting_iterator.h>
#include <thrust/system_error.h>

#include <cstdint>
#include <type_traits>

#include "check.hpp"

#ifndef REAM_THRUST_POLICY
#ifndef __CUDACC__
#error "<ream/cuda.hpp> launches kernels: compile this file with nvcc"
#endif
#include <thrust/system/cuda/execution_policy.h>
#define REAM_THRUST_POLICY(stream) ::thrust::cuda::par_nosync.on(stream)
#endif

namespace ream::detail::cuda {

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

}  // namespace ream::detail::cuda

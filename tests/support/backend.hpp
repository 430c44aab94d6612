// The back end that a build of the shared tests runs on: the host, the stand-in for CUDA, or a GPU.
#pragma once

#ifdef REAM_TEST_STAND_IN
#include "../standin/policy.hpp"
#endif

#include <ream/core.hpp>
#include <ream/linalg.hpp>

#if defined(REAM_TEST_STAND_IN) || defined(__CUDACC__)
#define REAM_TEST_DEVICE
#include <ream/cuda.hpp>
#endif

#include <complex>

namespace test {

#ifdef REAM_TEST_DEVICE
using space = ream::device_space;
#else
using space = ream::host_space;
#endif

/// For a result that ream's kernels and the stand-in give exactly, but of which NVIDIA's libraries promise no bits.
#ifdef __CUDACC__
inline constexpr double library_rounding = 1e-14;
#else
inline constexpr double library_rounding = 0;
#endif

using cfloat = std::complex<float>;
using cdouble = std::complex<double>;

template <class T>
using array = ream::array<T, ream::dynamic, ream::dynamic, space>;
template <class T>
using view = ream::view<T, ream::dynamic, ream::dynamic, space>;
template <class T>
using lazy = ream::lazy<T, ream::dynamic, ream::dynamic, space>;

/// Whether even a few matrices run as compiled code.
inline bool compiles_every_stage() {
#ifdef REAM_TEST_DEVICE
    return ream::cuda::context::current().settings().compiles == ream::cuda::compilation::always;
#else
    return ream::use_engine::current() == ream::host_engine::compiled;
#endif
}

/// A copy of a host array on the back end.
template <class T>
array<T> place(const ream::array<T>& a) {
    array<T> placed(a.shape());
    ream::detail::backend<space>::upload(placed.data(), a.data(), static_cast<std::size_t>(a.size()) * sizeof(T));
    return placed;
}

/// Evaluates on the back end, and copies the result to the host.
template <ream::matrix_expression X>
ream::array<typename X::value_type> fetch(const X& x) {
    using T = typename X::value_type;
    const array<T> result(x);  // NOLINT(performance-unnecessary-copy-initialization): x is rarely an array
    ream::array<T> fetched(result.shape());
    ream::detail::backend<space>::download(fetched.data(), result.data(),
                                           static_cast<std::size_t>(result.size()) * sizeof(T));
    return fetched;
}

}  // namespace test

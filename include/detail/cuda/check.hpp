// Turns the status of a CUDA, cuBLAS or cuSOLVER call into a `device_error`.
#pragma once

#include <cublas_v2.h>
#include <cuda_runtime_api.h>
#include <cusolverDn.h>

#include <string_view>

#include "../base/errors.hpp"

static_assert(CUSOLVER_VERSION >= 11701, "ream: the CUDA back end needs the cuSOLVER of CUDA 12.6.2 or later");

namespace ream::inline REAM_TARGET::detail::cuda {

[[noreturn, gnu::cold]] inline void fail_call(std::string_view call, std::string_view reason) {
    // The runtime remembers its last error, and Thrust would blame the next launch for it.
    (void)cudaGetLastError();
    fail<device_error>("cuda", call, " failed: ", reason);
}

inline void check(cudaError_t status, const char* call) {
    if (status != cudaSuccess) fail_call(call, cudaGetErrorString(status));
}

inline void check(cublasStatus_t status, const char* call) {
    if (status != CUBLAS_STATUS_SUCCESS) fail_call(call, cublasGetStatusName(status));
}

inline void check(cusolverStatus_t status, const char* call) {
    if (status != CUSOLVER_STATUS_SUCCESS) fail_call(call, text_of("cuSOLVER status ", static_cast<int>(status)));
}

}  // namespace ream::inline REAM_TARGET::detail::cuda

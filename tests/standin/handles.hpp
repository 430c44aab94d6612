// The handles and parameter objects of cuBLAS and cuSOLVER.
#pragma once

#include <cublas_v2.h>
#include <cusolverDn.h>

#include <cstdint>

#include "call.hpp"

namespace standin {

/// These refuse a handle that is dead, or that belongs to another device than the current one.
cudaStream_t stream_of(cublasHandle_t handle);
cudaStream_t stream_of(cusolverDnHandle_t handle);

/// Null is allowed, and means the default algorithm.
void require_params(cusolverDnParams_t params);
void require_params(syevjInfo_t params);
bool sorts_values(gesvdjInfo_t params);

/// The status that the handle's library gives for an outcome.
cublasStatus_t status_for(cublasHandle_t, outcome result);
cusolverStatus_t status_for(cusolverDnHandle_t, outcome result);

std::int64_t live_handles();

}  // namespace standin

// The frame around an entry point of the CUDA runtime.
#pragma once

#include <cuda_runtime_api.h>

#include "arena.hpp"
#include "call.hpp"

namespace standin {

/// Keeps an error for cudaGetLastError.
cudaError_t remember(cudaError_t error);

template <class Body>
cudaError_t runtime_call(const char* name, role what, const Body& body) {
    const outcome result = attempt(name, what, body);
    if (result == outcome::done) return cudaSuccess;
    if (result == outcome::refused) return remember(cudaErrorInvalidValue);
    return remember(what == role::allocation ? cudaErrorMemoryAllocation : cudaErrorLaunchFailure);
}

}  // namespace standin

// The frame around an entry point of the CUDA runtime.
#pragma once

#include <cuda_runtime_api.h>

#include <vector>

#include "arena.hpp"
#include "call.hpp"

namespace standin {

/// Keeps an error for cudaGetLastError.
cudaError_t remember(cudaError_t error);

/// Whether the thread has chosen a device, which alone is taken to make a context current for the driver.
bool& has_context();

[[nodiscard]] std::vector<const void*> words_of(const void* arguments, std::size_t bytes);

/// What a kernel touches is not known, so it is taken to read each block that a word of its arguments points into.
void use_blocks_among(const std::vector<const void*>& words, stream& on);

template <class Body>
cudaError_t runtime_call(const char* name, role what, const Body& body) {
    const outcome result = attempt(name, what, body);
    if (result == outcome::done) return cudaSuccess;
    if (result == outcome::refused) return remember(cudaErrorInvalidValue);
    return remember(what == role::allocation ? cudaErrorMemoryAllocation : cudaErrorLaunchFailure);
}

}  // namespace standin

// Device memory, allocated, copied and freed in stream order.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>

#include "check.hpp"

namespace ream::detail::cuda {

/// What cudaMalloc promises, and so the most that a library may assume.
inline constexpr std::int64_t alignment = 256;

[[nodiscard]] constexpr std::int64_t aligned(std::int64_t bytes) noexcept {
    return (bytes + alignment - 1) / alignment * alignment;
}

/// The legacy default stream. All threads share it, so an array may pass between them, and be freed by any, with no
/// event; and it waits for the user's own blocking streams.
[[nodiscard]] inline cudaStream_t current_stream() noexcept { return cudaStreamLegacy; }

inline void synchronise(cudaStream_t stream) { check(cudaStreamSynchronize(stream), "cudaStreamSynchronize"); }

inline void copy_bytes(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, kind, stream), "cudaMemcpyAsync");
}

inline void clear_bytes(void* data, std::size_t bytes, cudaStream_t stream) {
    if (bytes > 0) check(cudaMemsetAsync(data, 0, bytes, stream), "cudaMemsetAsync");
}

/// The memory half of `backend<device_space>`.
struct device_memory {
    [[nodiscard]] static void* allocate(std::size_t bytes) {
        void* data = nullptr;
        const cudaError_t status = bytes == 0 ? cudaSuccess : cudaMallocAsync(&data, bytes, current_stream());
        if (status != cudaSuccess) fail_call(text_of("allocating ", bytes, " bytes"), cudaGetErrorString(status));
        return data;
    }
    static void release(void* data, std::size_t /*bytes*/ = 0) noexcept {
        if (data != nullptr) (void)cudaFreeAsync(data, current_stream());
    }
    static void zero(void* data, std::size_t bytes) { clear_bytes(data, bytes, current_stream()); }
    static void copy(void* to, const void* from, std::size_t bytes) {
        copy_bytes(to, from, bytes, cudaMemcpyDeviceToDevice, current_stream());
    }
    /// Waits, because a pinned source would be read after the caller has moved on.
    static void upload(void* to, const void* from, std::size_t bytes) {
        transfer(to, from, bytes, cudaMemcpyHostToDevice);
    }
    static void download(void* to, const void* from, std::size_t bytes) {
        transfer(to, from, bytes, cudaMemcpyDeviceToHost);
    }

private:
    static void transfer(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
        if (bytes == 0) return;
        copy_bytes(to, from, bytes, kind, current_stream());
        synchronise(current_stream());
    }
};

struct buffer_release {
    void operator()(char* data) const noexcept { device_memory::release(data); }
};
using buffer = std::unique_ptr<char, buffer_release>;

[[nodiscard]] inline buffer make_buffer(std::int64_t bytes) {
    return buffer(static_cast<char*>(device_memory::allocate(static_cast<std::size_t>(bytes))));
}

}  // namespace ream::detail::cuda

// Device memory, allocated, copied and freed in stream order, on the current context.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>

#include "context.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// What cudaMalloc promises, and so the most that a library may assume.
inline constexpr std::int64_t alignment = 256;

[[nodiscard]] constexpr std::int64_t aligned(std::int64_t bytes) noexcept {
    return (bytes + alignment - 1) / alignment * alignment;
}

/// The memory half of `backend<device_space>`.
struct device_memory {
    /// Null if memory has run out. `bytes` is positive.
    [[nodiscard]] static void* try_allocate(std::size_t bytes) {
        context& on = context::current();
        return shared_detail::device_allocations().try_allocate(bytes, context_access::pool(on),
                                                                context_access::queue_of(on));
    }
    [[nodiscard]] static void* allocate(std::size_t bytes) {
        if (bytes == 0) return nullptr;
        void* const data = try_allocate(bytes);
        if (data == nullptr) fail_call(text_of("allocating ", bytes, " bytes"), "out of memory");
        return data;
    }
    static void release(void* data, std::size_t /*bytes*/ = 0) noexcept {
        if (data != nullptr) shared_detail::device_allocations().release(data);
    }
    static void zero(void* data, std::size_t bytes) {
        if (bytes > 0) clear_bytes(data, bytes, stream_for({data}));
    }
    static void copy(void* to, const void* from, std::size_t bytes) {
        if (bytes > 0) copy_bytes(to, from, bytes, cudaMemcpyDeviceToDevice, stream_for({to, from}));
    }
    /// Waits, because a pinned source would be read after the caller has moved on.
    static void upload(void* to, const void* from, std::size_t bytes) {
        transfer(to, from, bytes, cudaMemcpyHostToDevice);
    }
    static void download(void* to, const void* from, std::size_t bytes) {
        transfer(to, from, bytes, cudaMemcpyDeviceToHost);
    }
    [[nodiscard]] static int current_device() { return context::current().device(); }
    static void wait() { context::current().synchronise(); }

    /// Waits for all work on some memory, before others use it, and returns its device.
    [[nodiscard]] static int hand_over(const void* data) {
        wait();
        if (data == nullptr) return current_device();
        shared_detail::device_allocations().await_users(data);
        cudaPointerAttributes attributes{};
        check(cudaPointerGetAttributes(&attributes, data), "cudaPointerGetAttributes");
        return attributes.type == cudaMemoryTypeDevice ? attributes.device : current_device();
    }

    /// Its end waits for the work that ream has queued on memory that is another's.
    class loan {
    public:
        explicit loan(const strided_layout& layout) : handle_(shared_detail::device_allocations().begin_loan(layout)) {}
        loan(const loan&) = delete;
        loan& operator=(const loan&) = delete;
        ~loan() { shared_detail::device_allocations().end_loan(handle_); }

    private:
        allocations::loan_handle handle_;
    };

private:
    static cudaStream_t stream_for(std::initializer_list<const void*> used) {
        const context& on = context::current();
        for (const void* data : used) shared_detail::device_allocations().note_use(data, context_access::queue_of(on));
        return on.stream();
    }

    static void transfer(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind) {
        if (bytes == 0) return;
        auto* const stream = context::current().stream();
        copy_bytes(to, from, bytes, kind, stream);
        synchronise(stream);
    }
};

struct buffer_release {
    void operator()(char* data) const noexcept { device_memory::release(data); }
};
using buffer = std::unique_ptr<char, buffer_release>;

/// Notes that a context's kernels will touch `data`. A kernel that cannot reach it would end the process's use of CUDA.
inline void admit_operand(const context& on, const void* data) {
    const int device = shared_detail::device_allocations().note_use(data, context_access::queue_of(on));
    if (device == on.device()) return;
    if (device >= 0) {
        fail<device_error>("eval", "an array is on device ", device, ", but the context is for device ", on.device());
    }
    cudaPointerAttributes attributes{};
    check(cudaPointerGetAttributes(&attributes, data), "cudaPointerGetAttributes");
    if (attributes.type != cudaMemoryTypeUnregistered) return;
    int reaches_host = 0;
    check(cudaDeviceGetAttribute(&reaches_host, cudaDevAttrPageableMemoryAccess, on.device()),
          "cudaDeviceGetAttribute");
    if (reaches_host == 0) fail<device_error>("eval", "a cuda::view points to host memory; copy it with to_device");
}

}  // namespace ream::inline REAM_TARGET::detail::cuda

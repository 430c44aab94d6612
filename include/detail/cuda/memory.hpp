// Device memory, allocated, copied and freed in stream order, on the current context.
#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <memory>

#include "context.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// The alignment that cudaMalloc promises, and so the most that a library may assume.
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
    /// Waits for the copy, because a source in pinned memory would otherwise be read after the call has returned.
    static void upload(void* to, const void* from, std::size_t bytes) {
        transfer(to, from, bytes, cudaMemcpyHostToDevice);
    }
    static void download(void* to, const void* from, std::size_t bytes) {
        transfer(to, from, bytes, cudaMemcpyDeviceToHost);
    }
    [[nodiscard]] static int current_device() { return context::current().device(); }
    static void wait() { context::current().synchronise(); }

    /// Waits for all work on the memory at `data`, so that another library may use it. Returns the memory's device.
    [[nodiscard]] static int hand_over(const void* data) {
        wait();
        if (data == nullptr) return current_device();
        shared_detail::device_allocations().await_users(data);
        cudaPointerAttributes attributes{};
        check(cudaPointerGetAttributes(&attributes, data), "cudaPointerGetAttributes");
        return attributes.type == cudaMemoryTypeDevice ? attributes.device : current_device();
    }

    /// Marks memory that ream has borrowed. The destructor waits for all the work that ream has queued on it.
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

/// Notes that a context's kernels will touch `data`, and throws if they cannot reach it. A kernel that faults would
/// make CUDA unusable for the rest of the process.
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

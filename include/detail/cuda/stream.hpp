// Wrappers of the CUDA runtime: choosing a device, making streams, and making one stream wait for another.
#pragma once

#include <cstddef>
#include <memory>
#include <type_traits>

#include "check.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class Handle, class Status = cudaError_t>
using owned = std::unique_ptr<std::remove_pointer_t<Handle>, Status (*)(Handle)>;

[[nodiscard]] inline int current_device() {
    int device = 0;
    check(cudaGetDevice(&device), "cudaGetDevice");
    return device;
}

/// The device and stream of a context. Allocations share it, because memory may outlive its context; such memory is
/// freed on the legacy stream.
struct queue {
    int device;
    /// Whether the machine has other devices. If not, there is no need to ask which device is current.
    bool has_siblings;
    cudaStream_t stream;

    [[nodiscard]] bool is_same_as(const queue& other) const noexcept {
        return device == other.device && stream == other.stream;
    }
};

/// Makes a queue's device current until the end of the scope. Destructors use it too, so an error is thrown only by
/// `require`.
class on_device {
public:
    explicit on_device(const queue& q) noexcept : wanted_(q.device), previous_(q.device) {
        if (q.has_siblings) status_ = cudaGetDevice(&previous_);
        if (status_ == cudaSuccess && previous_ != wanted_) status_ = cudaSetDevice(wanted_);
    }
    on_device(const on_device&) = delete;
    on_device& operator=(const on_device&) = delete;
    ~on_device() {
        if (status_ == cudaSuccess && previous_ != wanted_) (void)cudaSetDevice(previous_);
    }

    void require() const { check(status_, "choosing the device"); }

private:
    int wanted_, previous_;
    cudaError_t status_ = cudaSuccess;
};

[[nodiscard]] inline owned<cudaStream_t> make_stream(unsigned flags) {
    cudaStream_t made = nullptr;
    check(cudaStreamCreateWithFlags(&made, flags), "cudaStreamCreateWithFlags");
    return {made, cudaStreamDestroy};
}

/// Records an event that completes when all the work now on the queue has.
[[nodiscard]] inline cudaError_t record_event(const queue& q, owned<cudaEvent_t>& event) noexcept {
    const on_device recording(q);
    cudaEvent_t made = nullptr;
    if (const cudaError_t status = cudaEventCreateWithFlags(&made, cudaEventDisableTiming); status != cudaSuccess)
        return status;
    event = {made, cudaEventDestroy};
    return cudaEventRecord(made, q.stream);
}

/// Makes later work on `second` follow all that is now on `first`. The host does not wait.
[[nodiscard]] inline cudaError_t order(const queue& first, const queue& second) noexcept {
    if (first.is_same_as(second)) return cudaSuccess;
    owned<cudaEvent_t> event(nullptr, nullptr);
    const cudaError_t status = record_event(first, event);
    const on_device waiting(second);
    return status == cudaSuccess ? cudaStreamWaitEvent(second.stream, event.get(), 0) : status;
}

inline void synchronise(cudaStream_t stream) { check(cudaStreamSynchronize(stream), "cudaStreamSynchronize"); }

inline void copy_bytes(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, cudaStream_t stream) {
    if (bytes > 0) check(cudaMemcpyAsync(to, from, bytes, kind, stream), "cudaMemcpyAsync");
}

inline void clear_bytes(void* data, std::size_t bytes, cudaStream_t stream) {
    if (bytes > 0) check(cudaMemsetAsync(data, 0, bytes, stream), "cudaMemsetAsync");
}

}  // namespace ream::inline REAM_TARGET::detail::cuda

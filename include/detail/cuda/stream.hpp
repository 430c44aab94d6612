// Devices, streams, and the order between two streams.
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

/// Where a context's work goes. Memory may outlive its context, and is then freed on the legacy stream.
struct queue {
    int device;
    /// With one device, nothing need ask which is current.
    bool has_siblings;
    cudaStream_t stream;

    [[nodiscard]] bool is_same_as(const queue& other) const noexcept {
        return device == other.device && stream == other.stream;
    }
};

/// Makes a queue's device current for a while. Destructors use it too, so it throws only through `require`.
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

/// Marks all that is now on a queue.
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

// Records queued work as a CUDA graph.
#pragma once

#include <exception>

#include "context.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

using recording = owned<cudaGraphExec_t>;

/// Whether the user is recording a graph of their own on this context's stream.
[[nodiscard]] inline bool is_being_captured(const context& on) {
    if (on.stream() == cudaStreamLegacy) return false;
    cudaStreamCaptureStatus status = cudaStreamCaptureStatusNone;
    check(cudaStreamIsCapturing(on.stream(), &status), "cudaStreamIsCapturing");
    return status != cudaStreamCaptureStatusNone;
}

/// Records, without running it, the work that `queue_work()` queues through the context's handles. Null if CUDA refuses
/// to capture that work, which any call of NVIDIA's libraries may cause.
template <class Function>
[[nodiscard]] recording record(context& on, const Function& queue_work) {
    library_handles& handles = context_access::handles(on);
    auto* const stream = context_access::recording_stream(on);
    check(cudaStreamBeginCapture(stream, cudaStreamCaptureModeThreadLocal), "cudaStreamBeginCapture");
    handles.redirect(stream);
    std::exception_ptr thrown;
    try {
        queue_work();
    } catch (...) {
        thrown = std::current_exception();
    }
    handles.redirect(on.stream());
    cudaGraph_t made = nullptr;
    const cudaError_t ending = cudaStreamEndCapture(stream, &made);
    const owned<cudaGraph_t> graph(ending == cudaSuccess ? made : nullptr, cudaGraphDestroy);
    if (ending != cudaSuccess) (void)cudaGetLastError();
    handles.settle();
    if (ending == cudaErrorStreamCaptureInvalidated) return {nullptr, nullptr};
    if (thrown) std::rethrow_exception(thrown);
    check(ending, "cudaStreamEndCapture");
    cudaGraphExec_t ready = nullptr;
    check(cudaGraphInstantiate(&ready, made, 0), "cudaGraphInstantiate");
    return {ready, cudaGraphExecDestroy};
}

}  // namespace ream::inline REAM_TARGET::detail::cuda

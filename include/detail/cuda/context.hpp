// Where device work goes: a device, a stream, library handles and a memory pool.
#pragma once

#include <cstdint>
#include <limits>
#include <map>
#include <memory>
#include <optional>
#include <utility>

#include "../base/per_thread.hpp"
#include "allocations.hpp"
#include "handles.hpp"

namespace ream {
inline namespace REAM_TARGET {
namespace detail::cuda {
struct context_access;
}

}  // namespace REAM_TARGET

namespace cuda {

/// Whether NVIDIA's libraries or ream's own CUDA kernels factor small matrices.
enum class strategy : std::uint8_t {
    /// Decompositions run on cuSOLVER and cuBLAS, wherever those have a batched routine.
    libraries,
    /// Decompositions run on ream's own kernels, with a thread for each matrix.
    threads
};

/// When work on small matrices becomes generated kernels. None does unless NVRTC is installed.
enum class compilation : std::uint8_t {
    /// In every plan and optimiser; and in an evaluation that has few operations, or a long batch or loop.
    automatic,
    /// In every evaluation.
    always,
    /// Never. This suits many different small expressions that each run once.
    never
};

/// Things of your own that a @ref ream::cuda::context borrows. Each must outlive the context.
struct context_options {
    /// The number of the device. The default is the current device.
    std::optional<int> device = std::nullopt;
    /// The stream for all work, which may be any but `cudaStreamPerThread`. By default the context makes a blocking
    /// stream.
    std::optional<cudaStream_t> stream = std::nullopt;
    /// A cuBLAS handle, which must be set to `stream` and be in host pointer mode. ream never changes it. By default
    /// the context makes one on first use.
    cublasHandle_t blas = nullptr;
    /// A cuSOLVER handle, which must be set to `stream`. ream never changes it. By default the context makes one on
    /// first use.
    cusolverDnHandle_t solver = nullptr;
    /// The pool that memory is allocated from. The default is ream's own pool for the device.
    cudaMemPool_t pool = nullptr;
};

/// How a @ref ream::cuda::context schedules work. A plan keeps the settings that it was made under.
struct context_settings {
    /// Whether NVIDIA's libraries or ream's kernels factor small matrices.
    strategy small_matrices = strategy::libraries;
    /// The most rows, and the most columns, of a matrix that counts as small.
    std::int64_t largest_small = 16;
    /// The bytes of scratch above which an evaluation cuts its batch into chunks. If no cut gets below the limit, the
    /// evaluation exceeds it.
    std::int64_t scratch_limit = std::numeric_limits<std::int64_t>::max();
    /// Whether plans and loops are recorded and replayed as CUDA graphs.
    bool graphs = true;
    /// When work on small matrices becomes generated kernels.
    compilation compiles = compilation::automatic;
};

/// Where CUDA work goes: a device, a stream, the handles of cuBLAS and cuSOLVER, and a memory pool.
///
/// A @ref ream::cuda::context_scope sends work to it. One thread may use a context at a time. Arrays and plans may
/// outlive it.
class context {
public:
    /// Makes a context, which borrows what the options lend and makes the rest itself.
    /// @throws device_error If there is no such device, or a stream or handle cannot be borrowed.
    REAM_PER_TARGET explicit context(const context_options& options = {})
        : queue_(queue_for(options)), pool_(options.pool), handles_(options.blas, options.solver, *queue_) {
        const detail::cuda::on_device there(*queue_);
        there.require();
        if (!options.stream) {
            // A blocking stream, so that it is ordered with the default contexts.
            stream_ = detail::cuda::make_stream(cudaStreamDefault);
            handles_.redirect(queue_->stream = stream_.get());
        }
        if (options.blas != nullptr) (void)handles_.blas();
        if (options.solver != nullptr) (void)handles_.solver();
    }
    context(const context&) = delete;
    context& operator=(const context&) = delete;

    /// Waits for the stream. Handles that the context made are kept for a later context.
    REAM_PER_TARGET ~context() {
        const detail::cuda::on_device there(*queue_);
        if (stream() != cudaStreamLegacy || handles_.holds_anything()) (void)cudaStreamSynchronize(stream());
        shared_detail::device_allocations().close(*queue_);
        handles_.close();
    }

    /// The context that the calling thread's work goes to: that of its innermost `context_scope`.
    ///
    /// Outside any scope, each thread has a default context for each device, on the legacy default stream.
    /// @throws device_error If another device has been made current inside the scope.
    [[nodiscard]] REAM_PER_TARGET static context& current() {
        const int device = detail::cuda::current_device();
        if (context* const chosen = in_scope()) {
            if (chosen->device() == device) return *chosen;
            detail::fail<device_error>("cuda", "the context in scope is for device ", chosen->device(), ", but device ",
                                       device, " has been made current");
        }
        auto& by_device = detail::per_thread(defaults());
        return by_device.try_emplace(device, context_options{.device = device, .stream = cudaStreamLegacy})
            .first->second;
    }

    /// The number of the context's device.
    [[nodiscard]] REAM_PER_TARGET int device() const noexcept { return queue_->device; }
    /// The stream on which the context queues its work.
    [[nodiscard]] REAM_PER_TARGET cudaStream_t stream() const noexcept { return queue_->stream; }
    /// The settings, to read or change.
    [[nodiscard]] REAM_PER_TARGET context_settings& settings() noexcept { return settings_; }
    /// The settings, to read.
    [[nodiscard]] REAM_PER_TARGET const context_settings& settings() const noexcept { return settings_; }

    /// The cuBLAS handle, for calls of your own on the same stream. Leave its stream and modes as they are.
    [[nodiscard]] REAM_PER_TARGET cublasHandle_t blas() {
        const detail::cuda::on_device there(*queue_);
        there.require();
        return handles_.blas();
    }
    /// The cuSOLVER handle, for calls of your own on the same stream. Leave its stream and modes as they are.
    [[nodiscard]] REAM_PER_TARGET cusolverDnHandle_t solver() {
        const detail::cuda::on_device there(*queue_);
        there.require();
        return handles_.solver();
    }

    /// Makes the host wait until the context's queued work is done.
    REAM_PER_TARGET void synchronise() const {
        const detail::cuda::on_device there(*queue_);
        there.require();
        detail::cuda::synchronise(stream());
    }

    /// Makes later work on this context start after all that `other` has queued so far. The host does not wait.
    REAM_PER_TARGET void wait_for(const context& other) const {
        shared_detail::device_allocations().wait_for(*other.queue_, *queue_);
    }

    /// Gives unused memory back to the device. It waits for the stream, releases what the pool keeps for reuse, and
    /// destroys the handles that earlier contexts have left.
    REAM_PER_TARGET void trim_memory() {
        synchronise();
        detail::cuda::check(cudaMemPoolTrimTo(pool(), 0), "cudaMemPoolTrimTo");
        const detail::cuda::on_device there(*queue_);
        there.require();
        shared_detail::spare_handles().destroy(device());
    }

private:
    friend class context_scope;
    friend detail::cuda::context_access;

    REAM_SHARED_STATE static context*& in_scope() noexcept {
        thread_local context* chosen = nullptr;
        return chosen;
    }

    REAM_SHARED_STATE static std::map<int, context>*& defaults() noexcept {
        thread_local std::map<int, context>* by_device = nullptr;
        return by_device;
    }

    REAM_PER_TARGET static std::shared_ptr<detail::cuda::queue> queue_for(const context_options& options) {
        int count = 0;
        detail::cuda::check(cudaGetDeviceCount(&count), "cudaGetDeviceCount");
        const int device = options.device ? *options.device : detail::cuda::current_device();
        if (device < 0 || device >= count) {
            detail::fail<device_error>("cuda::context", "there is no device ", device, " among the ", count, " found");
        }
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
        auto* const meaning_of_null = cudaStreamPerThread;
#else
        auto* const meaning_of_null = cudaStreamLegacy;
#endif
        cudaStream_t stream = options.stream.value_or(cudaStreamLegacy);
        if (stream == nullptr) stream = meaning_of_null;
        // An array may be freed on another thread, where this handle would name a different stream. Xsyevd is also
        // known to fail on it.
        if (stream == cudaStreamPerThread) {
            detail::fail<device_error>("cuda::context", "the per-thread default stream cannot be borrowed; make one");
        }
        return std::make_shared<detail::cuda::queue>(detail::cuda::queue{device, count > 1, stream});
    }

    [[nodiscard]] REAM_PER_TARGET cudaMemPool_t pool() {
        if (pool_ == nullptr) pool_ = shared_detail::device_allocations().pool_of(device());
        return pool_;
    }

    std::shared_ptr<detail::cuda::queue> queue_;
    cudaMemPool_t pool_;
    detail::cuda::library_handles handles_;
    /// The context's stream if it owns that, and the one on which graphs are recorded.
    detail::cuda::owned<cudaStream_t> stream_{nullptr, nullptr}, recording_stream_{nullptr, nullptr};
    context_settings settings_;
};

/// Sends the calling thread's evaluations and allocations to a context, for as long as the scope lives. Scopes nest.
class context_scope {
public:
    /// Makes `chosen` the current context, and its device the current device, until the scope ends. `chosen` must
    /// outlive the scope.
    [[nodiscard]] REAM_PER_TARGET explicit context_scope(context& chosen)
        : there_(*chosen.queue_), previous_(context::in_scope()) {
        there_.require();
        context::in_scope() = &chosen;
    }
    context_scope(const context_scope&) = delete;
    context_scope& operator=(const context_scope&) = delete;
    REAM_PER_TARGET ~context_scope() { context::in_scope() = previous_; }

private:
    detail::cuda::on_device there_;
    context* previous_;
};

}  // namespace cuda

inline namespace REAM_TARGET {
namespace detail::cuda {

using ream::cuda::context;

struct context_access {
    [[nodiscard]] static const std::shared_ptr<queue>& queue_of(const context& c) noexcept { return c.queue_; }
    [[nodiscard]] static library_handles& handles(context& c) noexcept { return c.handles_; }
    [[nodiscard]] static cudaMemPool_t pool(context& c) { return c.pool(); }

    /// The non-blocking stream on which graphs are recorded. The legacy stream cannot be captured, and while a blocking
    /// stream is captured no other thread can use the legacy stream.
    [[nodiscard]] static cudaStream_t recording_stream(context& c) {
        if (!c.recording_stream_) c.recording_stream_ = make_stream(cudaStreamNonBlocking);
        return c.recording_stream_.get();
    }
};

}  // namespace detail::cuda
}  // namespace REAM_TARGET
}  // namespace ream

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

/// How functions of small matrices run.
enum class strategy : std::uint8_t {
    /// Decompositions run on cuSOLVER and cuBLAS, wherever they have a batched routine.
    libraries,
    /// Everything runs on ream's own kernels, a thread per matrix.
    threads
};

/// When stages of small matrices become generated kernels, if NVRTC is installed.
enum class compilation : std::uint8_t {
    /// In a plan; and in an evaluation that is short, or has a long batch or loop.
    automatic,
    always,
    never
};

/// What a context borrows. Each must outlive it; what is left out, it makes itself.
struct context_options {
    /// By default the current one.
    std::optional<int> device = std::nullopt;
    std::optional<cudaStream_t> stream = std::nullopt;
    /// Both must be set to `stream` already.
    cublasHandle_t blas = nullptr;
    cusolverDnHandle_t solver = nullptr;
    cudaMemPool_t pool = nullptr;
};

/// How work is scheduled. A plan keeps the settings that it was made under.
struct context_settings {
    strategy small_matrices = strategy::libraries;
    /// The most rows, and the most columns, of a small matrix.
    std::int64_t largest_small = 16;
    /// A batch is cut into chunks to keep the scratch of an evaluation within this many bytes, as far as that helps.
    std::int64_t scratch_limit = std::numeric_limits<std::int64_t>::max();
    /// Plans and loops replay as CUDA graphs.
    bool graphs = true;
    compilation compiles = compilation::automatic;
};

/// One thread uses a context at a time. Arrays and plans may outlive it.
class context {
public:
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

    /// Waits for the stream.
    REAM_PER_TARGET ~context() {
        const detail::cuda::on_device there(*queue_);
        if (stream() != cudaStreamLegacy || handles_.holds_anything()) (void)cudaStreamSynchronize(stream());
        shared_detail::device_allocations().close(*queue_);
        handles_.close();
    }

    /// That of the calling thread's innermost `context_scope`, or else its default one for the current device.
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

    [[nodiscard]] REAM_PER_TARGET int device() const noexcept { return queue_->device; }
    [[nodiscard]] REAM_PER_TARGET cudaStream_t stream() const noexcept { return queue_->stream; }
    [[nodiscard]] REAM_PER_TARGET context_settings& settings() noexcept { return settings_; }
    [[nodiscard]] REAM_PER_TARGET const context_settings& settings() const noexcept { return settings_; }

    /// The handles, for calls of your own on the same stream. Leave their streams and modes as they are.
    [[nodiscard]] REAM_PER_TARGET cublasHandle_t blas() {
        const detail::cuda::on_device there(*queue_);
        there.require();
        return handles_.blas();
    }
    [[nodiscard]] REAM_PER_TARGET cusolverDnHandle_t solver() {
        const detail::cuda::on_device there(*queue_);
        there.require();
        return handles_.solver();
    }

    /// The host waits until the queued work is done.
    REAM_PER_TARGET void synchronise() const {
        const detail::cuda::on_device there(*queue_);
        there.require();
        detail::cuda::synchronise(stream());
    }

    /// Later work here follows all that `other` has queued so far. The host does not wait.
    REAM_PER_TARGET void wait_for(const context& other) const {
        shared_detail::device_allocations().wait_for(*other.queue_, *queue_);
    }

    /// Waits, and then returns to the device the pool's reserve, and the handles that earlier contexts have left.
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
        // It names another stream in the thread that frees an array, and Xsyevd is known to fail on it.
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

/// While it lives, the calling thread evaluates and allocates on a context, whose device is current.
class context_scope {
public:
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

    /// The legacy stream cannot be captured, and capturing a blocking one would break it for every other thread.
    [[nodiscard]] static cudaStream_t recording_stream(context& c) {
        if (!c.recording_stream_) c.recording_stream_ = make_stream(cudaStreamNonBlocking);
        return c.recording_stream_.get();
    }
};

}  // namespace detail::cuda
}  // namespace REAM_TARGET
}  // namespace ream

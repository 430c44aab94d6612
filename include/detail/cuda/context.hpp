// A stream and the library handles that work on it. One thread uses a context at a time.
#pragma once

#include <algorithm>
#include <cstddef>
#include <map>
#include <memory>
#include <type_traits>
#include <utility>
#include <vector>

#include "memory.hpp"

namespace ream::detail::cuda {

class context {
public:
    /// Borrows the stream. Handles are made on first use, since each takes a long time and much device memory.
    explicit context(cudaStream_t stream) noexcept : stream_(stream) {}
    context(const context&) = delete;
    context& operator=(const context&) = delete;
    ~context() {
        if (!host_workspaces_.empty()) (void)cudaStreamSynchronize(stream_);
    }

    /// The calling thread's context for the current device, to which its handles belong.
    [[nodiscard]] static context& current() {
        thread_local std::map<int, context> contexts;
        int device = 0;
        check(cudaGetDevice(&device), "cudaGetDevice");
        return contexts.try_emplace(device, current_stream()).first->second;
    }

    [[nodiscard]] cudaStream_t stream() const noexcept { return stream_; }

    [[nodiscard]] cublasHandle_t blas() {
        if (!blas_) {
            auto made = create(cublasCreate, cublasDestroy, "cublasCreate");
            check(cublasSetStream(made.get(), library_stream()), "cublasSetStream");
            blas_ = std::move(made);
        }
        return blas_.get();
    }

    [[nodiscard]] cusolverDnHandle_t solver() {
        if (!solver_) {
            auto made = create(cusolverDnCreate, cusolverDnDestroy, "cusolverDnCreate");
            check(cusolverDnSetStream(made.get(), library_stream()), "cusolverDnSetStream");
            solver_ = std::move(made);
        }
        return solver_.get();
    }

    /// The default options of cuSOLVER's 64-bit interface.
    [[nodiscard]] cusolverDnParams_t solver_options() {
        if (!options_) options_ = create(cusolverDnCreateParams, cusolverDnDestroyParams, "cusolverDnCreateParams");
        return options_.get();
    }

    /// The default options of gesvdj: machine precision, 100 sweeps, sorted values.
    [[nodiscard]] gesvdjInfo_t jacobi_options() {
        if (!jacobi_) {
            jacobi_ = create(cusolverDnCreateGesvdjInfo, cusolverDnDestroyGesvdjInfo, "cusolverDnCreateGesvdjInfo");
        }
        return jacobi_.get();
    }

    /// Host memory that every call on the stream shares. An outgrown block is kept, as queued work may still use it.
    [[nodiscard]] void* host_workspace(std::size_t bytes) {
        const std::size_t held = host_workspaces_.empty() ? 0 : host_workspaces_.back().size();
        if (bytes == 0) return nullptr;
        if (bytes > held) host_workspaces_.emplace_back(std::max(bytes, 2 * held));
        return host_workspaces_.back().data();
    }

private:
    template <class Handle, class Status>
    using owned = std::unique_ptr<std::remove_pointer_t<Handle>, Status (*)(Handle)>;

    template <class Handle, class Status>
    static owned<Handle, Status> create(Status (*make)(Handle*), Status (*destroy)(Handle), const char* call) {
        Handle made = nullptr;
        check(make(&made), call);
        return {made, destroy};
    }

    /// To the libraries the legacy stream is null, and cuSOLVER is known to trip over a special stream handle.
    [[nodiscard]] cudaStream_t library_stream() const noexcept {
        return stream_ == cudaStreamLegacy ? nullptr : stream_;
    }

    cudaStream_t stream_;
    std::vector<std::vector<std::byte>> host_workspaces_;
    owned<cublasHandle_t, cublasStatus_t> blas_{nullptr, nullptr};
    owned<cusolverDnHandle_t, cusolverStatus_t> solver_{nullptr, nullptr};
    owned<cusolverDnParams_t, cusolverStatus_t> options_{nullptr, nullptr};
    owned<gesvdjInfo_t, cusolverStatus_t> jacobi_{nullptr, nullptr};
};

}  // namespace ream::detail::cuda

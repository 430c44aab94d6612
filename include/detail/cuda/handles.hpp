// The cuBLAS and cuSOLVER handles of one context. Each is made on first use, since that takes long and much memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "stream.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

class library_handles {
public:
    /// A handle that is given is borrowed, and never changed.
    library_handles(cublasHandle_t blas, cusolverDnHandle_t solver, cudaStream_t stream) noexcept
        : lent_blas_(blas), lent_solver_(solver), stream_(stream) {}

    [[nodiscard]] cudaStream_t stream() const noexcept { return stream_; }
    [[nodiscard]] bool borrows_blas() const noexcept { return lent_blas_ != nullptr; }
    [[nodiscard]] bool borrows_solver() const noexcept { return lent_solver_ != nullptr; }
    [[nodiscard]] bool holds_host_memory() const noexcept { return !host_workspaces_.empty(); }

    /// Sends later work to another stream. A handle follows when it is next asked for, or at `settle`.
    void redirect(cudaStream_t stream) noexcept { stream_ = stream; }
    void settle() {
        if (blas_) (void)blas();
        if (solver_) (void)solver();
    }

    [[nodiscard]] cublasHandle_t blas() {
        if (borrows_blas()) {
            cublasPointerMode_t mode{};
            check(cublasGetPointerMode(lent_blas_, &mode), "cublasGetPointerMode");
            if (mode != CUBLAS_POINTER_MODE_HOST) {
                fail<device_error>("cuda", "the borrowed cuBLAS handle must be in the host pointer mode");
            }
            return checked(lent_blas_, cublasGetStream, "cuBLAS");
        }
        if (!blas_) blas_ = create(cublasCreate, cublasDestroy, "cublasCreate");
        if (blas_stream_ != library_stream()) check(cublasSetStream(blas_.get(), library_stream()), "cublasSetStream");
        blas_stream_ = library_stream();
        return blas_.get();
    }

    [[nodiscard]] cusolverDnHandle_t solver() {
        if (borrows_solver()) return checked(lent_solver_, cusolverDnGetStream, "cuSOLVER");
        if (!solver_) solver_ = create(cusolverDnCreate, cusolverDnDestroy, "cusolverDnCreate");
        if (solver_stream_ != library_stream()) {
            check(cusolverDnSetStream(solver_.get(), library_stream()), "cusolverDnSetStream");
        }
        solver_stream_ = library_stream();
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

    /// Destroys what is owned. The stream must have drained.
    void close() noexcept {
        jacobi_.reset();
        options_.reset();
        solver_.reset();
        blas_.reset();
    }

private:
    template <class Handle, class Status>
    static owned<Handle, Status> create(Status (*make)(Handle*), Status (*destroy)(Handle), const char* call) {
        Handle made = nullptr;
        check(make(&made), call);
        return {made, destroy};
    }

    /// Its owner may have moved it since the last call.
    template <class Handle, class Status>
    Handle checked(Handle lent, Status (*stream_of)(Handle, cudaStream_t*), const char* library) const {
        cudaStream_t found = nullptr;
        check(stream_of(lent, &found), "reading a borrowed handle's stream");
        if (found != stream_ && found != library_stream()) {
            fail<device_error>("cuda", "the borrowed ", library, " handle must be set to the context's stream");
        }
        return lent;
    }

    /// To the libraries the legacy stream is null, and cuSOLVER is known to trip over a special stream handle.
    [[nodiscard]] cudaStream_t library_stream() const noexcept {
        return stream_ == cudaStreamLegacy ? nullptr : stream_;
    }

    cublasHandle_t lent_blas_;
    cusolverDnHandle_t lent_solver_;
    cudaStream_t stream_, blas_stream_ = nullptr, solver_stream_ = nullptr;
    std::vector<std::vector<std::byte>> host_workspaces_;
    owned<cublasHandle_t, cublasStatus_t> blas_{nullptr, nullptr};
    owned<cusolverDnHandle_t, cusolverStatus_t> solver_{nullptr, nullptr};
    owned<cusolverDnParams_t, cusolverStatus_t> options_{nullptr, nullptr};
    owned<gesvdjInfo_t, cusolverStatus_t> jacobi_{nullptr, nullptr};
};

}  // namespace ream::inline REAM_TARGET::detail::cuda

// The cuBLAS and cuSOLVER handles of one context. Each is made on first use, since that takes long and much memory.
#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <optional>
#include <vector>

#include "spare_handles.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

class library_handles {
public:
    /// A handle that is not null is borrowed from the user, and is never changed.
    library_handles(cublasHandle_t blas, cusolverDnHandle_t solver, const queue& q) noexcept
        : lent_blas_(blas), lent_solver_(solver), device_(q.device), stream_(q.stream) {}

    [[nodiscard]] cudaStream_t stream() const noexcept { return stream_; }
    [[nodiscard]] bool borrows_blas() const noexcept { return lent_blas_ != nullptr; }
    [[nodiscard]] bool borrows_solver() const noexcept { return lent_solver_ != nullptr; }
    /// Whether queued work may use a handle or host memory that `close` gives up.
    [[nodiscard]] bool holds_anything() const noexcept { return !own_.empty() || !host_workspaces_.empty(); }

    /// Sends later work to another stream. Each handle is moved there when it is next asked for, or by `settle`.
    void redirect(cudaStream_t stream) noexcept { stream_ = stream; }
    void settle() {
        if (blas_stream_) (void)blas();
        if (solver_stream_) (void)solver();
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
        auto* const made = made_once(own().blas, cublasCreate, cublasDestroy, "cublasCreate");
        if (blas_stream_ != library_stream()) check(cublasSetStream(made, library_stream()), "cublasSetStream");
        blas_stream_ = library_stream();
        return made;
    }

    [[nodiscard]] cusolverDnHandle_t solver() {
        if (borrows_solver()) return checked(lent_solver_, cusolverDnGetStream, "cuSOLVER");
        auto* const made = made_once(own().solver, cusolverDnCreate, cusolverDnDestroy, "cusolverDnCreate");
        if (solver_stream_ != library_stream())
            check(cusolverDnSetStream(made, library_stream()), "cusolverDnSetStream");
        solver_stream_ = library_stream();
        return made;
    }

    /// The default options of cuSOLVER's 64-bit interface.
    [[nodiscard]] cusolverDnParams_t solver_options() {
        return made_once(own().options, cusolverDnCreateParams, cusolverDnDestroyParams, "cusolverDnCreateParams");
    }

    /// The default options of gesvdj and syevj: machine precision, 100 sweeps, sorted values.
    [[nodiscard]] gesvdjInfo_t svd_options() {
        return made_once(own().svd_options, cusolverDnCreateGesvdjInfo, cusolverDnDestroyGesvdjInfo,
                         "cusolverDnCreateGesvdjInfo");
    }
    [[nodiscard]] syevjInfo_t eigh_options() {
        return made_once(own().eigh_options, cusolverDnCreateSyevjInfo, cusolverDnDestroySyevjInfo,
                         "cusolverDnCreateSyevjInfo");
    }

    /// Host memory that every call on the stream shares. An outgrown block is kept, as queued work may still use it.
    [[nodiscard]] void* host_workspace(std::size_t bytes) {
        const std::size_t held = host_workspaces_.empty() ? 0 : host_workspaces_.back().size();
        if (bytes == 0) return nullptr;
        if (bytes > held) host_workspaces_.emplace_back(std::max(bytes, 2 * held));
        return host_workspaces_.back().data();
    }

    /// Hands the handles on to later contexts. The stream must have finished all its work.
    void close() noexcept {
        if (!own_.empty()) shared_detail::spare_handles().give_back(own_);
    }

private:
    [[nodiscard]] handle_set& own() {
        if (own_.empty()) own_ = shared_detail::spare_handles().take(device_);
        return own_.front();
    }

    template <class Handle, class Status>
    static Handle made_once(owned<Handle, Status>& held, Status (*make)(Handle*), Status (*destroy)(Handle),
                            const char* call) {
        if (held) return held.get();
        Handle made = nullptr;
        check(make(&made), call);
        held = {made, destroy};
        return made;
    }

    /// Checks the stream of a borrowed handle, which its owner may have changed since the last call.
    template <class Handle, class Status>
    Handle checked(Handle lent, Status (*stream_of)(Handle, cudaStream_t*), const char* library) const {
        cudaStream_t found = nullptr;
        check(stream_of(lent, &found), "reading a borrowed handle's stream");
        if (found != stream_ && found != library_stream()) {
            fail<device_error>("cuda", "the borrowed ", library, " handle must be set to the context's stream");
        }
        return lent;
    }

    /// The libraries are given null for the legacy stream, because cuSOLVER is known to fail on a special stream
    /// handle.
    [[nodiscard]] cudaStream_t library_stream() const noexcept {
        return stream_ == cudaStreamLegacy ? nullptr : stream_;
    }

    cublasHandle_t lent_blas_;
    cusolverDnHandle_t lent_solver_;
    int device_;
    cudaStream_t stream_;
    /// The stream that each handle is set to. Empty until this context first uses the handle, which until then may be
    /// set to the stream of an earlier context.
    std::optional<cudaStream_t> blas_stream_, solver_stream_;
    std::vector<std::vector<std::byte>> host_workspaces_;
    /// At most one set. It is a list so that `spare_handles` can take it back without allocating.
    std::list<handle_set> own_;
};

}  // namespace ream::inline REAM_TARGET::detail::cuda

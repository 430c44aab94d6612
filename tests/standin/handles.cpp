// Creating, configuring and destroying handles.
#include "handles.hpp"

#include <deque>
#include <set>

#include "arena.hpp"
#include "stream.hpp"

using namespace standin;

namespace {

struct object {
    int device;
    cudaStream_t stream = nullptr;
    bool sorts = true;
    cublasPointerMode_t pointer_mode = CUBLAS_POINTER_MODE_HOST;
};

// One per type of handle, so that one kind cannot pass for another.
template <class Handle>
struct registry {
    std::deque<object> all;  // never shrinks, so no handle is issued twice
    std::set<Handle> live;
};

template <class Handle>
std::set<Handle>& live() {
    return immortal<registry<Handle>>().live;
}

template <class Handle>
object& find(Handle handle) {
    require(live<Handle>().contains(handle), "a handle or parameter object", "is not alive");
    return *reinterpret_cast<object*>(handle);
}

template <class Handle>
cudaStream_t stream_on_current_device(Handle handle) {
    require(find(handle).device == current_device(), "the handle", "belongs to another device");
    return find(handle).stream;
}

template <class Handle>
outcome create(const char* name, Handle* result) {
    return attempt(name, role::other, [&] {
        require_host("the result", result);
        *result = reinterpret_cast<Handle>(&immortal<registry<Handle>>().all.emplace_back(object{current_device()}));
        live<Handle>().insert(*result);
    });
}

template <class Handle>
outcome destroy(const char* name, Handle handle) {
    return attempt(name, role::release, [&] {
        find(handle);
        live<Handle>().erase(handle);
        if (std::is_same_v<Handle, cublasHandle_t> || std::is_same_v<Handle, cusolverDnHandle_t>) synchronise(nullptr);
    });
}

template <class Handle>
outcome set_stream(const char* name, Handle handle, cudaStream_t stream) {
    return attempt(name, role::other, [&] {
        find_stream(stream);
        find(handle).stream = stream;
    });
}

template <class Handle>
outcome get_stream(const char* name, Handle handle, cudaStream_t* stream) {
    return attempt(name, role::other, [&] {
        require_host("streamId", stream);
        *stream = find(handle).stream;
    });
}

cublasStatus_t blas(outcome result) {
    if (result == outcome::done) return CUBLAS_STATUS_SUCCESS;
    return result == outcome::refused ? CUBLAS_STATUS_INVALID_VALUE : CUBLAS_STATUS_EXECUTION_FAILED;
}

cusolverStatus_t solver(outcome result) {
    if (result == outcome::done) return CUSOLVER_STATUS_SUCCESS;
    return result == outcome::refused ? CUSOLVER_STATUS_INVALID_VALUE : CUSOLVER_STATUS_EXECUTION_FAILED;
}

}  // namespace

namespace standin {

cudaStream_t stream_of(cublasHandle_t handle) { return stream_on_current_device(handle); }
cudaStream_t stream_of(cusolverDnHandle_t handle) { return stream_on_current_device(handle); }

void require_params(cusolverDnParams_t params) {
    if (params != nullptr) find(params);
}

void require_params(syevjInfo_t params) { find(params); }

bool sorts_values(gesvdjInfo_t params) { return find(params).sorts; }

cublasStatus_t status_for(cublasHandle_t, outcome result) { return blas(result); }
cusolverStatus_t status_for(cusolverDnHandle_t, outcome result) { return solver(result); }

std::int64_t live_handles() {
    return std::ssize(live<cublasHandle_t>()) + std::ssize(live<cusolverDnHandle_t>()) +
           std::ssize(live<cusolverDnParams_t>()) + std::ssize(live<gesvdjInfo_t>()) + std::ssize(live<syevjInfo_t>());
}

}  // namespace standin

cublasStatus_t cublasCreate(cublasHandle_t* handle) { return blas(create(__func__, handle)); }
cublasStatus_t cublasDestroy(cublasHandle_t handle) { return blas(destroy(__func__, handle)); }

cublasStatus_t cublasSetStream(cublasHandle_t handle, cudaStream_t streamId) {
    return blas(set_stream(__func__, handle, streamId));
}

cublasStatus_t cublasGetStream(cublasHandle_t handle, cudaStream_t* streamId) {
    return blas(get_stream(__func__, handle, streamId));
}

cublasStatus_t cublasSetPointerMode(cublasHandle_t handle, cublasPointerMode_t mode) {
    return blas(attempt(__func__, role::other, [&] { find(handle).pointer_mode = mode; }));
}

cublasStatus_t cublasGetPointerMode(cublasHandle_t handle, cublasPointerMode_t* mode) {
    return blas(attempt(__func__, role::other, [&] { *mode = find(handle).pointer_mode; }));
}

const char* cublasGetStatusName(cublasStatus_t status) {
    if (status == CUBLAS_STATUS_SUCCESS) return "CUBLAS_STATUS_SUCCESS";
    return status == CUBLAS_STATUS_INVALID_VALUE ? "CUBLAS_STATUS_INVALID_VALUE" : "CUBLAS_STATUS_EXECUTION_FAILED";
}

const char* cublasGetStatusString(cublasStatus_t status) { return cublasGetStatusName(status); }

cusolverStatus_t cusolverDnCreate(cusolverDnHandle_t* handle) { return solver(create(__func__, handle)); }
cusolverStatus_t cusolverDnDestroy(cusolverDnHandle_t handle) { return solver(destroy(__func__, handle)); }

cusolverStatus_t cusolverDnSetStream(cusolverDnHandle_t handle, cudaStream_t streamId) {
    return solver(set_stream(__func__, handle, streamId));
}

cusolverStatus_t cusolverDnGetStream(cusolverDnHandle_t handle, cudaStream_t* streamId) {
    return solver(get_stream(__func__, handle, streamId));
}

cusolverStatus_t cusolverDnCreateParams(cusolverDnParams_t* params) { return solver(create(__func__, params)); }
cusolverStatus_t cusolverDnDestroyParams(cusolverDnParams_t params) { return solver(destroy(__func__, params)); }

cusolverStatus_t cusolverDnCreateSyevjInfo(syevjInfo_t* info) { return solver(create(__func__, info)); }
cusolverStatus_t cusolverDnDestroySyevjInfo(syevjInfo_t info) { return solver(destroy(__func__, info)); }

cusolverStatus_t cusolverDnCreateGesvdjInfo(gesvdjInfo_t* info) { return solver(create(__func__, info)); }
cusolverStatus_t cusolverDnDestroyGesvdjInfo(gesvdjInfo_t info) { return solver(destroy(__func__, info)); }

// LAPACK does the work, so the tolerance and the number of sweeps are checked and then have no effect.
cusolverStatus_t cusolverDnXgesvdjSetTolerance(gesvdjInfo_t info, double tolerance) {
    return solver(attempt(__func__, role::other, [&] {
        find(info);
        require(tolerance >= 0, "tolerance", "is negative or NaN");
    }));
}

cusolverStatus_t cusolverDnXgesvdjSetMaxSweeps(gesvdjInfo_t info, int max_sweeps) {
    return solver(attempt(__func__, role::other, [&] {
        find(info);
        require(max_sweeps > 0, "max_sweeps", "is not positive");
    }));
}

cusolverStatus_t cusolverDnXgesvdjSetSortEig(gesvdjInfo_t info, int sort_svd) {
    return solver(attempt(__func__, role::other, [&] { find(info).sorts = sort_svd != 0; }));
}

// The entry points of the CUDA runtime, and launches.
#include <cuda_runtime_api.h>
#include <thrust/system_error.h>

#include <algorithm>
#include <utility>

#include "arena.hpp"
#include "call.hpp"
#include "policy.hpp"
#include "stream.hpp"

using namespace standin;

namespace {

thread_local cudaError_t last_error = cudaSuccess;

cudaError_t remember(cudaError_t error) { return last_error = error; }

template <class Body>
cudaError_t runtime_call(const char* name, role what, const Body& body) {
    const outcome result = attempt(name, what, body);
    if (result == outcome::done) return cudaSuccess;
    if (result == outcome::refused) return remember(cudaErrorInvalidValue);
    return remember(what == role::allocation ? cudaErrorMemoryAllocation : cudaErrorLaunchFailure);
}

template <class Allocate>
cudaError_t allocation_call(const char* name, void** result, std::size_t bytes, const Allocate& allocate) {
    const cudaError_t error = runtime_call(name, role::allocation, [&] {
        require_host("the result", result);
        *result = bytes == 0 ? nullptr : allocate();
    });
    return error == cudaSuccess && bytes > 0 && *result == nullptr ? remember(cudaErrorMemoryAllocation) : error;
}

template <class Body>
cudaError_t synchronising_call(const char* name, const Body& body) {
    const std::lock_guard lock(immortal<std::recursive_mutex>());
    const cudaError_t error = runtime_call(name, role::other, body);
    if (error == cudaErrorLaunchFailure) abandon_host_memory();
    return error;
}

void use_range(const char* name, const void* data, std::size_t bytes, stream& on, bool writes) {
    arena::block_holding(name, data, bytes).use(name, on, writes);
}

void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, stream& on) {
    const bool inferred = kind == cudaMemcpyDefault;
    const bool both = kind == cudaMemcpyDeviceToDevice;
    const bool to_device = inferred ? arena::contains(to) : both || kind == cudaMemcpyHostToDevice;
    const bool from_device = inferred ? arena::contains(from) : both || kind == cudaMemcpyDeviceToHost;
    to_device ? use_range("dst", to, bytes, on, true) : require_host("dst", to);
    from_device ? use_range("src", from, bytes, on, false) : require_host("src", from);
    const auto [low, high] =
        std::minmax({reinterpret_cast<std::uintptr_t>(to), reinterpret_cast<std::uintptr_t>(from)});
    require(high - low >= bytes, "dst", "overlaps src");

    // A pageable source is staged before the call returns; a pinned one is read when the stream gets there.
    if (arena::is_pinned(from, bytes)) hold_host_memory(on, from, bytes);
    const arena::opened open;
    if (to_device) {
        std::memcpy(to, from, bytes);
    } else {
        arena::is_pinned(to, bytes);  // for its range check
        deliver_later(on, to, from, bytes);
    }
}

std::pair<const char*, const char*> name_and_text(cudaError_t error) {
    switch (error) {
        case cudaSuccess: return {"cudaSuccess", "no error"};
        case cudaErrorInvalidValue: return {"cudaErrorInvalidValue", "invalid argument"};
        case cudaErrorMemoryAllocation: return {"cudaErrorMemoryAllocation", "out of memory"};
        case cudaErrorInsufficientDriver: return {"cudaErrorInsufficientDriver", "no usable driver"};
        case cudaErrorInvalidDevice: return {"cudaErrorInvalidDevice", "invalid device ordinal"};
        case cudaErrorLaunchFailure: return {"cudaErrorLaunchFailure", "failure requested by the test"};
        default: return {"cudaErrorUnknown", "unknown error"};
    }
}

}  // namespace

void standin::launch(cudaStream_t stream, std::int64_t threads, void (*body)(void*), void* closure) {
    if (threads == 0) return;
    const outcome result = attempt("launch", role::launch, [&] {
        require(threads > 0, "the number of threads", "is negative");
        working_stream(stream);
        const arena::opened open;
        body(closure);
    });
    if (result != outcome::done) throw thrust::system_error(EIO, thrust::generic_category(), "parallel_for failed");
}

cudaError_t cudaMalloc(void** devPtr, size_t size) {
    return allocation_call(__func__, devPtr, size, [&] { return arena::allocate(size, false); });
}

cudaError_t cudaMallocAsync(void** devPtr, size_t size, cudaStream_t hStream) {
    return allocation_call(__func__, devPtr, size, [&] {
        stream& on = working_stream(hStream);
        void* data = arena::allocate(size, true);
        if (data != nullptr) use_range("the block", data, size, on, true);
        return data;
    });
}

cudaError_t cudaMallocHost(void** ptr, size_t size) {
    return allocation_call(__func__, ptr, size, [&] { return arena::allocate_pinned(size); });
}

cudaError_t cudaFree(void* devPtr) {
    return runtime_call(__func__, role::release, [&] {
        if (devPtr == nullptr) return;
        // cudaFree waits for the device, except for memory from cudaMallocAsync.
        const arena::block& block = arena::block_starting_at(devPtr);
        if (!block.stream_ordered) synchronise(nullptr);
        require(block.last_use.finished(), "the block", "is still in use");
        arena::release(devPtr);
    });
}

cudaError_t cudaFreeAsync(void* devPtr, cudaStream_t hStream) {
    return runtime_call(__func__, role::release, [&] {
        if (devPtr == nullptr) return;
        arena::block_starting_at(devPtr).use("the block", find_stream(hStream), true);
        arena::release(devPtr);
    });
}

cudaError_t cudaFreeHost(void* ptr) {
    return runtime_call(__func__, role::release, [&] {
        if (ptr == nullptr) return;
        synchronise(nullptr);
        arena::release_pinned(ptr);
    });
}

cudaError_t cudaMemcpyAsync(void* dst, const void* src, size_t count, cudaMemcpyKind kind, cudaStream_t stream) {
    return runtime_call(__func__, role::copy, [&] {
        auto& on = find_stream(stream);
        if (count > 0) copy(dst, src, count, kind, on);
    });
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
    return runtime_call(__func__, role::memset, [&] {
        auto& on = find_stream(stream);
        if (count == 0) return;
        use_range("devPtr", devPtr, count, on, true);
        const arena::opened open;
        std::memset(devPtr, value, count);
    });
}

cudaError_t cudaMemGetInfo(size_t* free, size_t* total) {
    return runtime_call(__func__, role::other, [&] {
        require_host("free", free);
        require_host("total", total);
        *total = immortal<settings>().memory_limit;
        *free = *total - std::min(*total, arena::live_bytes());
    });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* pStream, unsigned int flags) {
    return runtime_call(__func__, role::other, [&] {
        require_host("pStream", pStream);
        require(flags == cudaStreamDefault || flags == cudaStreamNonBlocking, "flags", "is not a stream flag");
        *pStream = create_stream(flags == cudaStreamDefault);
    });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return runtime_call(__func__, role::release, [&] { destroy_stream(stream); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return synchronising_call(__func__, [&] { synchronise(&find_stream(stream)); });
}

cudaError_t cudaDeviceSynchronize() {
    return synchronising_call(__func__, [] { synchronise(nullptr); });
}

cudaError_t cudaGetDeviceCount(int* count) {
    int found = 0;
    const cudaError_t error = runtime_call(__func__, role::other, [&] {
        require_host("count", count);
        found = immortal<settings>().device_count;
        if (found > 0) *count = found;
    });
    return error == cudaSuccess && found <= 0 ? remember(cudaErrorInsufficientDriver) : error;
}

cudaError_t cudaGetDevice(int* device) {
    return runtime_call(__func__, role::other, [&] {
        require_host("device", device);
        *device = current_device();
    });
}

cudaError_t cudaSetDevice(int device) {
    const cudaError_t error = runtime_call(__func__, role::other, [&] {
        if (0 <= device && device < immortal<settings>().device_count) current_device() = device;
    });
    return error == cudaSuccess && current_device() != device ? remember(cudaErrorInvalidDevice) : error;
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char* cudaGetErrorName(cudaError_t error) { return name_and_text(error).first; }

const char* cudaGetErrorString(cudaError_t error) { return name_and_text(error).second; }

// The entry points of the CUDA runtime, and launches.
#include "runtime.hpp"

#include <thrust/system_error.h>

#include <algorithm>
#include <deque>
#include <set>
#include <utility>

#include "block.hpp"
#include "graphs.hpp"
#include "policy.hpp"
#include "stream.hpp"

using namespace standin;

namespace {

thread_local cudaError_t last_error = cudaSuccess;

struct memory_pools {
    std::deque<int> devices;  // never shrinks, so no handle is issued twice
    std::set<const void*> live;
};

int device_of(cudaMemPool_t pool) {
    require(immortal<memory_pools>().live.contains(pool), "the pool", "is not alive");
    return *reinterpret_cast<int*>(pool);
}

template <class Allocate>
cudaError_t allocation_call(const char* name, void** result, std::size_t bytes, const Allocate& allocate) {
    const cudaError_t error = runtime_call(name, role::allocation, [&] {
        require_host("the result", result);
        forbid_during_capture("an allocation");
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

void* allocate_on(cudaStream_t handle, std::size_t bytes) {
    stream& on = working_stream(handle);
    void* data = arena::allocate(bytes, true);
    if (data != nullptr) use_range("the block", data, bytes, on, true);
    return data;
}

void copy(void* to, const void* from, std::size_t bytes, cudaMemcpyKind kind, stream& on) {
    const bool inferred = kind == cudaMemcpyDefault;
    const bool both = kind == cudaMemcpyDeviceToDevice;
    const bool to_device = inferred ? arena::contains(to) : both || kind == cudaMemcpyHostToDevice;
    const bool from_device = inferred ? arena::contains(from) : both || kind == cudaMemcpyDeviceToHost;
    to_device ? use_range("dst", to, bytes, on, true) : require_host("dst", to);
    from_device ? use_range("src", from, bytes, on, false) : require_host("src", from);
    if (to_device != from_device) count_transfer(bytes);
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

cudaError_t standin::remember(cudaError_t error) { return last_error = error; }

bool& standin::has_context() {
    thread_local bool is_current = false;
    return is_current;
}

std::vector<const void*> standin::words_of(const void* arguments, std::size_t bytes) {
    std::vector<const void*> words((bytes - 1) / sizeof(void*) + 1);
    std::memcpy(words.data(), arguments, bytes);
    return words;
}

void standin::use_blocks_among(const std::vector<const void*>& words, stream& on) {
    for (const void* word : words) {
        if (arena::block* block = arena::find_block(word)) block->use("a kernel's operand", on, false);
    }
}

void standin::launch(cudaStream_t stream, std::int64_t threads, void (*body)(const void*), const void* arguments,
                     std::size_t bytes) {
    if (threads == 0) return;
    const outcome result = attempt("launch", role::launch, [&] {
        require(threads > 0, "the number of threads", "is negative");
        run_or_capture(working_stream(stream), [body, words = words_of(arguments, bytes)](standin::stream& on) {
            use_blocks_among(words, on);
            const arena::opened open;
            body(words.data());
        });
    });
    if (result != outcome::done) throw thrust::system_error(EIO, thrust::generic_category(), "parallel_for failed");
}

cudaError_t standin::launch_blocks(cudaStream_t stream, unsigned blocks, unsigned threads,
                                   void (*body)(const void*, unsigned, unsigned), const void* arguments,
                                   std::size_t bytes) {
    return runtime_call("launch", role::launch, [&] {
        run_or_capture(working_stream(stream), [=, words = words_of(arguments, bytes)](standin::stream& on) {
            use_blocks_among(words, on);
            const arena::opened open;
            const hardware& model = modelled_hardware();
            run_grid(
                blocks, threads, [&] { body(words.data(), *model.block_index(), *model.thread_index()); }, false);
        });
    });
}

void standin::barrier() { modelled_hardware().barrier(0, 0); }

cudaError_t cudaMalloc(void** devPtr, size_t size) {
    return allocation_call(__func__, devPtr, size, [&] { return arena::allocate(size, false); });
}

cudaError_t cudaMallocAsync(void** devPtr, size_t size, cudaStream_t hStream) {
    return allocation_call(__func__, devPtr, size, [&] { return allocate_on(hStream, size); });
}

cudaError_t cudaMallocFromPoolAsync(void** ptr, size_t size, cudaMemPool_t memPool, cudaStream_t stream) {
    return allocation_call(__func__, ptr, size, [&] {
        require(device_of(memPool) == current_device(), "the pool", "belongs to another device");
        return allocate_on(stream, size);
    });
}

cudaError_t cudaMemPoolCreate(cudaMemPool_t* memPool, const cudaMemPoolProps* poolProps) {
    return runtime_call(__func__, role::other, [&] {
        require(poolProps->allocType == cudaMemAllocationTypePinned &&
                    poolProps->location.type == cudaMemLocationTypeDevice,
                "the pool", "must be of pinned device memory");
        auto& pools = immortal<memory_pools>();
        *memPool = reinterpret_cast<cudaMemPool_t>(&pools.devices.emplace_back(poolProps->location.id));
        pools.live.insert(*memPool);
    });
}

cudaError_t cudaMemPoolSetAttribute(cudaMemPool_t memPool, cudaMemPoolAttr attr, void* value) {
    return runtime_call(__func__, role::other, [&] {
        device_of(memPool);
        require(attr == cudaMemPoolAttrReleaseThreshold, "the attribute", "is not modelled");
        require_host("value", value, sizeof(std::uint64_t));
    });
}

cudaError_t cudaMemPoolTrimTo(cudaMemPool_t memPool, size_t /*minBytesToKeep*/) {
    return runtime_call(__func__, role::other, [&] { device_of(memPool); });
}

cudaError_t cudaMemPoolDestroy(cudaMemPool_t memPool) {
    return runtime_call(__func__, role::release, [&] {
        require(immortal<memory_pools>().live.erase(memPool) == 1, "the pool", "is not alive");
    });
}

cudaError_t cudaPointerGetAttributes(cudaPointerAttributes* attributes, const void* ptr) {
    return runtime_call(__func__, role::other, [&] {
        *attributes = {};
        if (arena::is_pinned(ptr, 1)) attributes->type = cudaMemoryTypeHost;
        if (const arena::block* block = arena::find_block(ptr)) {
            attributes->type = cudaMemoryTypeDevice;
            attributes->device = block->device;
        }
    });
}

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attr, int /*device*/) {
    return runtime_call(__func__, role::other, [&] {
        const bool is_capability =
            attr == cudaDevAttrComputeCapabilityMajor || attr == cudaDevAttrComputeCapabilityMinor;
        require(is_capability || attr == cudaDevAttrPageableMemoryAccess, "the attribute", "is not modelled");
        *value = attr == cudaDevAttrComputeCapabilityMajor ? 9 : 0;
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
        arena::block& block = arena::block_starting_at(devPtr);
        stream& on = find_stream(hStream);
        require(!on.capturing, "a free", "cannot be captured");
        require(block.device == (on.device < 0 ? current_device() : on.device), "the block", "is on another device");
        block.use("the block", on, true);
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
        if (on.capturing && kind != cudaMemcpyDeviceToDevice) forbid_during_capture("a copy to or from the host");
        if (count > 0) run_or_capture(on, [=](standin::stream& now) { copy(dst, src, count, kind, now); });
    });
}

cudaError_t cudaMemsetAsync(void* devPtr, int value, size_t count, cudaStream_t stream) {
    return runtime_call(__func__, role::memset, [&] {
        auto& on = find_stream(stream);
        if (count == 0) return;
        run_or_capture(on, [=](standin::stream& now) {
            use_range("devPtr", devPtr, count, now, true);
            const arena::opened open;
            std::memset(devPtr, value, count);
        });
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

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned int /*flags*/) {
    return runtime_call(__func__, role::other, [&] { *event = create_event(); });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return runtime_call(__func__, role::release, [&] { destroy_event(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return runtime_call(__func__, role::other, [&] { record_event(event, stream); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return synchronising_call(__func__, [&] { synchronise_event(event); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned int /*flags*/) {
    return runtime_call(__func__, role::other, [&] { await_event(event, find_stream(stream)); });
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
        has_context() = true;
    });
    return error == cudaSuccess && current_device() != device ? remember(cudaErrorInvalidDevice) : error;
}

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char* cudaGetErrorName(cudaError_t error) { return name_and_text(error).first; }

const char* cudaGetErrorString(cudaError_t error) { return name_and_text(error).second; }

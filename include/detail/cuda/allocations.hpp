// The device memory that ream owns, and the streams that have used each block, so that a free follows them all.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "stream.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

class allocations {
public:
    /// A pool of ream's own: the default one gives its memory back at every synchronisation, and is not ours to change.
    [[nodiscard]] cudaMemPool_t pool_of(int device) {
        const std::lock_guard lock(mutex_);
        cudaMemPool_t& pool = pools_[device];
        if (pool != nullptr) return pool;
        cudaMemPoolProps properties{};
        properties.allocType = cudaMemAllocationTypePinned;
        properties.location = {cudaMemLocationTypeDevice, device};
        cudaMemPool_t made = nullptr;
        check(cudaMemPoolCreate(&made, &properties), "cudaMemPoolCreate");
        owned<cudaMemPool_t> held(made, cudaMemPoolDestroy);
        std::uint64_t retained = std::numeric_limits<std::uint64_t>::max();
        check(cudaMemPoolSetAttribute(made, cudaMemPoolAttrReleaseThreshold, &retained), "cudaMemPoolSetAttribute");
        return pool = held.release();
    }

    /// Null if memory has run out.
    [[nodiscard]] void* try_allocate(std::size_t bytes, cudaMemPool_t pool, const std::shared_ptr<queue>& owner) {
        void* data = nullptr;
        const cudaError_t status = cudaMallocFromPoolAsync(&data, bytes, pool, owner->stream);
        if (status == cudaErrorMemoryAllocation) {
            (void)cudaGetLastError();
            return nullptr;
        }
        check(status, "cudaMallocFromPoolAsync");
        const std::lock_guard lock(mutex_);
        blocks_.insert_or_assign(address(data), block{bytes, owner, {}});
        return data;
    }

    void release(void* data) noexcept {
        const std::lock_guard lock(mutex_);
        const auto entry = blocks_.extract(address(data));
        const queue& owner = *entry.mapped().owner;
        const on_device there(owner);
        bool safe = true;
        for (const auto& guest : entry.mapped().guests) {
            if (order(*guest, owner) == cudaSuccess) continue;
            const on_device waiting(*guest);
            safe = cudaStreamSynchronize(guest->stream) == cudaSuccess && safe;
        }
        if (!safe || cudaFreeAsync(data, owner.stream) != cudaSuccess) (void)cudaGetLastError();
    }

    /// Notes that `user` works on the block around `data`. Returns the block's device, or -1 if it is not ream's.
    int note_use(const void* data, const std::shared_ptr<queue>& user) {
        const std::lock_guard lock(mutex_);
        const auto next = blocks_.upper_bound(address(data));
        if (next == blocks_.begin()) return -1;
        auto& [start, b] = *std::prev(next);
        if (address(data) - start >= b.bytes) return -1;
        const bool follows = b.owner == user || (user->stream == cudaStreamLegacy && user->is_same_as(*b.owner));
        if (!follows && std::find(b.guests.begin(), b.guests.end(), user) == b.guests.end()) {
            // The queues of closed contexts have all become the legacy stream, for which one entry will do.
            const auto is_legacy = [](const auto& q) { return q->stream == cudaStreamLegacy; };
            if (const auto kept = std::find_if(b.guests.begin(), b.guests.end(), is_legacy); kept != b.guests.end()) {
                const auto repeats = [&](const auto& q) { return q->is_same_as(**kept); };
                b.guests.erase(std::remove_if(kept + 1, b.guests.end(), repeats), b.guests.end());
            }
            b.guests.push_back(user);
        }
        return b.owner->device;
    }

    /// As `order`, for a queue whose context another thread may be closing.
    void wait_for(const queue& first, const queue& second) {
        const std::lock_guard lock(mutex_);
        check(order(first, second), "ordering two streams");
    }

    /// Lets go of a stream that has drained.
    void close(queue& q) noexcept {
        const std::lock_guard lock(mutex_);
        q.stream = cudaStreamLegacy;
    }

private:
    struct block {
        std::size_t bytes;
        std::shared_ptr<queue> owner;
        std::vector<std::shared_ptr<queue>> guests;
    };

    static std::uintptr_t address(const void* data) noexcept { return reinterpret_cast<std::uintptr_t>(data); }

    std::mutex mutex_;
    std::map<int, cudaMemPool_t> pools_;
    std::map<std::uintptr_t, block> blocks_;
};

}  // namespace ream::inline REAM_TARGET::detail::cuda

namespace ream::shared_detail {

/// Never destroyed, because static arrays are released at any time.
[[nodiscard]] REAM_SHARED_STATE detail::cuda::allocations& device_allocations() {
    static auto* const kept = new detail::cuda::allocations;
    return *kept;
}

}  // namespace ream::shared_detail

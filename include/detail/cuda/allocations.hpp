// Tracks the device memory that ream has allocated or borrowed, and which streams have used each block, so that a block
// is freed only after the work queued on all of those streams.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <limits>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "../graph/strided_layout.hpp"
#include "stream.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

class allocations {
    using queues = std::vector<std::shared_ptr<queue>>;
    /// Memory that belongs to another library, such as a DLPack tensor, and the streams on which ream has used it.
    struct loan {
        strided_layout layout;
        queues users;
    };

public:
    using loan_handle = std::list<loan>::iterator;

    /// ream makes a pool of its own for each device. The default pool gives its memory back at every synchronisation,
    /// and its settings belong to the application.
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

    /// Frees a block on its owner's stream, after the work of every other stream that has used the block. If that order
    /// cannot be ensured, the block is leaked.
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

    /// Notes that `user` works on the block or loan that contains `data`. Returns the block's device, or -1 if ream did
    /// not allocate it.
    int note_use(const void* data, const std::shared_ptr<queue>& user) {
        const std::lock_guard lock(mutex_);
        for (loan& l : loans_) {
            if (holds(l, data)) add_once(l.users, user);
        }
        block* const b = block_around(data);
        if (b == nullptr) return -1;
        const bool follows = b->owner == user || (user->stream == cudaStreamLegacy && user->is_same_as(*b->owner));
        if (!follows) add_once(b->guests, user);
        return b->owner->device;
    }

    /// Starts to record which streams work on memory that ream did not allocate.
    [[nodiscard]] loan_handle begin_loan(const strided_layout& layout) {
        const std::lock_guard lock(mutex_);
        return loans_.insert(loans_.end(), {layout, {}});
    }

    /// The host waits for every stream that used the loan, since the memory's owner knows nothing of those streams.
    void end_loan(loan_handle ended) noexcept {
        std::unique_lock lock(mutex_);
        const queues users = std::move(ended->users);
        loans_.erase(ended);
        if (await(users, lock) != cudaSuccess) (void)cudaGetLastError();
    }

    /// The host waits for every stream that is known to have used the memory around `data`.
    void await_users(const void* data) {
        std::unique_lock lock(mutex_);
        queues users;
        if (const block* b = block_around(data)) (users = b->guests).push_back(b->owner);
        for (const loan& l : loans_) {
            if (holds(l, data)) users.insert(users.end(), l.users.begin(), l.users.end());
        }
        check(await(users, lock), "waiting for the streams that used an array");
    }

    /// Calls `order` (stream.hpp) under the lock, because another thread may be closing the context of either queue.
    void wait_for(const queue& first, const queue& second) {
        const std::lock_guard lock(mutex_);
        check(order(first, second), "ordering two streams");
    }

    /// Points the queue of a closing context at the legacy stream. Its own stream must have finished all work.
    void close(queue& q) noexcept {
        const std::lock_guard lock(mutex_);
        q.stream = cudaStreamLegacy;
    }

private:
    struct block {
        std::size_t bytes;
        std::shared_ptr<queue> owner;
        /// The other queues that have used the block.
        queues guests;
    };

    static std::uintptr_t address(const void* data) noexcept { return reinterpret_cast<std::uintptr_t>(data); }

    [[nodiscard]] block* block_around(const void* data) noexcept {
        const auto next = blocks_.upper_bound(address(data));
        if (next == blocks_.begin()) return nullptr;
        auto& [start, b] = *std::prev(next);
        return address(data) - start < b.bytes ? &b : nullptr;
    }

    [[nodiscard]] static bool holds(const loan& l, const void* data) noexcept {
        return overlap(l.layout, {.base = static_cast<char*>(const_cast<void*>(data)), .element_bytes = 1});
    }

    static void add_once(queues& known, const std::shared_ptr<queue>& user) {
        if (std::find(known.begin(), known.end(), user) != known.end()) return;
        // The queues of closed contexts all name the legacy stream now. Their repeats are dropped, to keep the list
        // short.
        const auto is_legacy = [](const auto& q) { return q->stream == cudaStreamLegacy; };
        if (const auto kept = std::find_if(known.begin(), known.end(), is_legacy); kept != known.end()) {
            const auto repeats = [&](const auto& q) { return q->is_same_as(**kept); };
            known.erase(std::remove_if(kept + 1, known.end(), repeats), known.end());
        }
        known.push_back(user);
    }

    /// The host waits for each of `users`. The lock keeps a stream alive while an event is recorded on it, and is
    /// released during the wait so that other threads can go on.
    [[nodiscard]] static cudaError_t await(const queues& users, std::unique_lock<std::mutex>& lock) noexcept {
        cudaError_t worst = cudaSuccess;
        for (const auto& user : users) {
            owned<cudaEvent_t> event(nullptr, nullptr);
            cudaError_t status = record_event(*user, event);
            lock.unlock();
            if (status == cudaSuccess) status = cudaEventSynchronize(event.get());
            lock.lock();
            if (status != cudaSuccess) worst = status;
        }
        return worst;
    }

    std::mutex mutex_;
    std::map<int, cudaMemPool_t> pools_;
    std::map<std::uintptr_t, block> blocks_;
    std::list<loan> loans_;
};

}  // namespace ream::inline REAM_TARGET::detail::cuda

namespace ream::shared_detail {

/// The process's one record. It is never destroyed, because a static array may be freed at any time during exit.
[[nodiscard]] REAM_SHARED_STATE detail::cuda::allocations& device_allocations() {
    static auto* const kept = new detail::cuda::allocations;
    return *kept;
}

}  // namespace ream::shared_detail

// Keeps the library handles of closed contexts, for the next context to use. A context may be a static or a
// thread_local, and destroying a handle in such a destructor can crash, since the library may already be unloaded. A
// context cannot tell whether that is so.
#pragma once

#include <cstddef>
#include <list>
#include <mutex>

#include "stream.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

struct handle_set {
    int device;
    owned<cublasHandle_t, cublasStatus_t> blas{nullptr, nullptr};
    owned<cusolverDnHandle_t, cusolverStatus_t> solver{nullptr, nullptr};
    owned<cusolverDnParams_t, cusolverStatus_t> options{nullptr, nullptr};
    owned<gesvdjInfo_t, cusolverStatus_t> svd_options{nullptr, nullptr};
    owned<syevjInfo_t, cusolverStatus_t> eigh_options{nullptr, nullptr};
};

/// Sets are passed around as lists, so that giving one back is a splice and allocates nothing.
class spare_handles {
public:
    /// A list of one set for the device. The set may have no handles yet.
    [[nodiscard]] std::list<handle_set> take(int device) {
        std::list<handle_set> taken = take_up_to(1, device);
        if (taken.empty()) taken.push_back({device});
        return taken;
    }

    /// No queued work may still use these handles.
    void give_back(std::list<handle_set>& sets) noexcept {
        const std::lock_guard lock(mutex_);
        spare_.splice(spare_.begin(), sets);
    }

    /// Destroys the spare handles of a device, which must be the current one.
    void destroy(int device) { take_up_to(spare_.max_size(), device); }

private:
    std::list<handle_set> take_up_to(std::size_t count, int device) {
        const std::lock_guard lock(mutex_);
        std::list<handle_set> taken;
        for (auto next = spare_.begin(); next != spare_.end() && taken.size() < count;) {
            const auto set = next++;
            if (set->device == device) taken.splice(taken.end(), spare_, set);
        }
        return taken;
    }

    std::mutex mutex_;
    std::list<handle_set> spare_;
};

}  // namespace ream::inline REAM_TARGET::detail::cuda

namespace ream::shared_detail {

/// Never destroyed.
[[nodiscard]] REAM_SHARED_STATE detail::cuda::spare_handles& spare_handles() {
    static auto* const kept = new detail::cuda::spare_handles;
    return *kept;
}

}  // namespace ream::shared_detail

// Turns floating-point traps off while ream computes. Kernels select rather than branch, so they compute infinities and
// NaN that no result keeps, and those must not trap.
#pragma once

#include <cfenv>
#include <cstdint>

#include "config.hpp"
#include "target.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Whether the thread may have a trap enabled. On x86-64, saving and restoring the environment costs more than a small
/// evaluation, so it pays to ask first.
[[nodiscard]] inline bool may_trap() noexcept {
#if defined(__x86_64__) && !defined(__CUDA_ARCH__)
    // A set bit masks one exception. BLAS may use the x87 unit as well as SSE.
    constexpr std::uint32_t sse_masks = 0x1f80, x87_masks = 0x3f;
    std::uint32_t sse = 0;
    std::uint16_t x87 = 0;
    __asm__ volatile("stmxcsr %0\n\tfnstcw %1" : "=m"(sse), "=m"(x87));
    return (sse & sse_masks) != sse_masks || (x87 & x87_masks) != x87_masks;
#else
    return true;
#endif
}

/// While it lives, the calling thread traps nothing. A thread that had traps on gets them back at the end, with the
/// exception flags that it had before.
class masked_traps {
public:
    [[nodiscard]] masked_traps() noexcept {
        if (may_trap()) mask();
    }
    masked_traps(const masked_traps&) = delete;
    masked_traps& operator=(const masked_traps&) = delete;
    ~masked_traps() {
        if (has_saved_) restore();
    }

private:
    friend class callers_traps;

    /// The `masked_traps` that has saved this thread's environment, or null.
    static masked_traps*& in_force() noexcept {
        thread_local masked_traps* saver = nullptr;
        return saver;
    }

    [[gnu::cold, gnu::noinline]] void mask() noexcept {
        std::feholdexcept(&saved_);
        has_saved_ = true;
        in_force() = this;
    }
    [[gnu::cold, gnu::noinline]] void restore() noexcept {
        in_force() = nullptr;
        std::fesetenv(&saved_);
    }

    std::fenv_t saved_{};
    bool has_saved_ = false;
};

/// While it lives, the caller's own traps are on again inside a `masked_traps`. It is for a user's callback, and for
/// starting threads, which inherit the setting for life.
class callers_traps {
public:
    [[nodiscard]] callers_traps() noexcept {
        if (suspended_ != nullptr) suspended_->restore();
    }
    callers_traps(const callers_traps&) = delete;
    callers_traps& operator=(const callers_traps&) = delete;
    ~callers_traps() {
        if (suspended_ != nullptr) suspended_->mask();
    }

private:
    masked_traps* suspended_ = masked_traps::in_force();
};

}  // namespace ream::inline REAM_TARGET::detail

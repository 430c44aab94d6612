// Host memory for arrays and scratch.
#pragma once

#include <cstddef>
#include <cstdint>
#include <new>

#include "../base/pool.hpp"

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace ream::inline REAM_TARGET::detail::host {

inline constexpr std::size_t cache_line = 64;

/// The memory starts on a cache line. The byte before it holds its distance from the start of the allocated block.
[[nodiscard]] inline char* allocate_aligned(std::size_t bytes) {
    auto* block = static_cast<char*>(pool::allocate(bytes + cache_line));
    const std::size_t gap = cache_line - reinterpret_cast<std::uintptr_t>(block) % cache_line;
#if defined(__linux__) && defined(MADV_HUGEPAGE)
    // Huge pages cut the page faults of a fresh result, and the TLB misses of a tile that reads many items at once.
    if (constexpr std::size_t huge = std::size_t{1} << 21; bytes >= 2 * huge) {
        const std::size_t skipped = huge - reinterpret_cast<std::uintptr_t>(block) % huge;
        ::madvise(block + skipped, (bytes - skipped) / huge * huge, MADV_HUGEPAGE);
    }
#endif
    block[gap - 1] = static_cast<char>(gap);
    return block + gap;
}

inline void release_aligned(void* data, std::size_t bytes) noexcept {
    auto* start = static_cast<char*>(data);
    pool::release(start - start[-1], bytes + cache_line);
}

class buffer {
public:
    buffer() = default;
    buffer(const buffer&) = delete;
    buffer& operator=(const buffer&) = delete;
    ~buffer() { clear(); }

    /// Returns room for at least `bytes`. The contents are lost if the buffer grows.
    char* reserve(std::int64_t bytes) {
        if (data_ == nullptr || static_cast<std::size_t>(bytes) > bytes_) {
            clear();
            data_ = allocate_aligned(static_cast<std::size_t>(bytes));
            bytes_ = static_cast<std::size_t>(bytes);
        }
        return data_;
    }

private:
    void clear() noexcept {
        if (data_ != nullptr) release_aligned(data_, bytes_);
        data_ = nullptr;
    }

    char* data_ = nullptr;
    std::size_t bytes_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail::host

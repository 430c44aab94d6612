// Prefetches what the next tile will load and store, a few cache lines at a time between the kernels of the current
// tile. Divisions and square roots leave the memory system idle, so the fetches then cost no time.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../base/arena.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// Memory whose items follow each other with no gaps.
struct stream {
    const char* start;
    std::int64_t item_bytes;
};

class lookahead {
public:
    /// In cache lines. More at once would only queue behind the processor's outstanding misses.
    static constexpr std::int64_t longest_burst = 40;

    /// Sets what to fetch: `count` items of each stream, from item `first`. Each `advance` will ask for `burst` lines.
    void aim(std::span<const stream> streams, std::int64_t first, std::int64_t count, std::int64_t burst) noexcept {
        pending_ = streams;
        first_ = first;
        count_ = count;
        burst_ = burst;
        next_ = end_ = nullptr;
    }

    /// Fetches the next burst. A long kernel may spread a burst over several calls, by giving their number as `parts`.
    [[gnu::always_inline]] void advance(std::int64_t parts = 1) noexcept {
        if (next_ >= end_) {
            if (pending_.empty()) return;
            const stream s = pending_.back();
            pending_ = pending_.first(pending_.size() - 1);
            next_ = s.start + first_ * s.item_bytes;
            end_ = next_ + count_ * s.item_bytes;
        }
        const char* const from = next_;
        const std::int64_t bytes = std::min(64 * std::min((burst_ + parts - 1) / parts, longest_burst), end_ - from);
        for (std::int64_t at = 0; at < bytes; at += 64) __builtin_prefetch(from + at, 0, 2);
        next_ = from + bytes;
    }

private:
    std::span<const stream> pending_;
    const char *next_ = nullptr, *end_ = nullptr;
    std::int64_t first_ = 0, count_ = 0, burst_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail::host

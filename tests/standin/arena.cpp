// The allocator for device and pinned memory.
#include "arena.hpp"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <deque>
#include <map>

#include "call.hpp"

namespace standin {
namespace arena {
namespace {

constexpr std::size_t capacity = std::size_t{64} << 30;
constexpr std::size_t huge_page = std::size_t{2} << 20;
constexpr std::size_t alignment = 256;
constexpr std::size_t quarantine_bytes = std::size_t{256} << 10;

constexpr std::size_t round_up(std::size_t n, std::size_t unit) { return (n + unit - 1) / unit * unit; }

// A guard zone follows each block, to catch the overruns of a launch.
constexpr std::size_t footprint(std::size_t bytes) { return round_up(bytes, alignment) + alignment; }

void check_system_call(bool ok, const char* name) {
    if (ok) return;
    std::perror(name);
    std::abort();
}

// The cost of mprotect grows with the number of pages, so the pages are huge where the system allows it.
std::byte* reserve() {
    void* mapping = mmap(nullptr, capacity + huge_page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    check_system_call(mapping != MAP_FAILED, "mmap");
    const auto address = reinterpret_cast<std::uintptr_t>(mapping);
    std::byte* base = static_cast<std::byte*>(mapping) + (round_up(address, huge_page) - address);
    madvise(base, capacity, MADV_HUGEPAGE);
    return base;
}

struct memory {
    std::byte* base = reserve();
    std::byte* top = base;  // only what lies below is ever opened
    std::size_t open_bytes = 0;
    int open_scopes = 0;

    std::map<const std::byte*, block> blocks;
    std::size_t block_bytes = 0;
    std::map<const std::byte*, std::size_t> pinned;

    std::map<std::byte*, std::size_t> gaps;
    std::deque<std::pair<std::byte*, std::size_t>> quarantine;
    std::size_t quarantined_bytes = 0;

    // The lowest gap that fits, which keeps `top` low.
    std::byte* take(std::size_t bytes) {
        const auto gap = std::find_if(gaps.begin(), gaps.end(), [&](const auto& g) { return g.second >= bytes; });
        if (gap == gaps.end()) {
            if (bytes > capacity - static_cast<std::size_t>(top - base)) return nullptr;
            top += bytes;
            return top - bytes;
        }
        const auto [start, size] = *gap;
        gaps.erase(gap);
        if (size > bytes) gaps.emplace(start + bytes, size - bytes);
        return start;
    }

    void give_back(std::byte* start, std::size_t bytes) {
        if (const auto next = gaps.extract(start + bytes)) bytes += next.mapped();
        if (auto previous = gaps.lower_bound(start); previous != gaps.begin()) {
            --previous;
            if (previous->first + previous->second == start) {
                start = previous->first;
                bytes += previous->second;
                gaps.erase(previous);
            }
        }
        if (start + bytes == top) {
            top = start;
        } else {
            gaps.emplace(start, bytes);
        }
    }

    // Freed memory waits a while, so that a stale pointer does not land in the very next block.
    void retire(std::byte* start, std::size_t bytes) {
        quarantine.emplace_back(start, bytes);
        quarantined_bytes += bytes;
        while (quarantined_bytes > quarantine_bytes) {
            const auto [oldest, size] = quarantine.front();
            quarantine.pop_front();
            quarantined_bytes -= size;
            give_back(oldest, size);
        }
    }
};

/// The last entry that starts at or before `data`, or null.
template <class Map>
auto* entry_before(Map& map, const void* data) {
    const auto next = map.upper_bound(static_cast<const std::byte*>(data));
    return next == map.begin() ? nullptr : &*std::prev(next);
}

std::size_t distance(const void* from, const void* to) {
    return reinterpret_cast<std::uintptr_t>(to) - reinterpret_cast<std::uintptr_t>(from);
}

}  // namespace

opened::opened() {
    auto& m = immortal<memory>();
    ++m.open_scopes;
    const std::size_t needed = round_up(distance(m.base, m.top), huge_page);
    if (needed <= m.open_bytes) return;
    check_system_call(mprotect(m.base, needed, PROT_READ | PROT_WRITE) == 0, "mprotect");
    m.open_bytes = needed;
}

opened::~opened() {
    auto& m = immortal<memory>();
    if (--m.open_scopes > 0) return;
    check_system_call(mprotect(m.base, m.open_bytes, PROT_NONE) == 0, "mprotect");
    m.open_bytes = 0;
}

void block::use(const char* name, stream& on, bool writes) {
    require(last_write.precedes(on) && (!writes || last_use.precedes(on)), name, "is still in use on another stream");
    last_use = {&on, ++on.issued};
    if (writes) last_write = last_use;
}

void* allocate(std::size_t bytes, bool stream_ordered) {
    auto& m = immortal<memory>();
    if (bytes > capacity || m.block_bytes + bytes > immortal<settings>().memory_limit) return nullptr;
    std::byte* start = m.take(footprint(bytes));
    if (start == nullptr) return nullptr;
    m.blocks.emplace(start, block{bytes, current_device(), stream_ordered});
    m.block_bytes += bytes;

    const opened open;
    ASAN_UNPOISON_MEMORY_REGION(start, footprint(bytes));
    poison(start, footprint(bytes));
    ASAN_POISON_MEMORY_REGION(start + bytes, footprint(bytes) - bytes);
    return start;
}

void release(void* data) {
    auto& m = immortal<memory>();
    auto* start = static_cast<std::byte*>(data);
    const std::size_t bytes = block_starting_at(data).size;

    const opened open;
    ASAN_UNPOISON_MEMORY_REGION(start, footprint(bytes));
    const auto untouched = [](std::byte b) { return b == std::byte{0xff}; };
    const bool guard_intact = std::all_of(start + bytes, start + footprint(bytes), untouched);
    poison(start, bytes);
    ASAN_POISON_MEMORY_REGION(start, footprint(bytes));

    m.blocks.erase(start);
    m.block_bytes -= bytes;
    m.retire(start, footprint(bytes));
    require(guard_intact, "the block", "was written past its end");
}

bool contains(const void* data) { return distance(immortal<memory>().base, data) < capacity; }

block& block_holding(const char* name, const void* data, std::size_t bytes) {
    require(contains(data), name, "is not device memory");
    auto* entry = entry_before(immortal<memory>().blocks, data);
    require(entry != nullptr && distance(entry->first, data) < entry->second.size, name, "is in no live block");
    require(bytes <= entry->second.size - distance(entry->first, data), name, "runs past the end of its block");
    return entry->second;
}

block* find_block(const void* data) {
    auto* entry = contains(data) ? entry_before(immortal<memory>().blocks, data) : nullptr;
    return entry != nullptr && distance(entry->first, data) < entry->second.size ? &entry->second : nullptr;
}

block& block_starting_at(const void* data) {
    auto& blocks = immortal<memory>().blocks;
    const auto found = blocks.find(static_cast<const std::byte*>(data));
    require(found != blocks.end(), "the pointer", "is not the start of a live block");
    return found->second;
}

void* allocate_pinned(std::size_t bytes) {
    if (bytes > capacity) return nullptr;
    auto* start = static_cast<std::byte*>(std::aligned_alloc(alignment, round_up(bytes, alignment)));
    if (start == nullptr) return nullptr;
    poison(start, bytes);
    immortal<memory>().pinned.emplace(start, bytes);
    return start;
}

void release_pinned(void* data) {
    const bool live = immortal<memory>().pinned.erase(static_cast<std::byte*>(data)) == 1;
    require(live, "the pointer", "is not the start of a live pinned block");
    std::free(data);
}

bool is_pinned(const void* data, std::size_t bytes) {
    const auto* entry = entry_before(immortal<memory>().pinned, data);
    if (entry == nullptr || distance(entry->first, data) >= entry->second) return false;
    require(bytes <= entry->second - distance(entry->first, data), "the pinned range", "runs past its block");
    return true;
}

std::int64_t live_blocks() { return std::ssize(immortal<memory>().blocks) + std::ssize(immortal<memory>().pinned); }

std::size_t live_bytes() { return immortal<memory>().block_bytes; }

}  // namespace arena

void require_host(const char* name, const void* data, std::size_t alignment) {
    require(data != nullptr && !arena::contains(data), name, "is not host memory");
    require(reinterpret_cast<std::uintptr_t>(data) % alignment == 0, name, "is misaligned");
}

}  // namespace standin

#include "heap.hpp"

#include <atomic>
#include <cstdlib>
#include <limits>
#include <new>

namespace {

constexpr std::int64_t unlimited = std::numeric_limits<std::int64_t>::max();
std::atomic<std::size_t> total_bytes{0};
std::atomic<std::int64_t> blocks{0}, allocations_left{unlimited};

// Relaxed, or ThreadSanitizer would take every allocation for a synchronisation.
constexpr auto relaxed = std::memory_order_relaxed;

}  // namespace

std::size_t test::bytes_allocated() { return total_bytes; }
std::int64_t test::live_blocks() { return blocks; }
test::memory_shortage::memory_shortage(std::int64_t granted) { allocations_left = granted; }
test::memory_shortage::~memory_shortage() { allocations_left = unlimited; }

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
    if (allocations_left.fetch_sub(1, relaxed) <= 0) return nullptr;
    bytes += bytes == 0 ? 1 : 0;
    total_bytes.fetch_add(bytes, relaxed);
    void* block = std::malloc(bytes);
    blocks.fetch_add(block == nullptr ? 0 : 1, relaxed);
    return block;
}

[[gnu::noinline]] void* operator new(std::size_t bytes) {
    if (void* block = operator new(bytes, std::nothrow)) return block;
    throw std::bad_alloc();
}

[[gnu::noinline]] void operator delete(void* block) noexcept {
    blocks.fetch_sub(block == nullptr ? 0 : 1, relaxed);
    std::free(block);
}

[[gnu::noinline]] void operator delete(void* block, std::size_t /*bytes*/) noexcept { operator delete(block); }

// Recycles small blocks within a thread, so that building and scheduling a graph rarely reaches the heap.
#pragma once

#include <bit>
#include <cstddef>
#include <new>
#include <vector>

#include "target.hpp"

#ifdef __SANITIZE_ADDRESS__
#define REAM_ADDRESS_SANITIZER
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define REAM_ADDRESS_SANITIZER
#endif
#endif

namespace ream::inline REAM_TARGET::detail {

class pool {
public:
    [[nodiscard]] static void* allocate(std::size_t bytes) {
        if (bytes > largest_block) return ::operator new(bytes);
        const auto size_class = class_of(bytes);
        shelf& kept = local().shelves[size_class];
        if (kept.first == nullptr) return ::operator new(smallest_block << size_class);
        link* block = kept.first;
        kept.first = block->next;
        kept.bytes -= smallest_block << size_class;
        return block;
    }

    /// Any thread may release a block, whichever allocated it.
    [[gnu::noinline]] static void release(void* block, std::size_t bytes) noexcept {
        if (bytes > largest_block) return ::operator delete(block);
        cache& mine = local();
        const auto size_class = class_of(bytes);
        shelf& kept = mine.shelves[size_class];
        if (mine.closed || kept.bytes >= shelf_bytes) return ::operator delete(block);
        if (!mine.registered) register_cleanup();
        kept.first = new (block) link{kept.first};
        kept.bytes += smallest_block << size_class;
    }

private:
    static constexpr std::size_t smallest_block = 64;
    static constexpr std::size_t classes = 9;
    static constexpr std::size_t shelf_bytes = std::size_t{1} << 19;
#ifdef REAM_ADDRESS_SANITIZER
    static constexpr std::size_t largest_block = 0;  // recycling would hide a use after free
#else
    static constexpr std::size_t largest_block = smallest_block << (classes - 1);
#endif

    struct link {
        link* next;
    };
    struct shelf {
        link* first;
        std::size_t bytes;
    };
    // The cache has no destructor, so static arrays may still release their storage after the thread's cleanup.
    struct cache {
        shelf shelves[classes];
        bool registered;
        bool closed;
    };
    struct cleanup {
        ~cleanup() {
            local().closed = true;
            for (shelf& kept : local().shelves) {
                while (link* block = kept.first) {
                    kept.first = block->next;
                    ::operator delete(block);
                }
            }
        }
    };

    static cache& local() noexcept {
        thread_local cache mine{};
        return mine;
    }

    static void register_cleanup() noexcept {
        thread_local const cleanup at_exit;
        local().registered = true;
    }

    /// Size class k holds blocks of `smallest_block << k` bytes.
    static std::size_t class_of(std::size_t bytes) noexcept {
        return bytes == 0 ? 0 : std::size_t{std::bit_width((bytes - 1) / smallest_block) + 0U};
    }
};

template <class T>
struct pool_allocator {
    using value_type = T;

    pool_allocator() = default;
    template <class U>
    pool_allocator(const pool_allocator<U>& /*other*/) noexcept {}

    [[nodiscard]] T* allocate(std::size_t count) { return static_cast<T*>(pool::allocate(count * sizeof(T[1]))); }
    void deallocate(T* block, std::size_t count) noexcept { pool::release(block, count * sizeof(T[1])); }
    friend bool operator==(pool_allocator /*a*/, pool_allocator /*b*/) noexcept { return true; }
};

template <class T>
using pooled_vector = std::vector<T, pool_allocator<T>>;

}  // namespace ream::inline REAM_TARGET::detail

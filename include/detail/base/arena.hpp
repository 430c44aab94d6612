// A bump allocator for the records of one dataflow or schedule, which are all freed together.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <new>
#include <span>
#include <type_traits>
#include <utility>

#include "pool.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Lengthens a span by one element, which it returns. The memory behind the span must have room for it.
template <class T>
T& extend(std::span<T>& filled) noexcept {
    filled = {filled.data(), filled.size() + 1};
    return filled.back();
}

class arena {
public:
    arena() = default;
    arena(arena&& other) noexcept { *this = std::move(other); }
    arena& operator=(arena&& other) noexcept {
        std::swap(last_, other.last_);
        std::swap(next_, other.next_);
        std::swap(room_, other.room_);
        return *this;
    }
    ~arena() {
        while (block* dead = last_) {
            last_ = dead->previous;
            pool::release(dead, dead->bytes);
        }
    }

    template <class T, class... Args>
    [[nodiscard]] T* make(Args&&... args) {
        static_assert(std::is_trivially_destructible_v<T>);
        return new (allocate(sizeof(T))) T(std::forward<Args>(args)...);
    }

    template <class T>
    [[nodiscard]] std::span<T> make_span(std::int64_t count) {
        static_assert(std::is_trivially_destructible_v<T>);
        auto* items = static_cast<T*>(allocate(sizeof(T[1]) * static_cast<std::size_t>(count)));
        for (std::int64_t i = 0; i < count; ++i) new (items + i) T();
        return {items, static_cast<std::size_t>(count)};
    }

private:
    struct alignas(16) block {
        block* previous;
        std::size_t bytes;
    };

    void* allocate(std::size_t bytes) {
        bytes = (bytes + 15) / 16 * 16;
        if (bytes > room_) grow(bytes);
        room_ -= bytes;
        return std::exchange(next_, next_ + bytes);
    }

    [[gnu::noinline]] void grow(std::size_t wanted) {
        const std::size_t bytes = std::max<std::size_t>(wanted + sizeof(block), 16384);
        last_ = new (pool::allocate(bytes)) block{last_, bytes};
        next_ = reinterpret_cast<char*>(last_ + 1);
        room_ = bytes - sizeof(block);
    }

    block* last_ = nullptr;
    char* next_ = nullptr;
    std::size_t room_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail

// A bump allocator for the records of one schedule, which all die together.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <new>
#include <type_traits>
#include <utility>

#include "pool.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A run of objects, indexed by signed integers.
template <class T>
struct list {
    T* data = nullptr;
    std::int64_t count = 0;

    [[nodiscard]] T* begin() const noexcept { return data; }
    [[nodiscard]] T* end() const noexcept { return data + count; }
    [[nodiscard]] T& operator[](std::int64_t i) const noexcept { return data[i]; }
    // A template, because nvcc warns of a conversion to the class itself even if a constraint rules it out.
    template <std::same_as<const T> U>
    operator list<U>() const noexcept {
        return {data, count};
    }
};

template <class Range>
[[nodiscard]] auto list_of(Range& range) noexcept {
    return list<std::remove_pointer_t<decltype(std::data(range))>>{std::data(range),
                                                                   static_cast<std::int64_t>(std::size(range))};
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
    [[nodiscard]] list<T> make_list(std::int64_t count) {
        static_assert(std::is_trivially_destructible_v<T>);
        auto* items = static_cast<T*>(allocate(sizeof(T[1]) * static_cast<std::size_t>(count)));
        for (std::int64_t i = 0; i < count; ++i) new (items + i) T();
        return {items, count};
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

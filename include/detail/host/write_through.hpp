// Non-temporal stores, which bypass the cache; ream calls this "writing through". They save reading a result from
// memory before it is written, when the result is too large to stay in the cache anyway.
#pragma once

#include <cstdint>
#include <cstring>

#include "../base/target.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// Results of at least this many bytes are written through.
inline constexpr std::int64_t least_written_through = std::int64_t{32} << 20;

/// The address `to` and the count `bytes` must be multiples of 16.
inline void write_through(char* to, const char* from, std::int64_t bytes) noexcept {
#if defined(__x86_64__) && !defined(__CUDA_ARCH__)
    using block [[gnu::vector_size(16), gnu::may_alias]] = float;
    for (std::int64_t i = 0; i < bytes; i += 16) {
        block x;
        std::memcpy(&x, from + i, sizeof x);
#ifdef __AVX__
        __asm__("vmovntps %1, %0" : "=m"(*reinterpret_cast<block*>(to + i)) : "x"(x));
#else
        __asm__("movntps %1, %0" : "=m"(*reinterpret_cast<block*>(to + i)) : "x"(x));
#endif
    }
#else
    std::memcpy(to, from, static_cast<std::size_t>(bytes));
#endif
}

/// A thread must call this before another thread may read what it wrote through.
inline void finish_writing_through() noexcept {
#if defined(__x86_64__) && !defined(__CUDA_ARCH__)
    __asm__ volatile("sfence" ::: "memory");
#endif
}

}  // namespace ream::inline REAM_TARGET::detail::host

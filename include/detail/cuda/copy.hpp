// Strided copies of any element type, and the operation that is nothing more.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../graph/reshape.hpp"
#include "job.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class Word>
struct copy_thread {
    strided<2> both;
    int words;

    REAM_INLINE void operator()(index i) const {
        char* at[2];
        both.locate(i, at);
        for (int w = 0; w < words; ++w) reinterpret_cast<Word*>(at[0])[w] = reinterpret_cast<const Word*>(at[1])[w];
    }
};

/// Whether every element starts at a multiple of `bytes`, which divides its size. A GPU traps on a misaligned word.
[[nodiscard]] inline bool is_aligned(const tensor& t, int bytes) noexcept {
    return reinterpret_cast<std::intptr_t>(t.data()) % bytes == 0;
}

/// `from` broadcasts against `to`.
[[gnu::noinline]] inline void copy(job& j, const tensor& from, const tensor& to) {
    if (to == from) return;
    tensor ends[] = {to, from};
    order_for_coalescing(list_of(ends));
    const strided<2> both(list_of(ends));
    int word = std::min(to.element_bytes, 8);
    if (!is_aligned(to, word) || !is_aligned(from, word)) word /= 2;  // a complex float at an odd float
    const int words = to.element_bytes / word;
    switch (word) {
        case 1: return j.launch(to.size(), copy_thread<std::uint8_t>{both, words});
        case 2: return j.launch(to.size(), copy_thread<std::uint16_t>{both, words});
        case 4: return j.launch(to.size(), copy_thread<std::uint32_t>{both, words});
        default: return j.launch(to.size(), copy_thread<std::uint64_t>{both, words});
    }
}

/// `t` has no gaps.
inline void clear(job& j, const tensor& t) { j.clear(t.data(), t.size() * t.element_bytes); }

template <>
struct lowering<reshape_op> {
    static void run(const reshape_op& /*op*/, job& j) {
        copy(j, j.input(0), dense_like(j.input(0), j.output().data()));
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda

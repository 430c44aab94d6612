// Copies between any two strided layouts, for any element type. The lowering of `reshape` is such a copy.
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
[[nodiscard]] inline bool is_aligned(const strided_layout& t, int bytes) noexcept {
    return reinterpret_cast<std::intptr_t>(t.data()) % bytes == 0;
}

/// Calls `f(Word{}, words)`, where Word is the widest unsigned integer that the alignment of all the layouts allows,
/// and one element is `words` of them.
template <class Function>
void with_word_for(std::initializer_list<strided_layout> layouts, const Function& f) {
    const int bytes = layouts.begin()->element_bytes;
    int word = std::min(bytes, 8);
    const auto fits = [&](const strided_layout& t) { return is_aligned(t, word); };
    if (!std::all_of(layouts.begin(), layouts.end(), fits)) word /= 2;  // a complex float, aligned to 4 bytes
    switch (word) {
        case 1: return f(std::uint8_t{}, bytes);
        case 2: return f(std::uint16_t{}, bytes / 2);
        case 4: return f(std::uint32_t{}, bytes / 4);
        default: return f(std::uint64_t{}, bytes / 8);
    }
}

/// `from` broadcasts against `to`.
[[gnu::noinline]] inline void copy(job& j, const strided_layout& from, const strided_layout& to) {
    if (to == from) return;
    strided_layout ends[] = {to, from};
    order_for_coalescing(ends);
    const strided<2> both(ends);
    with_word_for({to, from}, [&]<class Word>(Word /*word*/, int words) {
        j.launch(to.size(), copy_thread<Word>{both, words});
    });
}

/// Sets all elements of `t` to zero. There must be no gaps between them.
inline void clear(job& j, const strided_layout& t) { j.clear(t.data(), t.size() * t.element_bytes); }

template <>
struct lowering<reshape_op> {
    static void run(const reshape_op& /*op*/, job& j) {
        copy(j, j.input(0), dense_like(j.input(0), j.output().data()));
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda

// The device's copies for `batched` and for batches of fits: items of a strided batch to or from a packed buffer, and
// chosen rows of one table to another. A thread moves one element or word.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../engine/item_copy.hpp"
#include "../engine/row_copy.hpp"
#include "copy.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class Word>
struct copy_items_thread {
    strided<1> elements;
    Word* packed;
    index item_size, first, last_item;
    int words;
    bool packs;

    REAM_INLINE void operator()(index i) const {
        const index step = quotient(i, item_size), item = first + step < last_item ? first + step : last_item;
        auto* const far = reinterpret_cast<Word*>(elements.at((item - step) * item_size + i));
        Word* const near = packed + i * words;
        for (int w = 0; w < words; ++w) packs ? near[w] = far[w] : far[w] = near[w];
    }
};

template <class Context>
void copy_items(const item_copy& c) {
    const strided_layout& t = *c.strided.layout;
    const strided<1> elements({t});
    const index item_size = c.item_bytes / t.element_bytes;
    const Context& on = Context::current();
    admit_operand(on, t.data());
    with_word_for({t}, [&]<class Word>(Word /*word*/, int words) {
        launch_on(on.stream(), std::max(c.count, c.padded_count) * item_size,
                  copy_items_thread<Word>{elements, reinterpret_cast<Word*>(c.packed), item_size, c.first,
                                          c.first + c.count - 1, words, c.packs()});
    });
}

template <class Word>
struct copy_rows_thread {
    chosen_rows to, from;
    index words;

    REAM_INLINE void operator()(index i) const {
        const index row = quotient(i, words), word = i - row * words;
        reinterpret_cast<Word*>(to[row])[word] = reinterpret_cast<const Word*>(from[row])[word];
    }
};

template <class Context>
void copy_rows(const row_copy& c) {
    const Context& on = Context::current();
    admit_operand(on, c.from.table);
    const auto launch = [&]<class Word>(Word /*word*/) {
        const index words = c.bytes / index{sizeof(Word)};
        launch_on(on.stream(), c.count * words, copy_rows_thread<Word>{c.to, c.from, words});
    };
    const auto addresses = reinterpret_cast<std::intptr_t>(c.to.table) | reinterpret_cast<std::intptr_t>(c.from.table);
    (addresses | c.to.stride | c.from.stride | c.bytes) % 4 == 0 ? launch(std::uint32_t{}) : launch(std::uint8_t{});
}

}  // namespace ream::inline REAM_TARGET::detail::cuda

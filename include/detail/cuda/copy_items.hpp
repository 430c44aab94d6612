// Packs items of a batch one after another, or unpacks them, with a thread for each element.
#pragma once

#include <cstdint>

#include "../engine/item_copy.hpp"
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
    const strided<1> elements({c.strided});
    const index item_size = strided<1>({c.strided}, c.item_axes()).size();
    if (item_size == 0 || c.count == 0) return;
    const Context& on = Context::current();
    admit_operand(on, c.strided.data());
    with_word_for({c.strided}, [&]<class Word>(Word /*word*/, int words) {
        launch_on(on.stream(), c.count * item_size,
                  copy_items_thread<Word>{elements, reinterpret_cast<Word*>(c.packed), item_size, c.first,
                                          elements.size() / item_size - 1, words, c.packs});
    });
}

}  // namespace ream::inline REAM_TARGET::detail::cuda

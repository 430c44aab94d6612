// Adds prefetches for the memory of a loop's later trips. They are spread through the loop's body, one cache line at a
// time, so that the waits overlap the arithmetic.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>

#include "../../base/arena.hpp"
#include "registers.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::codegen::x86 {

/// A prefetch for each cache line that a later trip of `loop` will touch, through the streamed pointers for which
/// `loop` is the innermost loop that moves them.
[[nodiscard, gnu::noinline]] inline pooled_vector<placed_instruction> lines_ahead(const item_program& p,
                                                                                  const machine& target, int loop) {
    constexpr std::int64_t least_distance = 2048, longest_item = 4096;
    pooled_vector<placed_instruction> lines;
    for (int k = 0; k < std::ssize(p.pointers); ++k) {
        const pointer& moved = p.pointers.data()[k];
        const std::int64_t bytes = moved.item_stride * target.width();
        advance last{0, bytes};
        for (const advance& a : moved.advances) last = a.loop != 0 ? a : last;
        if (moved.is_streamed == 0 || last.loop != loop || bytes <= 0 || moved.item_stride > longest_item) continue;
        const std::int64_t distance = ((least_distance - 1) / bytes + 1) * last.stride;
        for (std::int64_t offset = 0; offset < bytes && std::abs(distance) < 1 << 30; offset += 64)
            lines.push_back({{.what = mnemonic::prefetch, .at = {k, static_cast<std::int32_t>(distance + offset)}}});
    }
    return lines;
}

/// Appends the loop that begins at `first` to `made`, with prefetches added, and returns its `end_loop` instruction.
[[gnu::noinline]] inline const placed_instruction* add_prefetches(const item_program& p, const machine& target,
                                                                  const placed_instruction* first,
                                                                  pooled_vector<placed_instruction>& made) {
    const pooled_vector<placed_instruction> lines = lines_ahead(p, target, first->v.immediate);
    std::int64_t length = 0, passed = 0, asked = 0;
    int depth = 0;
    for (const placed_instruction* m = first + 1; depth >= 0; ++m) {
        depth += m->v.what == mnemonic::begin_loop ? 1 : m->v.what == mnemonic::end_loop ? -1 : 0;
        length += depth == 0 && m->v.what != mnemonic::end_loop ? 1 : 0;
    }
    made.push_back(*first);
    for (const placed_instruction* m = first + 1;; ++m) {
        if (m->v.what == mnemonic::begin_loop) {
            m = add_prefetches(p, target, m, made);
            continue;
        }
        for (; asked < std::ssize(lines) && asked * length <= passed * std::ssize(lines); ++asked)
            made.push_back(lines.data()[asked]);
        made.push_back(*m);
        ++passed;
        if (m->v.what == mnemonic::end_loop) return m;
    }
}

[[nodiscard]] inline pooled_vector<placed_instruction> with_prefetches(const item_program& p, const machine& target,
                                                                       pooled_vector<placed_instruction> code) {
    const auto is_streamed = [](const pointer& x) { return x.is_streamed != 0; };
    if (std::none_of(p.pointers.begin(), p.pointers.end(), is_streamed)) return code;
    pooled_vector<placed_instruction> made;
    made.reserve(code.size() + code.size() / 4);
    const placed_instruction* m = code.data();
    for (; m->v.what != mnemonic::begin_loop; ++m) made.push_back(*m);
    add_prefetches(p, target, m, made);
    return made;
}

}  // namespace ream::inline REAM_TARGET::detail::codegen::x86
REAM_END_QUICK_BUILD

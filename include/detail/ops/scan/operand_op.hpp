// The carries and sequences of a loop, in a form for code that knows no element types.
#pragma once

#include <cstdint>
#include <initializer_list>

#include "../../../ream/core/join.hpp"
#include "../../../ream/core/views.hpp"
#include "../../graph/loop.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Defined in autodiff/rule.hpp.
template <class T, class Space>
struct cotangents_of;

/// One carry or sequence, with what untyped code needs of its element type.
struct loop_operand {
    value content;
    const cotangent_algebra* algebra;
    value (*view)(const value& x, const view_recipe& recipe);
    value (*reshape)(const value& x, const shape& s);
    value (*join)(const value& first, const value& second);

    template <class Space, class X>
    [[nodiscard]] static loop_operand of(const X& x) {
        using T = typename X::value_type;
        using tracked = term<T, Space, true>;
        const cotangent_algebra* algebra = nullptr;
        if constexpr (is_inexact<T>) algebra = &cotangents_of<T, Space>::algebra;
        return {
            value_as<T, Space>(x), algebra, &view_value<T, Space, true>,
            [](const value& v, const shape& s) { return to_value<Space>(ream::reshape(tracked(v), s)); },
            [](const value& a, const value& b) { return to_value<Space>(ream::concat(tracked(a), tracked(b), 0)); }};
    }
};

/// `s` with its first `replaced` axes replaced by `leading`.
[[nodiscard]] inline shape with_leading(const shape& s, std::initializer_list<std::int64_t> leading, int replaced = 1) {
    shape result;
    for (const auto length : leading) result.push_back(length);
    for (int i = replaced; i < s.rank(); ++i) result.push_back(s[i]);
    return result;
}

/// The steps of a scan, and whether it takes the last of them first.
struct scan_range {
    std::int64_t steps;
    bool reversed;

    /// The lowest index in a sequence of the `count` steps that run after the first `done` steps.
    [[nodiscard]] std::int64_t start_of(std::int64_t done, std::int64_t count) const noexcept {
        return reversed ? steps - done - count : done;
    }
    /// Joins the outputs of some steps to those of the steps that ran before them.
    [[nodiscard]] value join(const loop_operand& typed, const value& earlier, const value& later) const {
        return reversed ? typed.join(later, earlier) : typed.join(earlier, later);
    }
};

/// The number of steps, which is the extent of the first axis of every sequence. Throws if they disagree.
[[nodiscard]] inline std::int64_t count_steps(const char* function, std::span<const loop_operand> sequences) {
    if (sequences.empty()) fail(function, "xs holds no sequence");
    for (const loop_operand& x : sequences) {
        const shape &s = x.content.shape(), &first = sequences[0].content.shape();
        if (s.rank() == 0) fail(function, "xs has rank 0, but its first axis must be the steps");
        if (s[0] != first[0])
            fail(function, "sequences of shapes ", first, " and ", s, " differ in their number of steps");
    }
    return sequences[0].content.shape()[0];
}

}  // namespace ream::inline REAM_TARGET::detail

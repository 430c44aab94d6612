// A fused elementwise formula as a type, and its evaluation on lanes.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>
#include <utility>

#include "../base/errors.hpp"
#include "elementwise.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Storage for a plain number of any element type, such as the 2 in `2 * x`.
struct alignas(8) number_cell {
    unsigned char bytes[16];
};

template <class T>
[[nodiscard]] number_cell cell_of(T x) noexcept {
    number_cell cell{};
    __builtin_memcpy(cell.bytes, &x, sizeof x);
    return cell;
}

/// A formula that reads the next operand of the loop.
template <class T>
struct leaf {
    using type = T;
    using widest = T;
    static constexpr int leaves = 1, numbers = 0, operations = 0;
    static void describe(std::string& text) { append_text(text, "x"); }
};

/// A formula that reads the next plain number.
template <class T>
struct number {
    using type = T;
    using widest = T;
    static constexpr int leaves = 0, numbers = 1, operations = 0;
    static void describe(std::string& text) { append_text(text, "c"); }
};

template <class... Ts>
using widest_of = std::conditional_t<((sizeof(real_t<Ts>) > 4) || ...), double, float>;

[[gnu::noinline]] inline void describe_call(std::string& text, const char* name,
                                            std::initializer_list<void (*)(std::string&)> arguments) {
    append_parts(text, {name, "("});
    for (const auto describe : arguments) {
        describe(text);
        append_text(text, ",");
    }
    text.back() = ')';
}

/// A formula that applies Function to other formulas, and gives a T.
template <class Function, class T, class... Arguments>
struct call {
    using type = T;
    using widest = widest_of<T, typename Arguments::widest...>;
    static constexpr int leaves = (Arguments::leaves + ...);
    static constexpr int numbers = (Arguments::numbers + ...);
    static constexpr int operations = 1 + (Arguments::operations + ...);

    static void describe(std::string& text) { describe_call(text, Function::name, {&Arguments::describe...}); }
};

/// The position of argument I's first leaf, or first number, within a call.
template <int I, int... Counts>
inline constexpr int count_before = [] {
    int position = 0, total = 0;
    ((total += position++ < I ? Counts : 0), ...);
    return total;
}();

/// A mask with one bit for each of the `Count` leaves from `First` on.
template <int First, int Count>
inline constexpr std::uint64_t leaf_bits = ((std::uint64_t{1} << Count) - 1) << First;

namespace lanes {

/// The value of every subexpression of F, on N lanes. Leaf and Number are the positions of F's first leaf and first
/// number in the whole formula. In `update`, `read` holds the address of each leaf, and `moved` has a bit for each leaf
/// that has changed since the last update.
template <class F, int N, int Leaf = 0, int Number = 0>
struct evaluation;

template <class T, int N, int Leaf, int Number>
struct evaluation<leaf<T>, N, Leaf, Number> {
    lane<T, N> result;
    REAM_INLINE void start(const number_cell* /*numbers*/) {}
    REAM_INLINE void update(char* const* read, std::uint64_t /*moved*/) { result = load<lane<T, N>>(read[Leaf]); }
};

template <class T, int N, int Leaf, int Number>
struct evaluation<number<T>, N, Leaf, Number> {
    lane<T, N> result;
    REAM_INLINE void start(const number_cell* numbers) {
        scalar_of<lane<T, N>> parts[2];
        __builtin_memcpy(parts, numbers[Number].bytes, sizeof parts);
        result = splat<lane<T, N>>(parts);
    }
    REAM_INLINE void update(char* const* /*read*/, std::uint64_t /*moved*/) {}
};

template <class Function, class T, class A, int N, int Leaf, int Number>
struct evaluation<call<Function, T, A>, N, Leaf, Number> {
    evaluation<A, N, Leaf, Number> a;
    lane<T, N> result;

    REAM_INLINE void start(const number_cell* numbers) {
        a.start(numbers);
        result = lane<T, N>(false);
    }
    REAM_INLINE void update(char* const* read, std::uint64_t moved) {
        a.update(read, moved);
        if constexpr (std::is_base_of_v<costly, Function> && A::leaves > 0) {
            if ((moved & leaf_bits<Leaf, A::leaves>) == 0) return;
        }
        result = Function::apply(a.result);
    }
};

template <class Function, class T, class A, class B, int N, int Leaf, int Number>
struct evaluation<call<Function, T, A, B>, N, Leaf, Number> {
    evaluation<A, N, Leaf, Number> a;
    evaluation<B, N, Leaf + A::leaves, Number + A::numbers> b;
    lane<T, N> result;

    REAM_INLINE void start(const number_cell* numbers) {
        a.start(numbers);
        b.start(numbers);
    }
    REAM_INLINE void update(char* const* read, std::uint64_t moved) {
        a.update(read, moved);
        b.update(read, moved);
        result = Function::apply(a.result, b.result);
    }
};

template <class Function, class T, class A, class B, class C, int N, int Leaf, int Number>
struct evaluation<call<Function, T, A, B, C>, N, Leaf, Number> {
    evaluation<A, N, Leaf, Number> a;
    evaluation<B, N, Leaf + A::leaves, Number + A::numbers> b;
    evaluation<C, N, Leaf + A::leaves + B::leaves, Number + A::numbers + B::numbers> c;
    lane<T, N> result;

    REAM_INLINE void start(const number_cell* numbers) {
        a.start(numbers);
        b.start(numbers);
        c.start(numbers);
    }
    REAM_INLINE void update(char* const* read, std::uint64_t moved) {
        a.update(read, moved);
        b.update(read, moved);
        c.update(read, moved);
        result = Function::apply(a.result, b.result, c.result);
    }
};

}  // namespace lanes
}  // namespace ream::inline REAM_TARGET::detail

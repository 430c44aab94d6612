// Traces a fused formula by interpreting a constant table of its functions. So each formula costs the user's build a
// table, and no tracing code of its own.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "../base/arena.hpp"
#include "formula.hpp"
#include "traced_call.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::lanes {

/// The result of a function, given its arguments.
using traced_function = traced_number (*)(const traced_number* arguments);
/// The cotangent of one argument. `given` holds the result's cotangent, the result, and then the arguments. Gives the
/// id 0 if the argument has no cotangent.
using traced_partial = traced_number (*)(int argument, const traced_number* given);

/// One entry of a formula in postfix order: a function, or else a leaf or a number.
struct traced_word {
    traced_function apply;
    traced_partial partial;
    std::int8_t arguments;
    element_type element;
    bool is_number;
};

template <class V>
[[nodiscard]] traced_number number_of(const V& x) {
    traced_number made{};
    store(&made, x);
    return made;
}

template <class Function, class... Ts>
struct traced_application {
    static traced_number apply(const traced_number* x) { return spread(x, std::index_sequence_for<Ts...>()); }

    template <std::size_t... I>
    static traced_number spread(const traced_number* x, std::index_sequence<I...> /*positions*/) {
        return number_of(Function::apply(load<lane<Ts, traced_width>>(x + I)...));
    }
};

/// Whether a function cannot be traced, so that an item program must call it: either it does not declare `traces`, or
/// it is a complex function that is kept out of line so that it always rounds alike.
template <class Function, class T>
inline constexpr bool is_called = !requires {
    Function::traces;
}
|| (is_complex<T> &&
    (std::is_base_of_v<costly, Function> || std::is_same_v<Function, divide_fn> || std::is_same_v<Function, sign_fn>));

/// Whether a formula can be traced in a program whose real type is R.
template <class F, class R = typename F::widest>
inline constexpr bool is_traceable =
    std::is_same_v<typename F::type, bool> || std::is_same_v<real_t<typename F::type>, R>;

template <class Function, class T, class... Xs, class R>
inline constexpr bool is_traceable<call<Function, T, Xs...>, R> =
    is_traceable<leaf<T>, R> && !is_called<Function, T> && (is_traceable<Xs, R> && ...);

/// The only traceable formula on integers. It just chooses among statuses, which real lanes hold exactly.
template <class R>
inline constexpr bool is_traceable<call<first_failure_fn, std::int32_t, leaf<std::int32_t>, leaf<std::int32_t>>, R> =
    true;

/// The default for `Partials` below, where `Partials<Function, T, Ts...>::apply` must be a `traced_partial`.
template <class, class, class...>
struct no_partials {
    static constexpr traced_partial apply = nullptr;
};

template <template <class, class, class...> class Partials, class T>
constexpr void spell_traced(leaf<T> /*formula*/, traced_word*& next) {
    *next++ = {nullptr, nullptr, 0, element_of<T>, false};
}

template <template <class, class, class...> class Partials, class T>
constexpr void spell_traced(number<T> /*formula*/, traced_word*& next) {
    *next++ = {nullptr, nullptr, 0, element_of<T>, true};
}

template <template <class, class, class...> class Partials, class Function, class T, class... Xs>
constexpr void spell_traced(call<Function, T, Xs...> /*formula*/, traced_word*& next) {
    (spell_traced<Partials>(Xs{}, next), ...);
    *next++ = {&traced_application<Function, typename Xs::type...>::apply,
               Partials<Function, T, typename Xs::type...>::apply, sizeof...(Xs), element_of<T>, false};
}

template <class F, template <class, class, class...> class Partials = no_partials>
inline constexpr auto traced_words = [] {
    std::array<traced_word, F::leaves + F::numbers + F::operations> words{};
    traced_word* next = words.data();
    spell_traced<Partials>(F{}, next);
    return words;
}();

/// Traces a formula for one element, and keeps the value of every word for the backward `sweep`.
class traced_formula {
public:
    /// The leaves are the first operands of the call.
    [[gnu::noinline]] traced_formula(const traced_call& call, std::span<const traced_word> words,
                                     const number_cell* numbers)
        : words_(words) {
        int stack[most_words], height = 0, leaves = 0;
        for (int w = 0; w < std::ssize(words); ++w) {
            const traced_word& word = words[w];
            entry& e = entries_[w] = {};
            height -= word.arguments;
            traced_number arguments[3];
            for (int i = 0; i < word.arguments; ++i) {
                arguments[i] = entries_[e.arguments[i] = stack[height + i]].value;
                e.leaves |= entries_[e.arguments[i]].leaves;
            }
            if (word.apply != nullptr) {
                e.value = word.apply(arguments);
            } else if (word.is_number) {
                for (int part = 0; part < parts_of(word.element); ++part)
                    e.value.parts[part] = constant_at(call.program, word.element, numbers->bytes, part);
                ++numbers;
            } else {
                e.leaves = std::uint64_t{1} << leaves;
                std::memcpy(&e.value, call.data[leaves++], bytes_of(word));
            }
            stack[height++] = w;
        }
    }

    void store_result(char* to) const { std::memcpy(to, &entries_[last()].value, bytes_of(words_[last()])); }

    /// Calls `receive(leaf, cotangent, parts)` for each leaf that has a bit in `wanted` and gets a cotangent. `parts`
    /// is 2 for a complex leaf, and otherwise 1.
    template <class Receive>
    void sweep(const char* cotangent, std::uint64_t wanted, const Receive& receive) const {
        traced_number g{};
        std::memcpy(&g, cotangent, bytes_of(words_[last()]));
        sweep_from(last(), g, wanted, receive);
    }

private:
    /// Enough for a function of three arguments, each of which is the longest formula that is fused.
    static constexpr int most_words = 192;

    struct entry {
        traced_number value;
        int arguments[3];
        /// A bit for each leaf that this word depends on.
        std::uint64_t leaves;
    };

    [[nodiscard]] int last() const noexcept { return static_cast<int>(std::ssize(words_)) - 1; }
    [[nodiscard]] static std::size_t bytes_of(const traced_word& word) noexcept {
        return sizeof(codegen::id) * static_cast<std::size_t>(parts_of(word.element));
    }

    template <class Receive>
    void sweep_from(int w, traced_number g, std::uint64_t wanted, const Receive& receive) const {
        const entry& e = entries_[w];
        if (words_[w].apply == nullptr) return receive(std::countr_zero(e.leaves), g, parts_of(words_[w].element));
        traced_number given[5] = {g, e.value};
        for (int i = 0; i < words_[w].arguments; ++i) given[2 + i] = entries_[e.arguments[i]].value;
        for (int i = 0; i < words_[w].arguments; ++i) {
            if ((entries_[e.arguments[i]].leaves & wanted) == 0) continue;
            const traced_number share = words_[w].partial(i, given);
            if (share.parts[0] != 0) sweep_from(e.arguments[i], share, wanted, receive);
        }
    }

    std::span<const traced_word> words_;
    entry entries_[most_words];
};

template <prebuildable = prebuildable{}>
[[gnu::noinline]] void trace_formula(const traced_call& call, std::span<const traced_word> words,
                                     const number_cell* numbers) {
    traced_formula(call, words, numbers).store_result(call.data[call.count - 1]);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes
REAM_END_QUICK_BUILD

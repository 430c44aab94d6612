// The adjoint of a fused loop, as one more fused loop. For each element it computes the formula again, and then goes
// backwards through it to get the cotangents of all the leaves.
#pragma once

#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "../../autodiff/partials.hpp"
#include "../../expr/expression.hpp"

namespace ream::inline REAM_TARGET::detail {
namespace lanes {

template <int Position, class First, class... Rest>
REAM_INLINE auto pick(const First& first, const Rest&... rest) {
    if constexpr (Position == 0) {
        return first;
    } else {
        return pick<Position - 1>(rest...);
    }
}

/// Evaluates the partial P on lanes, given the cotangent g, the result y and the arguments.
template <class P>
struct partial;
template <int Position>
struct partial<calculus::argument<Position>> {
    template <class... Vs>
    REAM_INLINE static auto at(const Vs&... v) {
        return pick<Position>(v...);
    }
};
template <class Function, class... Xs>
struct partial<calculus::of<Function, Xs...>> {
    template <class... Vs>
    REAM_INLINE static auto at(const Vs&... v) {
        return Function::apply(partial<Xs>::at(v...)...);
    }
};
template <int Halves, class Like>
struct partial<calculus::constant<Halves, Like>> {
    template <class... Vs>
    REAM_INLINE static auto at(const Vs&... v) {
        return decltype(partial<Like>::at(v...))(0.5F * Halves);
    }
};
template <class X, class Like>
struct partial<calculus::as<X, Like>> {
    template <class... Vs>
    REAM_INLINE static auto at(const Vs&... v) {
        return lane_cast<typename lane_traits<decltype(partial<Like>::at(v...))>::element>(partial<X>::at(v...));
    }
};

/// The partials of one function on traced numbers, for an item program. `apply` is a `traced_partial`.
template <class Function, class T, class... Ts>
struct traced_partials {
    static traced_number apply(int argument, const traced_number* given) {
        return spread(argument, given, std::index_sequence_for<Ts...>());
    }

    template <std::size_t... I>
    static traced_number spread(int argument, const traced_number* given, std::index_sequence<I...> /*positions*/) {
        using P = calculus::partials_of<call<Function, T, leaf<Ts>...>>;
        using V = lane<T, traced_width>;
        using in_order = std::tuple<typename P::first, typename P::second, typename P::third>;
        traced_number share{};
        ((argument == int{I} ? evaluate<std::tuple_element_t<I, in_order>, Ts>(
                                   share, load<V>(given), load<V>(given + 1), given + 2, std::index_sequence<I...>())
                             : void()),
         ...);
        return share;
    }

    template <class P, class U, class V, std::size_t... I>
    static void evaluate(traced_number& share, V g, V y, const traced_number* x,
                         std::index_sequence<I...> /*positions*/) {
        if constexpr (calculus::flows<P, leaf<U>>)
            share = number_of(partial<P>::at(g, y, load<lane<Ts, traced_width>>(x + I)...));
    }
};

/// Where the cotangents of the leaves are stored. The masks have a bit for each leaf.
struct cotangent_sink {
    char* const* slot;
    std::uint64_t wanted;
    /// The leaves that are the same value as an earlier leaf, and so add to that leaf's cotangent.
    std::uint64_t repeated;
};

/// Sends the cotangent g of a formula down to its leaves.
template <class T, int N, int Leaf, int Number, class V>
REAM_INLINE void sweep(const evaluation<leaf<T>, N, Leaf, Number>& /*e*/, const V& g, const cotangent_sink& sink) {
    char* to = sink.slot[Leaf];
    store(to, (sink.repeated & leaf_bits<Leaf, 1>) != 0 ? load<V>(to) + g : g);
}

template <class Function, class T, class... Xs, int N, int Leaf, int Number, class V>
REAM_INLINE void sweep(const evaluation<call<Function, T, Xs...>, N, Leaf, Number>& e, const V& g,
                       const cotangent_sink& sink);

template <class P, class X, int N, int Leaf, int Number, class... Vs>
REAM_INLINE void sweep_into(const evaluation<X, N, Leaf, Number>& argument, const cotangent_sink& sink,
                            const Vs&... v) {
    if constexpr (calculus::flows<P, X>) {
        if ((sink.wanted & leaf_bits<Leaf, X::leaves>) != 0) sweep(argument, partial<P>::at(v...), sink);
    }
}

template <class Function, class T, class... Xs, int N, int Leaf, int Number, class V>
REAM_INLINE void sweep(const evaluation<call<Function, T, Xs...>, N, Leaf, Number>& e, const V& g,
                       const cotangent_sink& sink) {
    using P = calculus::partials_of<call<Function, T, Xs...>>;
    if constexpr (sizeof...(Xs) == 1) {
        sweep_into<typename P::first>(e.a, sink, g, e.result, e.a.result);
    } else if constexpr (sizeof...(Xs) == 2) {
        sweep_into<typename P::first>(e.a, sink, g, e.result, e.a.result, e.b.result);
        sweep_into<typename P::second>(e.b, sink, g, e.result, e.a.result, e.b.result);
    } else {
        sweep_into<typename P::second>(e.b, sink, g, e.result, e.a.result);
        sweep_into<typename P::third>(e.c, sink, g, e.result, e.a.result);
    }
}

}  // namespace lanes

/// A bit for each leaf of a formula. `reached`: the leaf gets a cotangent. `direct`: that cotangent is the formula's
/// own, unchanged, as in a sum. `read`: some partial needs the leaf's value.
struct leaf_flow {
    std::uint64_t reached = 0, direct = 0, read = 0;
};

/// The values that a partial reads: bit 0 is g, bit 1 is y, and bits 2 and up are the arguments.
template <class P>
inline constexpr unsigned positions_read = ~0U;
template <>
inline constexpr unsigned positions_read<calculus::none> = 0;
template <int Position>
inline constexpr unsigned positions_read<calculus::argument<Position>> = 1U << Position;
template <class Function, class... Xs>
inline constexpr unsigned positions_read<calculus::of<Function, Xs...>> = (positions_read<Xs> | ...);
template <int Halves, class Like>
inline constexpr unsigned positions_read<calculus::constant<Halves, Like>> = 0;
template <class X, class Like>
inline constexpr unsigned positions_read<calculus::as<X, Like>> = positions_read<X>;

template <class F>
struct flow_of {
    static constexpr leaf_flow value{1, 1};
};
template <class Function, class T, class... Xs>
struct flow_of<call<Function, T, Xs...>> {
    template <class... Ps>
    static constexpr leaf_flow through(calculus::are<Ps...> /*partials*/) {
        const bool none[] = {std::is_same_v<Ps, calculus::none>...}, same[] = {std::is_same_v<Ps, calculus::g>...};
        const leaf_flow inner[] = {(calculus::flows<calculus::g, Xs> ? flow_of<Xs>::value : leaf_flow{})...};
        const int leaves[] = {Xs::leaves...};
        const unsigned reads[] = {positions_read<Ps>...};
        unsigned read = 0;
        for (int i = 0; i < int{sizeof...(Xs)}; ++i) read |= inner[i].reached != 0 ? reads[i] : 0;
        leaf_flow flow;
        for (int i = 0, first = 0; i < int{sizeof...(Xs)}; first += leaves[i++]) {
            flow.reached |= none[i] ? 0 : inner[i].reached << first;
            flow.direct |= same[i] ? inner[i].direct << first : 0;
            const bool whole = (read & (2U | 4U << i)) != 0;
            flow.read |= (whole ? (std::uint64_t{1} << leaves[i]) - 1 : inner[i].read) << first;
        }
        return flow;
    }
    static constexpr leaf_flow value = through(calculus::partials_of<call<Function, T, Xs...>>{});
};

/// The parameters of a fused adjoint that untyped code reads. `wanted` and `repeated` are as in `cotangent_sink`, and
/// `output_of` gives the output that holds each wanted leaf's cotangent.
struct adjoint_routing {
    static constexpr int most_leaves = 64;
    std::uint64_t wanted, repeated;
    std::uint8_t output_of[most_leaves];
};
static_assert(std::has_unique_object_representations_v<adjoint_routing>, "equal maps are found by their bytes");

/// Traces a fused adjoint into an item program. The formula itself is traced under the exact rules of the forward node,
/// so that the program shares all of those operations between the two.
template <prebuildable = prebuildable{}>
[[gnu::noinline]] void trace_adjoint(const lanes::traced_call& traced, std::span<const lanes::traced_word> words,
                                     const number_cell* numbers, int leaves, std::uint64_t wanted,
                                     const std::uint8_t* output_of) {
    codegen::builder& program = traced.program;
    const codegen::strictness rules = std::exchange(program.rules, codegen::strictness::exact);
    const lanes::traced_formula values(traced, words, numbers);
    program.rules = rules;
    std::uint64_t begun = 0;
    values.sweep(traced.data[leaves], wanted, [&](int leaf, lanes::traced_number g, int parts) {
        auto* sum = reinterpret_cast<codegen::id*>(traced.data[leaves + 1 + output_of[leaf]]);
        const std::uint64_t bit = std::uint64_t{1} << output_of[leaf];
        for (int k = 0; k < parts; ++k)
            sum[k] = (begun & bit) != 0 ? program.apply(codegen::opcode::add, sum[k], g.parts[k]) : g.parts[k];
        begun |= bit;
    });
}

/// The fused adjoint of the formula F. Its inputs are the leaves of F, then the cotangent of F. Its outputs are the
/// wanted cotangents of the leaves, each in the shape of F's result.
template <class F>
struct map_adjoint_op : adjoint_routing {
    static constexpr const char* name = "fused adjoint of";
    static constexpr node_kind kind = node_kind::map;
    static constexpr int slots = 2 * F::leaves + 1;
    using formula = F;
    using widest = typename F::widest;
    template <int N>
    using state = lanes::evaluation<F, N>;
    static constexpr std::uint64_t computed = flow_of<F>::value.reached & ~flow_of<F>::value.direct;
    static_assert(F::leaves < most_leaves);

    number_cell numbers[F::numbers + 1];

    static void describe(std::string& text) { F::describe(text); }
    [[nodiscard]] int operand_of(int slot) const noexcept {
        return slot <= F::leaves ? slot : F::leaves + 1 + output_of[slot - F::leaves - 1];
    }

    template <int N>
    REAM_INLINE void step(state<N>& values, char* const* slot, std::uint64_t moved) const {
        values.update(slot, moved);
        const auto g = lanes::load<lanes::lane<typename F::type, N>>(slot[F::leaves]);
        lanes::sweep(values, g, lanes::cotangent_sink{slot + F::leaves + 1, wanted & computed, repeated});
    }

    void trace(const lanes::traced_call& traced) const {
        trace_adjoint(traced, std::span(lanes::traced_words<F, lanes::traced_partials>), numbers, F::leaves,
                      wanted & computed, output_of);
    }
};

}  // namespace ream::inline REAM_TARGET::detail

// Rules for fused loops. A single operation gets its partials as nodes, and a longer formula one fused kernel.
// That kernel is in turn differentiated by spelling the formula out as single operations.
#pragma once

#include <cstdint>

#include "../view/adjoint.hpp"
#include "fused_adjoint.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class Function, class Space, class... Ts>
struct single_operation {
    using type = result_of<Function, Ts...>;

    [[gnu::noinline]] static value make(const value* arguments) {
        formula_operands<sizeof...(Ts), 0> operands;
        for (value& v : operands.leaves) {
            v = *arguments++;
            operands.extents = broadcast("grad", operands.extents, v.shape());
        }
        return make_map<call<Function, type, leaf<Ts>...>, Space, true>(operands);
    }
};

/// Builds a partial as nodes, given g, y and the arguments, whose element types are Ts.
template <class P, class Space, class... Ts>
struct partial_nodes;

template <int Position, class Space, class... Ts>
struct partial_nodes<calculus::argument<Position>, Space, Ts...> {
    using type = std::tuple_element_t<Position, std::tuple<Ts...>>;
    static value make(const value* given) { return given[Position]; }
};

template <class Function, class... Xs, class Space, class... Ts>
struct partial_nodes<calculus::of<Function, Xs...>, Space, Ts...> {
    using operation = single_operation<Function, Space, typename partial_nodes<Xs, Space, Ts...>::type...>;
    using type = typename operation::type;
    static value make(const value* given) {
        const value arguments[] = {partial_nodes<Xs, Space, Ts...>::make(given)...};
        if constexpr (std::is_same_v<Function, lanes::conj_fn> && is_real<type>) {
            return arguments[0];
        } else {
            return operation::make(arguments);
        }
    }
};

template <int Halves, class Like, class Space, class... Ts>
struct partial_nodes<calculus::constant<Halves, Like>, Space, Ts...> {
    using type = typename partial_nodes<Like, Space, Ts...>::type;
    static value make(const value* /*given*/) {
        const type number(0.5F * Halves);
        return make_filled({{}, element_of<type>}, &number);
    }
};

template <class X, class Like, class Space, class... Ts>
struct partial_nodes<calculus::as<X, Like>, Space, Ts...>
    : partial_nodes<
          std::conditional_t<std::is_same_v<typename partial_nodes<X, Space, Ts...>::type,
                                            typename partial_nodes<Like, Space, Ts...>::type>,
                             X, calculus::of<lanes::cast_fn<typename partial_nodes<Like, Space, Ts...>::type>, X>>,
          Space, Ts...> {};

/// One entry of a formula in postfix order: an operation, or else a leaf or a number.
struct formula_word {
    value (*make)(const value* arguments);
    int arguments;
    element_type element;
    bool is_number;
    /// Set for the element types that have gradients.
    const cotangent_algebra* algebra;
    rule_function identity, view;
};

template <class T, class Space>
constexpr formula_word word_of(value (*make)(const value*), int arguments, bool is_number) {
    if constexpr (is_inexact<T>) {
        return {make,
                arguments,
                element_of<T>,
                is_number,
                &cotangents_of<T, Space>::algebra,
                &identity_rule<T, Space>::apply,
                &rule<view_op<T>, Space>::apply};
    } else {
        return {make, arguments, element_of<T>, is_number, nullptr, nullptr, nullptr};
    }
}

template <class Space, class T>
constexpr void spell(leaf<T> /*formula*/, formula_word*& next) {
    *next++ = word_of<T, Space>(nullptr, 0, false);
}
template <class Space, class T>
constexpr void spell(number<T> /*formula*/, formula_word*& next) {
    *next++ = {nullptr, 0, element_of<T>, true, nullptr, nullptr, nullptr};
}
template <class Space, class Function, class T, class... Xs>
constexpr void spell(call<Function, T, Xs...> /*formula*/, formula_word*& next) {
    (spell<Space>(Xs{}, next), ...);
    *next++ = word_of<T, Space>(&single_operation<Function, Space, typename Xs::type...>::make, sizeof...(Xs), false);
}

template <class F>
using formula_words = std::array<formula_word, F::leaves + F::numbers + F::operations>;

/// Callers may not demand a constant: spelling a product names the rule of x * x, which spells a product, and nvcc
/// instantiates that rule before the first spelling is complete.
template <class F, class Space>
constexpr formula_words<F> postfix() {
    formula_words<F> words{};
    formula_word* next = words.data();
    spell<Space>(F{}, next);
    return words;
}

/// The formula of a step's node, built again from single operations on variables that stand for its inputs.
class spelled_formula {
public:
    /// The leaves at the whole shape, since the outputs of a fused adjoint are not yet summed over any broadcast.
    pooled_vector<value> spread;
    pooled_vector<const formula_word*> kinds;
    value result;

    [[gnu::noinline]] spelled_formula(backward_step& step, list<const formula_word> words, const number_cell* numbers)
        : step_(step) {
        pooled_vector<value> stack;
        for (const formula_word& word : words) {
            if (word.make != nullptr) {
                value made = word.make(list_of(stack).end() - word.arguments);
                stack.resize(stack.size() - static_cast<std::size_t>(word.arguments));
                stack.push_back(std::move(made));
            } else if (word.is_number) {
                stack.push_back(make_filled({{}, word.element}, numbers++));
            } else {
                spread.push_back(make_view(next_input(word), {}, step.n.outputs()[0].shape, word.view));
                stack.push_back(spread.back());
            }
        }
        result = stack.back();
    }

    [[nodiscard]] value next_input(const formula_word& word) {
        variables_.push_back(make_variable(step_.input(list_of(variables_).count), word.identity));
        state_of(variables_.back()).open = false;
        kinds.push_back(&word);
        return variables_.back();
    }

    /// Only to those that are wanted: forward mode needs no second derivative, and a user's function may have none.
    [[gnu::noinline]] void pull_to_inputs(list<const seed> seeds) const {
        pooled_vector<value> wanted;
        for (std::size_t i = 0; i < variables_.size(); ++i) {
            if (step_.sums.data[i] != nullptr) wanted.push_back(variables_[i]);
        }
        const auto gradients = apply_rules(seeds, list_of(wanted), step_.sweep).gradients;
        for (std::size_t i = 0, k = 0; i < variables_.size(); ++i) {
            if (step_.sums.data[i] == nullptr) continue;
            if (const value& found = gradients[k++]) step_.sums.data[i]->add(*kinds[i]->algebra, found);
        }
    }

private:
    backward_step& step_;
    pooled_vector<value> variables_;
};

/// The rule of a fused adjoint: rebuilds it from single operations, and sweeps back through those.
[[gnu::noinline]] inline void differentiate_spelled_out(backward_step& step, list<const formula_word> words,
                                                        const number_cell* numbers) {
    const auto& routing = step.n.parameters<adjoint_routing>();
    spelled_formula formula(step, words, numbers);
    const formula_word& root = words.end()[-1];
    const seed cotangent{formula.result, formula.next_input(root), root.algebra};
    const auto first_order = sweep_back({&cotangent, 1}, list_of(formula.spread)).gradients;

    pooled_vector<seed> seeds;
    for (std::size_t i = 0; i < first_order.size(); ++i) {
        if ((routing.wanted >> i & 1) == 0 || !first_order[i]) continue;
        const value& h = step.cotangents[routing.output_of[i]];
        if (h) seeds.push_back({first_order[i], h, formula.kinds[i]->algebra});
    }
    formula.pull_to_inputs(list_of(seeds));
}

/// The rule of a fused formula for a sweep that must reach the values inside it.
[[gnu::noinline]] inline void pull_spelled_out(backward_step& step, list<const formula_word> words,
                                               const number_cell* numbers) {
    const spelled_formula formula(step, words, numbers);
    const seed cotangent{formula.result, step.cotangents[0], words.end()[-1].algebra};
    formula.pull_to_inputs({&cotangent, 1});
}

template <class F, class Space>
struct rule<map_adjoint_op<F>, Space> {
    static void apply(backward_step& step) {
        static const auto words = postfix<F, Space>();
        differentiate_spelled_out(step, list_of(words), step.n.parameters<map_adjoint_op<F>>().numbers);
    }
};

/// Makes the fused adjoint of a node, from parameters whose routing is still blank, and hands out its outputs.
[[gnu::noinline]] inline void apply_fused_adjoint(backward_step& step, list<const formula_word> words, leaf_flow flow,
                                                  const operation& op, rule_function adjoint, adjoint_routing& routing,
                                                  std::size_t parameter_bytes) {
    const value& g = step.cotangents[0];
    pooled_vector<value> inputs(step.n.inputs().begin(), step.n.inputs().end());
    pooled_vector<result_type> outputs;
    const formula_word* kinds[adjoint_routing::most_leaves] = {};
    int leaves = 0;
    for (const formula_word& word : words) {
        if (word.make != nullptr || word.is_number) continue;
        const int i = leaves++;
        const std::uint64_t bit = std::uint64_t{1} << i;
        kinds[i] = &word;
        // A leaf that no partial reads need not be waited for or kept, so g stands in for it.
        if ((flow.read & bit) == 0 && word.algebra == words.end()[-1].algebra) inputs.data()[i] = g;
        if (!step.wants(i) || (flow.reached & bit) == 0) continue;
        if ((flow.direct & bit) != 0) {
            step.sums[i]->add(*word.algebra, g);
            continue;
        }
        int twin = 0;
        while (twin < i && ((routing.wanted >> twin & 1) == 0 || step.sums[twin] != step.sums[i])) ++twin;
        routing.wanted |= bit;
        routing.repeated |= twin < i ? bit : 0;
        routing.output_of[i] = twin < i ? routing.output_of[twin] : static_cast<std::uint8_t>(outputs.size());
        if (twin == i) outputs.push_back({g.shape(), word.element});
    }
    if (outputs.empty()) return;
    inputs.push_back(g);
    const value made = node::make(op, adjoint, list_of(inputs), list_of(outputs), &routing, parameter_bytes);
    for (int i = 0; i < leaves; ++i) {
        if (((routing.wanted & ~routing.repeated) >> i & 1) == 0) continue;
        step.sums[i]->add(*kinds[i]->algebra, made.sibling(routing.output_of[i]));
    }
}

template <class F, class Space>
struct fused_rule {
    static void apply(backward_step& step) {
        static const auto words = postfix<F, Space>();
        const number_cell* numbers = step.n.parameters<map_op<F>>().numbers;
        if (step.sweep.sites != nullptr || step.sweep.finds_any_change)
            return pull_spelled_out(step, list_of(words), numbers);
        map_adjoint_op<F> op{};
        std::copy_n(numbers, F::numbers, op.numbers);
        apply_fused_adjoint(step, list_of(words), flow_of<F>::value, operation_of<map_adjoint_op<F>, Space>,
                            rule_of<map_adjoint_op<F>, Space, true>(), op, sizeof op);
    }
};

template <class F, class Space>
struct rule<map_op<F>, Space> : fused_rule<F, Space> {};

template <class Space, class Function, class T, class... Ts>
struct single_rule {
    using partials = calculus::partials_of<call<Function, T, leaf<Ts>...>>;

    static void apply(backward_step& step) {
        // x * x is common, and fused its two partials and their sum are one pass.
        if constexpr (std::is_same_v<Function, lanes::multiply_fn>) {
            if (step.input(0) == step.input(1)) return fused_rule<call<Function, T, leaf<Ts>...>, Space>::apply(step);
        }
        value given[2 + sizeof...(Ts)] = {step.cotangents[0], value(step.n, 0)};
        std::copy_n(step.n.inputs().begin(), sizeof...(Ts), given + 2);
        send<0, typename partials::first>(step, given);
        send<1, typename partials::second>(step, given);
        send<2, typename partials::third>(step, given);
    }

    template <int Input, class P>
    static void send(backward_step& step, const value* given) {
        if constexpr (!std::is_same_v<P, calculus::none>) {
            using U = std::tuple_element_t<Input, std::tuple<Ts...>>;
            if constexpr (is_inexact<U>) {
                if (!step.wants(Input)) return;
                step.sums[Input]->add(cotangents_of<U, Space>::algebra,
                                      partial_nodes<P, Space, T, T, Ts...>::make(given));
            }
        }
    }
};

template <class Function, class T, class... Ts, class Space>
struct rule<map_op<call<Function, T, leaf<Ts>...>>, Space> : single_rule<Space, Function, T, Ts...> {};

}  // namespace ream::inline REAM_TARGET::detail

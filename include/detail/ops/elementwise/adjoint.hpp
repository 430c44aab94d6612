// The adjoints of elementwise nodes. For a single operation, the partials of autodiff/partials.hpp are built as nodes.
// A longer formula gets one fused kernel (fused_adjoint.hpp). To differentiate that kernel in turn, the formula is
// built again as single operations.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "../../expr/stepwise.hpp"
#include "../view/adjoint.hpp"
#include "fused_adjoint.hpp"
#include "pieces_adjoint.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Builds the partial P as nodes. `given` holds the cotangent g, the result y and the arguments, of element types Ts.
template <class P, class Space, class... Ts>
struct partial_nodes;

template <int Position, class Space, class... Ts>
struct partial_nodes<calculus::argument<Position>, Space, Ts...> {
    using type = std::tuple_element_t<Position, std::tuple<Ts...>>;
    static value make(const value* given) { return given[Position]; }
};

template <class Function, class... Xs, class Space, class... Ts>
struct partial_nodes<calculus::of<Function, Xs...>, Space, Ts...> {
    using operation = single_operation<Function, Space, true, typename partial_nodes<Xs, Space, Ts...>::type...>;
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

/// What untyped code needs to differentiate a value of one element type. All are null if that type has no gradient.
struct operand_rules {
    const cotangent_algebra* algebra;
    rule_function identity, view;
};

template <class T, class Space>
constexpr operand_rules rules_of() {
    if constexpr (is_inexact<T>) {
        return {&cotangents_of<T, Space>::algebra, &identity_rule<T, Space>::apply, &rule<view_op<T>, Space>::apply};
    } else {
        return {};
    }
}

template <class Space, class T>
constexpr void list_leaves(leaf<T> /*formula*/, operand_rules*& next) {
    *next++ = rules_of<T, Space>();
}
template <class Space, class T>
constexpr void list_leaves(number<T> /*formula*/, operand_rules*& /*next*/) {}
template <class Space, class Function, class T, class... Xs>
constexpr void list_leaves(call<Function, T, Xs...> /*formula*/, operand_rules*& next) {
    (list_leaves<Space>(Xs{}, next), ...);
}

/// A formula for untyped code: its steps in postfix order, and the `operand_rules` of each leaf and then of the result.
struct formula_words {
    std::span<const formula_step> steps;
    std::span<const operand_rules> operands;
};

template <class F, class Space>
[[nodiscard]] formula_words words_of() {
    static const auto steps = steps_of<F, Space, true>();
    static const auto operands = [] {
        std::array<operand_rules, F::leaves + 1> all{};
        operand_rules* next = all.data();
        list_leaves<Space>(F{}, next);
        *next = rules_of<typename F::type, Space>();
        return all;
    }();
    return {steps, operands};
}

/// Gives y the pieces of `spelled`, which is the same formula built from single operations. y keeps its own value and
/// takes only their derivatives, unless the formula `jumps`, as `sign` does.
[[gnu::noinline]] inline void take_pieces(const sided_value& spelled, const operand_rules& rules, bool jumps,
                                          sided_value& y) {
    for (std::size_t side = 0; side < sided_value::sides; ++side) {
        const value piece = make_view(spelled.as[side], {}, y.as[side].shape(), rules.view);
        y.as[side] = jumps ? piece : make_equivalent(rules.algebra, y.as[side], piece);
        y.near(side) = make_view(spelled.near(side), {}, piece.shape(), rules.view);
    }
}

/// The `kink_rule::resolve` of a fused formula.
template <class F, class Space>
void resolve_formula(const node& n, std::span<const sided_value> leaves, sided_value& y) {
    std::array<step_resolver, F::leaves + F::numbers + F::operations> resolvers{};
    step_resolver* next = resolvers.data();
    list_resolvers<Space>(F{}, next);
    const formula_words words = words_of<F, Space>();
    take_pieces(
        build_pieces(words.steps, resolvers.data(), leaves.data(), n.parameters<map_op<F>>().numbers, y.has_one_piece),
        words.operands.end()[-1], kinks_of<F>.jumps, y);
}

/// Records that the formula holds a `sign`. In the sweep that passes signs, it sends zeros on to the inputs, so that
/// the sweep reaches the kinks before them.
[[gnu::noinline]] inline void note_sign(backward_step& step, const formula_words& words) {
    met_kinks* kinks = step.sweep.kinks;
    if (kinks == nullptr) return;
    kinks->has_sign = true;
    for (std::int64_t i = 0; i < std::ssize(step.sums) && kinks->passes_signs; ++i) {
        if (step.wants(i)) step.sums[i]->add(*words.operands[i].algebra, make_zeros(step.input(i).type()));
    }
}

template <class F, class Space>
void note_kinks_of(backward_step& step) {
    if constexpr (kinks_of<F>.has_pieces) {
        note_kink(step, &resolve_formula<F, Space>);
        if constexpr (kinks_of<F>.jumps) note_sign(step, words_of<F, Space>());
    } else if constexpr (kinks_of<F>.has_norm) {
        note_norm(step, &resolve_formula<F, Space>);
    } else if constexpr (kinks_of<F>.has_mask) {
        note_follower(step, &resolve_formula<F, Space>);
    }
}

/// The formula of a step's node, built again from single operations, on new variables that stand for the node's inputs.
class spelled_formula {
public:
    /// The leaves, broadcast to the shape of the result. A fused adjoint's outputs have that shape too, since they are
    /// not yet summed over any broadcast.
    pooled_vector<value> spread;
    value result;

    [[gnu::noinline]] spelled_formula(backward_step& step, const formula_words& words, const number_cell* numbers)
        : step_(step), operands_(words.operands) {
        for (std::int64_t i = 0; i + 1 < std::ssize(operands_); ++i)
            spread.push_back(make_view(next_input(), {}, step.n.outputs()[0].shape, operands_[i].view));
        result = build_steps(words.steps, spread.data(), numbers);
    }

    /// A variable for the node's next input. The inputs of a fused adjoint are the leaves, then the cotangent.
    [[nodiscard]] value next_input() {
        const std::int64_t i = std::ssize(variables_);
        variables_.push_back(make_variable(step_.input(i), operands_[i].identity));
        state_of(variables_.back()).open = false;
        return variables_.back();
    }

    /// Sweeps back from the seeds, and adds the results to the cotangents of the node's inputs. It sweeps only to the
    /// inputs that are wanted, since forward mode needs no second derivative, and a user's function may have none.
    [[gnu::noinline]] void pull_to_inputs(std::span<const seed> seeds) const {
        pooled_vector<value> wanted;
        for (std::size_t i = 0; i < variables_.size(); ++i) {
            if (step_.sums.data()[i] != nullptr) wanted.push_back(variables_[i]);
        }
        const auto gradients = apply_rules(seeds, wanted, step_.sweep).gradients;
        for (std::size_t i = 0, k = 0; i < variables_.size(); ++i) {
            if (step_.sums.data()[i] == nullptr) continue;
            if (const value& found = gradients[k++]) step_.sums.data()[i]->add(*operands_.data()[i].algebra, found);
        }
    }

private:
    backward_step& step_;
    std::span<const operand_rules> operands_;
    pooled_vector<value> variables_;
};

/// Differentiates a fused adjoint: builds the same cotangents from single operations, and sweeps back through those.
template <prebuildable = prebuildable{}>
[[gnu::noinline]] void differentiate_spelled_out(backward_step& step, const formula_words& words,
                                                 const number_cell* numbers) {
    const auto& routing = step.n.parameters<adjoint_routing>();
    spelled_formula formula(step, words, numbers);
    const seed cotangent{formula.result, formula.next_input(), words.operands.end()[-1].algebra};
    const auto first_order = sweep_back({&cotangent, 1}, std::span(formula.spread)).gradients;

    pooled_vector<seed> seeds;
    for (std::size_t i = 0; i < first_order.size(); ++i) {
        if ((routing.wanted >> i & 1) == 0 || !first_order[i]) continue;
        const value& h = step.cotangents[routing.output_of[i]];
        if (h) seeds.push_back({first_order[i], h, words.operands.data()[i].algebra});
    }
    formula.pull_to_inputs(seeds);
}

/// The adjoint of a fused formula, for a sweep that must reach the values inside the formula, as a probe's does.
template <prebuildable = prebuildable{}>
[[gnu::noinline]] void pull_spelled_out(backward_step& step, const formula_words& words, const number_cell* numbers) {
    const spelled_formula formula(step, words, numbers);
    const seed cotangent{formula.result, step.cotangents[0], words.operands.end()[-1].algebra};
    formula.pull_to_inputs({&cotangent, 1});
}

template <class F, class Space>
struct rule<map_adjoint_op<F>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        differentiate_spelled_out(step, words_of<F, Space>(), step.n.parameters<map_adjoint_op<F>>().numbers);
    }
};

/// Builds the fused adjoint of a node, and adds its outputs to the cotangents of the leaves. `routing` is the start of
/// the new node's parameters, and is filled in here.
template <prebuildable = prebuildable{}>
[[gnu::noinline]] void apply_fused_adjoint(backward_step& step, const formula_words& words, leaf_flow flow,
                                           const operation& op, rule_function adjoint, adjoint_routing& routing,
                                           std::size_t parameter_bytes) {
    const value& g = step.cotangents[0];
    pooled_vector<value> inputs(step.n.inputs().begin(), step.n.inputs().end());
    pooled_vector<result_type> outputs;
    const auto leaves = static_cast<int>(std::ssize(step.n.inputs()));
    for (int i = 0; i < leaves; ++i) {
        const cotangent_algebra* algebra = words.operands[i].algebra;
        const std::uint64_t bit = std::uint64_t{1} << i;
        // If no partial reads a leaf, g takes its place as an input. The leaf then need not be computed first, or kept.
        if ((flow.read & bit) == 0 && algebra == words.operands.end()[-1].algebra) inputs.data()[i] = g;
        if (!step.wants(i) || (flow.reached & bit) == 0) continue;
        if ((flow.direct & bit) != 0) {
            step.sums[i]->add(*algebra, g);
            continue;
        }
        int twin = 0;
        while (twin < i && ((routing.wanted >> twin & 1) == 0 || step.sums[twin] != step.sums[i])) ++twin;
        routing.wanted |= bit;
        routing.repeated |= twin < i ? bit : 0;
        routing.output_of[i] = twin < i ? routing.output_of[twin] : static_cast<std::uint8_t>(outputs.size());
        if (twin == i) outputs.push_back({g.shape(), step.input(i).type().element});
    }
    if (outputs.empty()) return;
    inputs.push_back(g);
    const value made = node::make(op, adjoint, inputs, outputs, &routing, parameter_bytes);
    for (int i = 0; i < leaves; ++i) {
        if (((routing.wanted & ~routing.repeated) >> i & 1) == 0) continue;
        step.sums[i]->add(*words.operands[i].algebra, made.sibling(routing.output_of[i]));
    }
}

template <class F, class Space>
struct fused_rule {
    [[gnu::noinline]] static void apply(backward_step& step) {
        note_kinks_of<F, Space>(step);
        const formula_words words = words_of<F, Space>();
        const number_cell* numbers = step.n.parameters<map_op<F>>().numbers;
        if (step.sweep.sites != nullptr || step.sweep.finds_any_change) return pull_spelled_out(step, words, numbers);
        map_adjoint_op<F> op{};
        std::copy_n(numbers, F::numbers, op.numbers);
        apply_fused_adjoint(step, words, flow_of<F>::value, operation_of<map_adjoint_op<F>, Space>,
                            rule_of<map_adjoint_op<F>, Space, true>(), op, sizeof op);
    }
};

template <class F, class Space>
struct rule<map_op<F>, Space> : fused_rule<F, Space> {};

template <class Space, class Function, class T, class... Ts>
struct single_rule {
    using partials = calculus::partials_of<call<Function, T, leaf<Ts>...>>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        // x * x is common, and a fused adjoint computes its two partials and their sum in one loop.
        if constexpr (std::is_same_v<Function, lanes::multiply_fn>) {
            if (step.input(0) == step.input(1)) return fused_rule<call<Function, T, leaf<Ts>...>, Space>::apply(step);
        }
        note_kinks_of<call<Function, T, leaf<Ts>...>, Space>(step);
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

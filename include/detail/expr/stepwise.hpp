// `stepwise` builds a formula as one node for each operation, and not as one fused node. That runs more slowly in
// tiles. But all such formulas share a few kernels, so they add little to a program's build. It suits the rarely used
// parts of an adjoint, which every program with a gradient has to compile.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "fuse.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Builds the node of one elementwise function on values of the element types Ts.
template <class Function, class Space, bool Tracked, class... Ts>
struct single_operation {
    using type = result_of<Function, Ts...>;

    [[gnu::noinline]] static value make(const value* arguments) {
        formula_operands<sizeof...(Ts), 0> operands;
        for (value& v : operands.leaves) {
            v = *arguments++;
            operands.extents = broadcast("grad", operands.extents, v.shape());
        }
        return make_map<call<Function, type, leaf<Ts>...>, Space, Tracked>(operands);
    }
};

/// One entry of a formula in postfix order. It is an operation if `make` is set, and otherwise a number or a leaf.
struct formula_step {
    value (*make)(const value* arguments);
    int arguments;
    element_type element;
    bool is_number;
};

template <class Space, bool Tracked, class T>
constexpr void spell(leaf<T> /*formula*/, formula_step*& next) {
    *next++ = {nullptr, 0, element_of<T>, false};
}
template <class Space, bool Tracked, class T>
constexpr void spell(number<T> /*formula*/, formula_step*& next) {
    *next++ = {nullptr, 0, element_of<T>, true};
}
template <class Space, bool Tracked, class Function, class T, class... Xs>
constexpr void spell(call<Function, T, Xs...> /*formula*/, formula_step*& next) {
    (spell<Space, Tracked>(Xs{}, next), ...);
    *next++ = {&single_operation<Function, Space, Tracked, typename Xs::type...>::make, sizeof...(Xs), element_of<T>,
               false};
}

/// The steps of the formula F. Do not store the result in a `constexpr` variable. The steps of a product name the
/// adjoint of x * x, which needs the steps of a product, and nvcc instantiates that adjoint before the first list ends.
template <class F, class Space, bool Tracked>
constexpr auto steps_of() {
    std::array<formula_step, F::leaves + F::numbers + F::operations> steps{};
    formula_step* next = steps.data();
    spell<Space, Tracked>(F{}, next);
    return steps;
}

[[nodiscard, gnu::noinline]] inline value build_steps(std::span<const formula_step> steps, const value* leaves,
                                                      const number_cell* numbers) {
    pooled_vector<value> stack;
    for (const formula_step& step : steps) {
        value made = step.make != nullptr ? step.make(std::span(stack).last(step.arguments).data())
                     : step.is_number     ? make_filled({{}, step.element}, numbers++)
                                          : *leaves++;
        stack.resize(stack.size() - static_cast<std::size_t>(step.arguments));
        stack.push_back(std::move(made));
    }
    return stack.back();
}

template <class Space, class F, std::int64_t R, std::int64_t C, class Own, bool Tracked>
[[nodiscard]] value stepwise(const expression<F, R, C, Own, Tracked>& e) {
    if constexpr (F::operations == 0) {
        return to_value<Space>(e);
    } else {
        static const auto steps = steps_of<F, Space, Tracked>();
        return build_steps(steps, e.operands().leaves.data(), e.operands().numbers.data());
    }
}

}  // namespace ream::inline REAM_TARGET::detail

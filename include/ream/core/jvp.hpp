// Derivatives along one direction, which form no Jacobian or Hessian. x is an expression, or a tuple, a result struct
// or a `tensor_map` of them, and f takes it as one argument. The direction has the same form as x. Each of its members
// broadcasts to the shape of that member of x, and a key that a map lacks counts as zero.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "../../detail/autodiff/pushforward.hpp"
#include "grad.hpp"

namespace ream::inline REAM_TARGET {

/// The value of f at x, and its derivative along `tangent`: the Jacobian–vector product.
/// @param f Returns an expression, or a tuple, a result struct or a `tensor_map` of expressions.
/// @return The tuple (f(x), derivative). Both are lazies, in the form and shapes that f returns.
template <class Function, detail::expression_tree X, detail::expression_tree Tangent>
[[nodiscard]] auto jvp(Function&& f, const X& x, const Tangent& tangent) {
    using space = detail::tree_space<X>;
    const auto both = vjp(std::forward<Function>(f), x);
    const auto& outputs = both.first;
    const detail::pooled_vector<detail::value> values = detail::values_in<space>(outputs);
    detail::pooled_vector<detail::value> given = detail::values_in<space>(tangent);
    given.insert(given.begin(), detail::value());
    const detail::value* next = values.data();
    auto derivatives =
        detail::map_tree(detail::pushforward(both.second, outputs)(tangent), [&](const auto& derivative) {
            given[0] = *next++;
            return both.second.reporting_hidden_failure("jvp", derivative, given);
        });
    return std::tuple<decltype(derivatives), decltype(derivatives)>{outputs, derivatives};
}

/// The Hessian of f at x, times `direction`. f returns real 1 × 1 matrices, as for `grad`.
/// @return Lazies in the form and shapes of x.
template <class Function, detail::expression_tree X, detail::expression_tree Direction>
[[nodiscard]] auto hvp(Function&& f, const X& x, const Direction& direction) {
    using space = detail::tree_space<X>;
    static_assert(std::is_same_v<detail::tree_space<X, Direction>, space>);
    // A Hessian is symmetric, so the pullback of the gradient gives the same product as forward mode would.
    const auto both = vjp([&](const auto& at) { return grad(f, at); }, x);
    const auto& gradient = both.first;
    const auto& pull = both.second;
    const auto seeds = detail::seeds_for<space>({"hvp", "direction", "argument"}, gradient, direction);
    const detail::pooled_vector<detail::value> firsts = detail::values_in<space>(gradient);
    const detail::value* first = firsts.data();
    return detail::map_tree(pull.pull(seeds), [&](const auto& second) {
        detail::pooled_vector<detail::value> given{*first++};
        for (const detail::seed& s : seeds) {
            if (s.output == given[0]) given.push_back(s.cotangent);
        }
        return pull.reporting_hidden_failure("hvp", second, given);
    });
}

}  // namespace ream::inline REAM_TARGET

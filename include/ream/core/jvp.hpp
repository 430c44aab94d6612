// Derivatives along one direction: jvp and hvp.
#pragma once

#include <tuple>
#include <type_traits>
#include <utility>

#include "../../detail/autodiff/pushforward.hpp"
#include "grad.hpp"

namespace ream::inline REAM_TARGET {

/// The tuple (f(x), its derivative along `tangent`). x may be a tuple, a result struct or a map, and so may f(x);
/// the tangent has the form of x.
template <class Function, detail::expression_tree X, detail::expression_tree Tangent>
[[nodiscard]] auto jvp(Function&& f, const X& x, const Tangent& tangent) {
    const auto [outputs, pull] = vjp(std::forward<Function>(f), x);
    auto derivatives = detail::pushforward(pull, outputs)(tangent);
    return std::tuple<decltype(derivatives), decltype(derivatives)>{outputs, derivatives};
}

/// The Hessian of f at x times `direction`, which has the form of x. f is as for `grad`.
template <class Function, detail::expression_tree X, detail::expression_tree Direction>
[[nodiscard]] auto hvp(Function&& f, const X& x, const Direction& direction) {
    using space = detail::tree_space<X>;
    static_assert(std::is_same_v<detail::tree_space<X, Direction>, space>);
    // A Hessian is symmetric, so the gradient's pullback is its pushforward.
    const auto both = vjp([&](const auto& at) { return grad(f, at); }, x);
    const auto& gradient = both.first;
    const auto& pull = both.second;
    const auto seeds = detail::seeds_for<space>({"hvp", "direction", "argument"}, gradient, direction);
    detail::pooled_vector<detail::value> firsts;
    detail::for_each_in_tree(gradient,
                             [&](const auto& g) { firsts.push_back(detail::to_value<space>(g.as_expression())); });
    const detail::value* first = firsts.data();
    return detail::map_tree(pull.pull(seeds), [&]<class Second>(const Second& second) {
        using T = typename Second::value_type;
        detail::pooled_vector<detail::value> given{*first++};
        if (!pull.may_hide_failure(given[0])) return second;
        for (const detail::seed& s : seeds) {
            if (s.output == given[0]) given.push_back(s.cotangent);
        }
        return Second(detail::reporting_nan<T, space>("hvp", detail::value_as<T, space>(second), list_of(given)));
    });
}

}  // namespace ream::inline REAM_TARGET

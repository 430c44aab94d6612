// Compares the gradient of a user's function with finite differences.
#pragma once

#include <cmath>
#include <tuple>

#include "../../detail/autodiff/gradient_check.hpp"
#include "../../detail/base/traps.hpp"
#include "jvp.hpp"

namespace ream::inline REAM_TARGET {

/// Checks the gradient of f against finite differences, and returns the worst relative error over all the arguments. f
/// and the arguments are as for `vjp`. Unlike the other functions for derivatives, it evaluates at once.
///
/// Expect 1e-7 or less from a right gradient in double, and 1e-3 or less in float. NaN means that the gradient is not
/// finite, or that none of the differences is. docs/gradients.md describes the method.
template <class Function, detail::expression_tree... Arguments>
requires(sizeof...(Arguments) > 0) [[nodiscard]] double check_grad(Function&& f, const Arguments&... arguments) {
    using namespace detail;
    using space = tree_space<Arguments...>;
    pooled_vector<value> points;
    const auto copies = map_tree(std::tie(arguments...), [&]<class X>(const X& x) {
        const array<typename X::value_type, dynamic, dynamic, space> copy(x.as_expression());
        return lazy_for<space, X>(points.emplace_back(to_value<space>(copy.as_expression())));
    });
    const auto trace = [&] { return std::apply([&](const auto&... x) { return vjp(f, x...); }, copies); };
    const auto [outputs, pull] = trace();
    const auto u = generic_cotangents::of<space>(outputs);
    const masked_traps masked;
    gradient_check<space> check(u.seeds, [&] {
        pooled_vector<value> again;
        for (const seed& s : generic_cotangents::of<space>(trace().first).seeds) again.push_back(s.output);
        return again;
    });
    const value* point = points.data();
    double worst = 0;
    for_each_in_tree(pull.pull(u.seeds), [&](const auto& gradient) {
        const double error = check.error(*point++, to_value<space>(gradient.as_expression()));
        worst = std::isnan(worst) || error <= worst ? worst : error;
    });
    return worst;
}

}  // namespace ream::inline REAM_TARGET

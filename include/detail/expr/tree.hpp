// Trees of expressions: a single expression, or a tuple or result struct of trees. Evaluation and differentiation take
// them apart and build results of the same form.
#pragma once

#include <tuple>
#include <type_traits>

#include "expression.hpp"

namespace ream::inline REAM_TARGET::detail {

/// `map(x, f)` gives a tree of the same form as x, with f applied to each expression in order. `space` is the memory
/// space that the expressions have in common.
template <class X>
struct tree;

template <class X>
concept expression_tree = requires {
    typename tree<X>::space;
};

template <operand X>
struct tree<X> {
    using space = typename operand_traits<X>::space;

    template <class Function>
    static auto map(const X& x, Function& f) {
        if constexpr (plain_number<X>) {
            return f(expression<number<X>, dynamic, dynamic, any_space, false>({{}, {cell_of(x)}, {}}));
        } else {
            return f(x);
        }
    }
};

template <class X, class Function>
[[nodiscard]] auto map_tree(const X& x, Function&& f) {
    return tree<X>::map(x, f);
}

template <class X, class Function>
void for_each_in_tree(const X& x, Function&& f) {
    // The result is not used, but `map_tree` needs an expression back to build a result struct or a map from.
    (void)map_tree(x, [&](const auto& e) {
        f(e);
        return e.as_expression();
    });
}

template <class X, class Function>
using mapped_t = decltype(tree<std::remove_cvref_t<X>>::map(std::declval<const X&>(), std::declval<Function&>()));

template <class... Xs>
requires(expression_tree<std::remove_cvref_t<Xs>>&&...) struct tree<std::tuple<Xs...>> {
    using space = common_space<typename tree<std::remove_cvref_t<Xs>>::space...>;

    template <class Function>
    static auto map(const std::tuple<Xs...>& xs, Function& f) {
        return std::apply([&](const auto&... x) { return std::tuple<mapped_t<Xs, Function>...>{map_tree(x, f)...}; },
                          xs);
    }
};

/// A result struct is an aggregate with one type parameter per member, whose `members()` ties them.
template <template <class...> class Result, class... Xs>
requires requires(const Result<Xs...>& result) { result.members(); }
struct tree<Result<Xs...>> {
    using space = common_space<typename tree<Xs>::space...>;

    template <class Function>
    static auto map(const Result<Xs...>& result, Function& f) {
        return std::apply([&](const auto&... x) { return Result<mapped_t<Xs, Function>...>{map_tree(x, f)...}; },
                          result.members());
    }
};

template <class... Xs>
using tree_space = working_space<typename tree<Xs>::space...>;

/// One argument is returned as it is, and several as a tuple of references.
template <class... Xs>
[[nodiscard]] decltype(auto) bundle(const Xs&... xs) {
    if constexpr (sizeof...(Xs) == 1) {
        return (xs, ...);
    } else {
        return std::tie(xs...);
    }
}

}  // namespace ream::inline REAM_TARGET::detail

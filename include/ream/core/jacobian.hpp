// Jacobians and Hessians, one matrix for each item of the batch. The arguments are `float` or `double`; for complex
// ones use `jvp` or `hvp`. The entries of a matrix are numbered in row-major order. No item of the result may depend on
// another item of an argument, and one that does fails at evaluation. docs/gradients.md describes that check, and the
// cost.
#pragma once

#include <cstddef>
#include <optional>
#include <tuple>
#include <type_traits>
#include <utility>

#include "../../detail/autodiff/jacobian.hpp"
#include "../../detail/autodiff/joined_entries.hpp"
#include "jvp.hpp"

namespace ream::inline REAM_TARGET {

/// The Jacobian of f at x, for each item of the batch. Entry (i, j) is the derivative of entry i of f(x) with respect
/// to entry j of x. An x without a batch gets a Jacobian for each item of f(x).
/// @param f Returns one real or complex expression, of shape (…, p, q).
/// @param x (…, m, n).
/// @return A `lazy` of shape (…, p q, m n), with the batch and the element type of f(x).
/// @throws shape_error if f(x) lacks the batch of x.
template <class Function, matrix_expression X>
[[nodiscard]] auto jacobian(Function&& f, const X& x) {
    using namespace detail;
    require_real_argument<X>();
    using R = typename X::value_type;
    using space = space_of<X>;
    const auto [y, pull] = vjp(std::forward<Function>(f), x);
    using Y = std::remove_const_t<decltype(y)>;
    static_assert(matrix_expression<Y>, "ream::jacobian: f must return one expression; concat joins several");
    using T = typename Y::value_type;
    static_assert(is_inexact<T>, "ream::jacobian: integers and masks have no derivative");
    const shape whole = jacobian_shape("jacobian", x.shape(), y.shape());
    auto found =
        prefers_rows<R, T>(x.shape(), whole) ? jacobian_by_rows<R, T, space>(y.shape(), whole, pull) : std::nullopt;
    if (!found) found = jacobian_by_columns<R, T, space>("jacobian", x.shape(), whole, pushforward(pull, y));
    return pull.reporting_hidden_failure("jacobian", *found, {value_as<T, space>(y)});
}

/// The Hessian of f at x, for each item of the batch. An x without a batch gets the Hessian of the sum of f's values.
/// @param f Returns real 1 × 1 matrices, as for `grad`.
/// @param x (…, m, n).
/// @return A `lazy` of shape (…, m n, m n).
template <class Function, matrix_expression X>
[[nodiscard]] auto hessian(Function&& f, const X& x) {
    using namespace detail;
    require_real_argument<X>();
    using R = typename X::value_type;
    using space = space_of<X>;
    const auto [gradient, pull] = vjp([&](const auto& at) { return grad(f, at); }, x);
    const shape whole = jacobian_shape("hessian", x.shape(), x.shape());
    return pull.reporting_hidden_failure("hessian", jacobian_by_columns<R, R, space>("hessian", x.shape(), whole, pull),
                                         {value_as<R, space>(gradient)});
}

/// The Jacobian of f with respect to each of several arguments. f is called once for each argument.
/// @return A tuple of lazies, each shaped like the Jacobian for a single argument.
template <class Function, matrix_expression... Xs>
requires(sizeof...(Xs) > 1) [[nodiscard]] auto jacobian(Function&& f, const Xs&... xs) {
    using space = detail::space_of<Xs...>;
    const std::tuple<detail::lazy_for<space, Xs>...> arguments(xs...);
    const auto in_argument = [&]<std::size_t I>(std::integral_constant<std::size_t, I> /*position*/) {
        const auto of_one = [&](const auto& x) {
            auto handed = arguments;
            std::get<I>(handed) = x;
            return std::apply(f, handed);
        };
        return jacobian(of_one, std::get<I>(arguments));
    };
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return std::tuple{in_argument(std::integral_constant<std::size_t, I>())...};
    }
    (std::index_sequence_for<Xs...>());
}

/// The Hessian of f with respect to all the entries of a tuple, a result struct or a `tensor_map`, which f takes as one
/// argument. The entries are numbered member after member. The members must have the same element type.
/// @return A `lazy` of shape (…, k, k), where k is the number of entries in one item of all the members together.
/// @throws shape_error unless all the members have the same batch.
template <class Function, detail::expression_tree Form>
requires(!operand<Form>) [[nodiscard]] auto hessian(Function&& f, const Form& members) {
    const auto column = detail::joined_entries("hessian", members);
    const auto of_column = [&](const auto& entries) {
        auto handed = detail::split_entries(entries, members);
        return f(handed);
    };
    return hessian(of_column, column);
}

/// The Hessian of f with respect to all the entries of several arguments. The entries are numbered argument after
/// argument. The arguments must have the same element type.
/// @return A `lazy` of shape (…, k, k), where k is the number of entries in one item of all the arguments together.
/// @throws shape_error unless all the arguments have the same batch.
template <class Function, matrix_expression... Xs>
requires(sizeof...(Xs) > 1) [[nodiscard]] auto hessian(Function&& f, const Xs&... xs) {
    return hessian([&](auto& members) { return std::apply(f, members); }, std::tie(xs...));
}

/// The `jacobian` of f at x, with the static extents that follow from those of x and of f(x).
/// @return An expression of shape (…, p q, m n).
template <class Function, matrix_expression X>
[[nodiscard]] auto static_jacobian(Function&& f, const X& x) {
    using detail::static_product;
    using Y = decltype(vjp(f, x).first);
    return with_extents<static_product(Y::static_rows, Y::static_cols), static_product(X::static_rows, X::static_cols)>(
        jacobian(std::forward<Function>(f), x));
}

/// The `hessian` of f at x, with the static extents that follow from those of x.
/// @return An expression of shape (…, m n, m n).
template <class Function, matrix_expression X>
[[nodiscard]] auto static_hessian(Function&& f, const X& x) {
    constexpr std::int64_t entries = detail::static_product(X::static_rows, X::static_cols);
    return with_extents<entries, entries>(hessian(std::forward<Function>(f), x));
}

}  // namespace ream::inline REAM_TARGET

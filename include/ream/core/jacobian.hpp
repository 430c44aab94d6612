// Jacobians and Hessians, one matrix for each item of the batch.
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

/// For f from (…, m, n) to (…, p, q), the matrices (…, p q, m n) of each item's derivatives, entries counted by rows.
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

/// For x of shape (…, m, n), the matrices (…, m n, m n) of the second derivatives of f, which is as for `grad`.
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

/// A tuple with the Jacobian of f in each argument. f is called once for each.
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

/// One matrix for each item over all the entries of a tuple, a result struct or a map, member after member. f takes
/// that form, whose members must have one batch.
template <class Function, detail::expression_tree Form>
requires(!operand<Form>) [[nodiscard]] auto hessian(Function&& f, const Form& members) {
    const auto column = detail::joined_entries("hessian", members);
    const auto of_column = [&](const auto& entries) {
        auto handed = detail::split_entries(entries, members);
        return f(handed);
    };
    return hessian(of_column, column);
}

/// The same over several arguments.
template <class Function, matrix_expression... Xs>
requires(sizeof...(Xs) > 1) [[nodiscard]] auto hessian(Function&& f, const Xs&... xs) {
    return hessian([&](auto& members) { return std::apply(f, members); }, std::tie(xs...));
}

/// `jacobian`, with the static extents that follow from those of x and of f's result.
template <class Function, matrix_expression X>
[[nodiscard]] auto static_jacobian(Function&& f, const X& x) {
    using detail::static_product;
    using Y = decltype(vjp(f, x).first);
    return with_extents<static_product(Y::static_rows, Y::static_cols), static_product(X::static_rows, X::static_cols)>(
        jacobian(std::forward<Function>(f), x));
}

/// `hessian`, with the static extents that follow from those of x.
template <class Function, matrix_expression X>
[[nodiscard]] auto static_hessian(Function&& f, const X& x) {
    constexpr std::int64_t entries = detail::static_product(X::static_rows, X::static_cols);
    return with_extents<entries, entries>(hessian(std::forward<Function>(f), x));
}

}  // namespace ream::inline REAM_TARGET

// Reductions. Without an axis each makes every matrix 1 x 1; with one it keeps that axis, at extent 1.
#pragma once

#include <limits>

#include "../../../ream/core/constants.hpp"
#include "../../graph/reshape.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// Folds some axes with add_fn, maximum_fn or minimum_fn, pairwise. No elements give `identity`.
template <class Function, class T>
struct reduce_op {
    static constexpr bool is_sum = std::is_same_v<Function, lanes::add_fn>;
    static constexpr const char* name = is_sum ? "sum" : Function::name;
    static constexpr node_kind kind = is_sum && is_inexact<T> ? node_kind::sum : node_kind::reduction;
    axis_set axes;
    number_cell identity;
};

template <class Function, class T>
[[nodiscard]] T identity_of() noexcept {
    using limits = std::numeric_limits<T>;
    if constexpr (std::is_same_v<Function, lanes::add_fn>) {
        return T{};
    } else if constexpr (std::is_same_v<Function, lanes::minimum_fn>) {
        return limits::has_infinity ? limits::infinity() : limits::max();
    } else {
        return limits::has_infinity ? static_cast<T>(-limits::infinity()) : limits::lowest();
    }
}

template <class Function, class T, class Space, bool Tracked>
[[nodiscard, gnu::noinline]] value reduce_value(const value& x, axis_set axes) {
    axes &= long_axes(x.shape());
    if (axes == 0) return x;
    const result_type type{collapsed(x.shape(), axes), element_of<T>};
    const reduce_op<Function, T> op{axes, cell_of(identity_of<Function, T>())};
    return make_node < Space, Tracked && is_inexact < T >> (op, {&x, 1}, {&type, 1});
}

template <class Function, class T, class X>
[[nodiscard]] auto reduce(const X& x, axis_set axes) {
    using space = space_of<X>;
    return term<T, space, X::tracked>(reduce_value<Function, T, space, X::tracked>(value_as<T, space>(x), axes));
}

/// Masks and integers are summed and multiplied in 64 bits.
template <class T>
using total_t = std::conditional_t<is_inexact<T> || sizeof(T) == 8, T, std::int64_t>;

/// No axis, or one integer.
template <class... Axis>
concept optional_axis = sizeof...(Axis) <= 1 && (std::is_integral_v<Axis> && ...);

/// The axes that a reduction was asked for.
[[nodiscard]] inline axis_set reduced_axes(const char* function, const shape& s) {
    require_matrices(function, "x", s);
    return matrix_axes;
}
template <std::integral Axis>
[[nodiscard]] axis_set reduced_axes(const char* function, const shape& s, Axis axis) {
    return only(internal_axis(function, static_cast<std::int64_t>(axis), s));
}

/// Gives a reduction over no axis in particular its static extents.
template <class... Axis, class E>
[[nodiscard]] auto as_reduced(const E& e) {
    if constexpr (sizeof...(Axis) == 0) {
        return expression<typename E::formula, 1, 1, typename E::space_type, E::tracked>(e.operands());
    } else {
        return e;
    }
}

template <class Function, class X, class... Axis>
[[nodiscard]] auto extreme(const char* function, const X& x, Axis... axis) {
    require_ordered<X>();
    const axis_set axes = reduced_axes(function, x.shape(), axis...);
    if (size_along(x.shape(), axes) == 0)
        fail(function, "shape ", x.shape(), " has no elements along the reduced axes");
    return as_reduced<Axis...>(reduce<Function, typename X::value_type>(x, axes));
}

}  // namespace detail

template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto sum(const X& x, Axis... axis) {
    using T = detail::total_t<typename X::value_type>;
    const auto axes = detail::reduced_axes("sum", x.shape(), axis...);
    return detail::as_reduced<Axis...>(detail::reduce<detail::lanes::add_fn, T>(x, axes));
}

template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto mean(const X& x, Axis... axis) {
    const auto count = detail::size_along(x.shape(), detail::reduced_axes("mean", x.shape(), axis...));
    return sum(cast<detail::inexact_t<typename X::value_type>>(x), axis...) / static_cast<double>(count);
}

template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto max(const X& x, Axis... axis) { return detail::extreme<detail::lanes::maximum_fn>("max", x, axis...); }

template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto min(const X& x, Axis... axis) { return detail::extreme<detail::lanes::minimum_fn>("min", x, axis...); }

/// The sum over the batch, whose axes are dropped.
template <matrix_expression X>
auto batch_sum(const X& x) {
    using T = detail::total_t<typename X::value_type>;
    const shape s = x.shape();
    const shape matrix = s.rank() <= 2 ? s : shape{detail::rows(s), detail::cols(s)};
    return detail::view_of<X::static_rows, X::static_cols>(
        detail::reduce<detail::lanes::add_fn, T>(x, ~detail::matrix_axes), {{}, matrix});
}

template <matrix_expression X>
auto batch_mean(const X& x) {
    const auto count = static_cast<double>(detail::batch_size(x.shape()));
    return batch_sum(cast<detail::inexact_t<typename X::value_type>>(x)) / count;
}

template <matrix_expression X>
auto trace(const X& x) {
    detail::require_matrices("trace", "x", x.shape());
    return sum(diagonal(x));
}

}  // namespace ream::inline REAM_TARGET

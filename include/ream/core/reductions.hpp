// Reductions. Without an axis each makes every matrix 1 x 1; with one it keeps that axis, at extent 1.
#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>

#include "../../detail/ops/cumprod/op.hpp"
#include "../../detail/ops/cumsum/op.hpp"
#include "../../detail/ops/norm/op.hpp"
#include "../../detail/ops/prod/op.hpp"
#include "../../detail/ops/reduce/op.hpp"
#include "views.hpp"

namespace ream::inline REAM_TARGET {

/// Σ x. Masks and integers are summed in 64 bits.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto sum(const X& x, Axis... axis) {
    using T = detail::total_t<typename X::value_type>;
    const auto axes = detail::reduced_axes("sum", x.shape(), axis...);
    return detail::as_reduced<Axis...>(detail::reduce<detail::lanes::add_fn, T>(x, axes));
}

/// Σ x over the count. Integers give `double`.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto mean(const X& x, Axis... axis) {
    const auto count = detail::size_along(x.shape(), detail::reduced_axes("mean", x.shape(), axis...));
    return sum(cast<detail::inexact_t<typename X::value_type>>(x), axis...) / static_cast<double>(count);
}

/// The largest entry, or NaN if any is. Entries that tie share the gradient evenly.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto max(const X& x, Axis... axis) { return detail::extreme<detail::lanes::maximum_fn>("max", x, axis...); }

/// The least entry, or NaN if any is. Entries that tie share the gradient evenly.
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

/// The mean over the batch, whose axes are dropped.
template <matrix_expression X>
auto batch_mean(const X& x) {
    const auto count = static_cast<double>(detail::batch_size(x.shape()));
    return batch_sum(cast<detail::inexact_t<typename X::value_type>>(x)) / count;
}

/// The sum of each matrix's diagonal.
template <matrix_expression X>
auto trace(const X& x) {
    detail::require_matrices("trace", "x", x.shape());
    return sum(diagonal(x));
}

/// Π x. It overflows only if the result does, and its gradient is right at zeros too.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto prod(const X& x, Axis... axis) {
    using T = detail::total_t<typename X::value_type>;
    using space = detail::space_of<X>;
    const auto axes = detail::reduced_axes("prod", x.shape(), axis...);
    return detail::as_reduced<Axis...>(detail::term<T, space, X::tracked>(
        detail::product_value<T, space, X::tracked>(detail::value_as<T, space>(x), axes)));
}

/// √(Σ |x|²). It overflows or underflows only if the result does.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto norm(const X& x, Axis... axis) {
    using namespace detail;
    using T = inexact_t<typename X::value_type>;
    using R = real_t<T>;
    using space = space_of<X>;
    const axis_set axes = reduced_axes("norm", x.shape(), axis...);
    return as_reduced<Axis...>(
        term<R, space, X::tracked>(norm_value<T, space, X::tracked>(value_as<T, space>(x), axes)));
}

/// Σ |x|², which unlike the square of `norm` takes no root. Integers give `double`.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto squared_norm(const X& x, Axis... axis) {
    using namespace detail;
    using T = inexact_t<typename X::value_type>;
    const axis_set axes = reduced_axes("squared_norm", x.shape(), axis...);
    if constexpr (is_complex<T>) {
        const term<T, space_of<X>, X::tracked> z(value_as<T, space_of<X>>(x));
        return as_reduced<Axis...>(reduce<lanes::add_fn, real_t<T>>(square(real(z)) + square(imag(z)), axes));
    } else {
        return as_reduced<Axis...>(reduce<lanes::add_fn, T>(square(cast<T>(x)), axes));
    }
}

/// Whether some entry is not zero; false if there are none.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto any(const X& x, Axis... axis) {
    const auto axes = detail::reduced_axes("any", x.shape(), axis...);
    return detail::as_reduced<Axis...>(detail::reduce<detail::lanes::maximum_fn, bool>(x, axes));
}

/// Whether no entry is zero; true if there are none.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto all(const X& x, Axis... axis) {
    const auto axes = detail::reduced_axes("all", x.shape(), axis...);
    return detail::as_reduced<Axis...>(detail::reduce<detail::lanes::minimum_fn, bool>(x, axes));
}

/// How many entries are not zero. NaN counts.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto count_nonzero(const X& x, Axis... axis) {
    const auto axes = detail::reduced_axes("count_nonzero", x.shape(), axis...);
    return detail::as_reduced<Axis...>(detail::count_of_nonzero(x, axes));
}

/// The position of the first NaN, or else of the first maximum. Without an axis it counts through each matrix by rows.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto argmax(const X& x, Axis... axis) {
    return detail::position_of_extreme<detail::lanes::maximum_fn>("argmax", x, axis...);
}

/// The position of the first NaN, or else of the first minimum, counted in the same way.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto argmin(const X& x, Axis... axis) {
    return detail::position_of_extreme<detail::lanes::minimum_fn>("argmin", x, axis...);
}

/// Running sums along an axis, compensated for rounding. The shape stays.
template <matrix_expression X, std::integral Axis>
auto cumsum(const X& x, Axis user_axis) {
    using namespace detail;
    const shape s = x.shape();
    const int axis = internal_axis("cumsum", static_cast<std::int64_t>(user_axis), s);
    const auto columns = view_of(x, exchange_recipe(s, axis, row_axis, std::max(s.rank(), 2)));
    return view_of<X::static_rows, X::static_cols>(cumsum_of_columns<total_t<typename X::value_type>>(columns, false),
                                                   exchange_recipe(columns.shape(), axis, row_axis, s.rank()));
}

/// Running products along an axis, taken in order. The shape stays, and the derivatives are right at zeros too.
template <matrix_expression X, std::integral Axis>
auto cumprod(const X& x, Axis axis) {
    using namespace detail;
    using T = total_t<typename X::value_type>;
    using space = space_of<X>;
    const axis_as_rows along(internal_axis("cumprod", static_cast<std::int64_t>(axis), x.shape()), x.shape().rank());
    return along.out<X::static_rows, X::static_cols>(
        term<T, space, X::tracked>(cumprod_of_rows<T, space, X::tracked>(to_value<space>(along.in(cast<T>(x))))));
}

}  // namespace ream::inline REAM_TARGET

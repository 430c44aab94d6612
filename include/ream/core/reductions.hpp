// Reductions, and running sums and products. Without an axis, as in `sum(x)`, a reduction makes each matrix 1 × 1, so
// (…, m, n) gives (…, 1, 1), and x must have rank 2 or more. With an axis, as in `sum(x, -1)`, it reduces that axis
// alone, which may belong to the batch, and keeps it with extent 1. Either result is called the reduced shape below.
// The accuracy is in docs/reference/core.md.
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

/// The sum of the entries. Masks, and integers narrower than 64 bits, give `std::int64_t`.
/// @return An expression of the reduced shape.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto sum(const X& x, Axis... axis) {
    using T = detail::total_t<typename X::value_type>;
    const auto axes = detail::reduced_axes("sum", x.shape(), axis...);
    return detail::as_reduced<Axis...>(detail::reduce<detail::lanes::add_fn, T>(x, axes));
}

/// The mean of the entries, or NaN if there are none. Integers and masks give `double`.
/// @return An expression of the reduced shape.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto mean(const X& x, Axis... axis) {
    const auto count = detail::size_along(x.shape(), detail::reduced_axes("mean", x.shape(), axis...));
    return sum(cast<detail::inexact_t<typename X::value_type>>(x), axis...) / static_cast<double>(count);
}

/// The largest entry of a real x, or NaN if any entry is NaN. Entries that tie share the gradient evenly.
/// @return An expression of the reduced shape.
/// @throws shape_error if there are no entries to reduce.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto max(const X& x, Axis... axis) { return detail::extreme<detail::lanes::maximum_fn>("max", x, axis...); }

/// The smallest entry of a real x, or NaN if any entry is NaN. Entries that tie share the gradient evenly.
/// @return An expression of the reduced shape.
/// @throws shape_error if there are no entries to reduce.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto min(const X& x, Axis... axis) { return detail::extreme<detail::lanes::minimum_fn>("min", x, axis...); }

/// The sum of all the matrices of the batch. Its element type is that of `sum`.
/// @return An expression of shape (m, n) for x of shape (…, m, n). An x with no batch keeps its shape.
template <matrix_expression X>
auto batch_sum(const X& x) {
    using T = detail::total_t<typename X::value_type>;
    const shape s = x.shape();
    const shape matrix = s.rank() <= 2 ? s : shape{detail::rows(s), detail::cols(s)};
    return detail::view_of<X::static_rows, X::static_cols>(
        detail::reduce<detail::lanes::add_fn, T>(x, ~detail::matrix_axes), {{}, matrix});
}

/// The mean of all the matrices of the batch. Integers and masks give `double`.
/// @return An expression of shape (m, n) for x of shape (…, m, n). An x with no batch keeps its shape.
template <matrix_expression X>
auto batch_mean(const X& x) {
    const auto count = static_cast<double>(detail::batch_size(x.shape()));
    return batch_sum(cast<detail::inexact_t<typename X::value_type>>(x)) / count;
}

/// The sum of the main diagonal of each matrix, which need not be square.
/// @return An expression of shape (…, 1, 1).
template <matrix_expression X>
auto trace(const X& x) {
    detail::require_matrices("trace", "x", x.shape());
    return sum(diagonal(x));
}

/// The product of the entries. It overflows or underflows only if the result does, and its gradient is right where
/// entries are zero. Masks, and integers narrower than 64 bits, give `std::int64_t`.
/// @return An expression of the reduced shape.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto prod(const X& x, Axis... axis) {
    using T = detail::total_t<typename X::value_type>;
    using space = detail::space_of<X>;
    const auto axes = detail::reduced_axes("prod", x.shape(), axis...);
    return detail::as_reduced<Axis...>(detail::term<T, space, X::tracked>(
        detail::product_value<T, space, X::tracked>(detail::value_as<T, space>(x), axes)));
}

/// √(Σ |x|²): the Frobenius norm of each matrix, or the Euclidean norm along an axis. It overflows or underflows only
/// if the result does. Its gradient at 0 is 0. Integers give `double`.
/// @return A real expression of the reduced shape.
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

/// Σ |x|², which is the square of `norm` computed without a root. Integers give `double`.
/// @return A real expression of the reduced shape.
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

/// Whether at least one entry is not zero. With no entries it is false.
/// @return A mask of the reduced shape.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto any(const X& x, Axis... axis) {
    const auto axes = detail::reduced_axes("any", x.shape(), axis...);
    return detail::as_reduced<Axis...>(detail::reduce<detail::lanes::maximum_fn, bool>(x, axes));
}

/// Whether no entry is zero. With no entries it is true.
/// @return A mask of the reduced shape.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto all(const X& x, Axis... axis) {
    const auto axes = detail::reduced_axes("all", x.shape(), axis...);
    return detail::as_reduced<Axis...>(detail::reduce<detail::lanes::minimum_fn, bool>(x, axes));
}

/// The number of entries that are not zero. NaN counts as not zero.
/// @return An expression of `std::int64_t`, of the reduced shape.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto count_nonzero(const X& x, Axis... axis) {
    const auto axes = detail::reduced_axes("count_nonzero", x.shape(), axis...);
    return detail::as_reduced<Axis...>(detail::count_of_nonzero(x, axes));
}

/// The position of the largest entry of a real x. It is the first such entry at a tie, and the first NaN if there is
/// one. Without an axis, positions count through each matrix in row-major order.
/// @return An expression of `std::int64_t`, of the reduced shape.
/// @throws shape_error if there are no entries to reduce.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto argmax(const X& x, Axis... axis) {
    return detail::position_of_extreme<detail::lanes::maximum_fn>("argmax", x, axis...);
}

/// The position of the smallest entry of a real x. It is the first such entry at a tie, and the first NaN if there is
/// one. Without an axis, positions count through each matrix in row-major order.
/// @return An expression of `std::int64_t`, of the reduced shape.
/// @throws shape_error if there are no entries to reduce.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto argmin(const X& x, Axis... axis) {
    return detail::position_of_extreme<detail::lanes::minimum_fn>("argmin", x, axis...);
}

/// The running sums along an axis, by compensated summation. Its element type is that of `sum`.
/// @return An expression of the shape of x.
template <matrix_expression X, std::integral Axis>
auto cumsum(const X& x, Axis user_axis) {
    using namespace detail;
    const shape s = x.shape();
    const int axis = internal_axis("cumsum", static_cast<std::int64_t>(user_axis), s);
    const auto columns = view_of(x, exchange_recipe(s, axis, row_axis, std::max(s.rank(), 2)));
    return view_of<X::static_rows, X::static_cols>(cumsum_of_columns<total_t<typename X::value_type>>(columns, false),
                                                   exchange_recipe(columns.shape(), axis, row_axis, s.rank()));
}

/// The running products along an axis, multiplied in order. Its derivatives use no division, so they are right where
/// entries are zero. Its element type is that of `prod`.
/// @return An expression of the shape of x.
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

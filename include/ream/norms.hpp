// The p-norms of vectors, the operator norms and the nuclear norm. The gradients are in docs/reference/svd.md.
// As in every reduction, NaN or infinity in the input propagates to the result, and the matrix does not fail. A matrix
// with no entries has norm 0, except in the norms that take a least value.
#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "../detail/ops/norm/power_adjoint.hpp"
#include "../detail/ops/svd/lapack.hpp"
#include "../detail/ops/svd/rewrite.hpp"
#include "../detail/ops/svd/values_adjoint.hpp"
#include "core.hpp"

namespace ream {

/// The type of `frobenius_norm`.
struct frobenius_norm_t {};
/// The type of `one_norm`.
struct one_norm_t {};
/// The type of `two_norm`.
struct two_norm_t {};
/// The type of `infinity_norm`.
struct infinity_norm_t {};
/// The type of `nuclear_norm`.
struct nuclear_norm_t {};
/// The type of `minus_one_norm`.
struct minus_one_norm_t {};
/// The type of `minus_two_norm`.
struct minus_two_norm_t {};
/// The type of `minus_infinity_norm`.
struct minus_infinity_norm_t {};

/// Asks `norm` or `cond` for the Frobenius norm: the root of the sum of the squared moduli.
inline constexpr frobenius_norm_t frobenius_norm;
/// Asks `norm` or `cond` for the 1-norm: the largest sum of the moduli in a column.
inline constexpr one_norm_t one_norm;
/// Asks `norm` or `cond` for the 2-norm: the largest singular value.
inline constexpr two_norm_t two_norm;
/// Asks `norm` or `cond` for the ∞-norm: the largest sum of the moduli in a row.
inline constexpr infinity_norm_t infinity_norm;
/// Asks `norm` or `cond` for the nuclear norm: the sum of the singular values.
inline constexpr nuclear_norm_t nuclear_norm;
/// Asks `norm` or `cond` for the least sum of the moduli in a column.
inline constexpr minus_one_norm_t minus_one_norm;
/// Asks `norm` or `cond` for the least singular value.
inline constexpr minus_two_norm_t minus_two_norm;
/// Asks `norm` or `cond` for the least sum of the moduli in a row.
inline constexpr minus_infinity_norm_t minus_infinity_norm;

inline namespace REAM_TARGET {
namespace detail {

/// The largest entry in each matrix of `sizes`, or 0 if the matrices are empty.
template <class X>
[[nodiscard]] auto largest_size(const X& sizes) {
    using R = typename X::value_type;
    const bool none = size_along(sizes.shape(), matrix_axes) == 0;
    return as_reduced<>(none ? reduce<lanes::add_fn, R>(sizes, matrix_axes)
                             : reduce<lanes::maximum_fn, R>(sizes, matrix_axes));
}

/// The least entry in each matrix of `sizes`. `s` is the shape of the caller's argument, for the error message.
template <class X>
[[nodiscard]] auto least_size(const X& sizes, const shape& s) {
    if (size_along(sizes.shape(), matrix_axes) == 0) fail("norm", "shape ", s, " has nothing to take the least of");
    return min(sizes);
}

template <class X>
[[nodiscard]] auto sums_of_moduli(const X& x, int axis) {
    require_matrices("norm", "x", x.shape());
    return sum(abs(cast<inexact_t<typename X::value_type>>(x)), axis);
}

/// `fold` of the singular values of x. A matrix that is not finite gets no SVD. Its result is its largest modulus,
/// which is NaN or infinite, if the fold `Grows` with every entry, and otherwise NaN.
template <bool Grows = true, class X, class Fold>
[[nodiscard]] auto norm_of_singular_values(const X& x, Fold fold) {
    using T = inexact_t<typename X::value_type>;
    using space = space_of<X>;
    require_matrices("norm", "x", x.shape());
    const term<T, space, X::tracked> a(value_as<T, space>(x));
    const auto peak = largest_size(abs(a));
    // abs changes no value. It makes the gradient 0 at the kink where a singular value is zero.
    const auto folded = fold(abs(singular_values("norm", where(isfinite(peak), a, 0))));
    if constexpr (Grows) {
        return where(isfinite(peak), folded, peak);
    } else {
        return where(isfinite(peak), folded, std::numeric_limits<real_t<T>>::quiet_NaN());
    }
}

/// `vector_norm` over some axes.
template <class T, class Space, bool Tracked>
[[nodiscard]] value vector_norm_value(const value& input, double p, axis_set axes) {
    using R = real_t<T>;
    const std::int64_t count = size_along(input.shape(), axes);
    if (std::isnan(p)) fail("vector_norm", "p must be a number or infinite, but is NaN");
    if (p < 0 && count == 0)
        fail("vector_norm", "p is negative, but shape ", input.shape(), " has no elements along the reduced axes");
    if (p == 0) {
        const value ones = to_value<Space>(where(untracked<T, Space>(make_constant(input)) != T(0), R(1), R(0)));
        return reduce_value<lanes::add_fn, R, Space, false>(ones, axes);
    }
    const value moduli = to_value<Space>(abs(term<T, Space, Tracked>(input)));
    if (p == 1 || count <= 1) return reduce_value<lanes::add_fn, R, Space, Tracked>(moduli, axes);
    if (!std::isinf(p)) return power_norm<R, Space, Tracked>(moduli, p, axes);
    return p > 0 ? reduce_value<lanes::maximum_fn, R, Space, Tracked>(moduli, axes)
                 : reduce_value<lanes::minimum_fn, R, Space, Tracked>(moduli, axes);
}

}  // namespace detail

/// The p-norm (Σ |x|ᵖ)^(1/p) of the entries of each matrix, or along one axis. It overflows or underflows only if the
/// result does.
/// @param x The entries, real or complex. Integers give `double`.
/// @param p Any real number, or an infinity. For p = 2 the result is that of `norm`. For ∞ it is the largest modulus,
/// and for −∞ the least. For 0 it is the number of entries that are not zero, NaN included. For a negative p it is 0 if
/// any entry is 0.
/// @param axis The axis to reduce, if only one is wanted.
/// @return A real expression of shape (…, 1, 1). With an axis, it has the shape of `x` with extent 1 along that axis.
/// @throws shape_error If `p` is NaN, or if `p` is negative and there are no entries to reduce.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto vector_norm(const X& x, double p, Axis... axis) {
    using namespace detail;
    using T = inexact_t<typename X::value_type>;
    using space = space_of<X>;
    const axis_set axes = reduced_axes("vector_norm", x.shape(), axis...);
    return as_reduced<Axis...>(term<real_t<T>, space, X::tracked>(
        p == 2 ? to_value<space>(norm(x, axis...))
               : vector_norm_value<T, space, X::tracked>(value_as<T, space>(x), p, axes)));
}

/// The Frobenius norm of each matrix, for the tag `frobenius_norm`. It is the same as `norm(x)`.
/// @return A real expression of shape (…, 1, 1).
template <matrix_expression X>
auto norm(const X& x, frobenius_norm_t /*kind*/) {
    return norm(x);
}

/// The largest sum of the moduli in a column, for the tag `one_norm`.
/// @return A real expression of shape (…, 1, 1).
template <matrix_expression X>
auto norm(const X& x, one_norm_t /*kind*/) {
    return detail::largest_size(detail::sums_of_moduli(x, -2));
}

/// The largest sum of the moduli in a row, for the tag `infinity_norm`.
/// @return A real expression of shape (…, 1, 1).
template <matrix_expression X>
auto norm(const X& x, infinity_norm_t /*kind*/) {
    return detail::largest_size(detail::sums_of_moduli(x, -1));
}

/// The largest singular value, for the tag `two_norm`.
/// @return A real expression of shape (…, 1, 1).
template <matrix_expression X>
auto norm(const X& x, two_norm_t /*kind*/) {
    return detail::norm_of_singular_values(x, [](const auto& s) { return detail::largest_size(s); });
}

/// The sum of the singular values, for the tag `nuclear_norm`.
/// @return A real expression of shape (…, 1, 1).
template <matrix_expression X>
auto norm(const X& x, nuclear_norm_t /*kind*/) {
    return detail::norm_of_singular_values(x, [](const auto& s) { return sum(s); });
}

/// The least sum of the moduli in a column, for the tag `minus_one_norm`.
/// @return A real expression of shape (…, 1, 1).
/// @throws shape_error If the matrices have no columns.
template <matrix_expression X>
auto norm(const X& x, minus_one_norm_t /*kind*/) {
    return detail::least_size(detail::sums_of_moduli(x, -2), x.shape());
}

/// The least sum of the moduli in a row, for the tag `minus_infinity_norm`.
/// @return A real expression of shape (…, 1, 1).
/// @throws shape_error If the matrices have no rows.
template <matrix_expression X>
auto norm(const X& x, minus_infinity_norm_t /*kind*/) {
    return detail::least_size(detail::sums_of_moduli(x, -1), x.shape());
}

/// The least of the min(m, n) singular values, for the tag `minus_two_norm`. It is NaN for a matrix that holds NaN or
/// infinity.
/// @return A real expression of shape (…, 1, 1).
/// @throws shape_error If the matrices have no rows or no columns.
template <matrix_expression X>
auto norm(const X& x, minus_two_norm_t /*kind*/) {
    return detail::norm_of_singular_values<false>(x, [&](const auto& s) { return detail::least_size(s, x.shape()); });
}

}  // namespace REAM_TARGET
}  // namespace ream

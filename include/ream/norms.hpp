// The norms of vectors, the operator norms and the nuclear norm. Like every reduction they propagate NaN rather than
// fail.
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

struct frobenius_norm_t {};
struct one_norm_t {};
struct two_norm_t {};
struct infinity_norm_t {};
struct nuclear_norm_t {};
struct minus_one_norm_t {};
struct minus_two_norm_t {};
struct minus_infinity_norm_t {};

/// The root of the sum of squares, which `norm(x)` gives too.
inline constexpr frobenius_norm_t frobenius_norm;
/// The largest sum of moduli in a column.
inline constexpr one_norm_t one_norm;
/// The largest singular value.
inline constexpr two_norm_t two_norm;
/// The largest sum of moduli in a row.
inline constexpr infinity_norm_t infinity_norm;
/// The sum of the singular values.
inline constexpr nuclear_norm_t nuclear_norm;
/// The least sum of moduli in a column.
inline constexpr minus_one_norm_t minus_one_norm;
/// The least singular value.
inline constexpr minus_two_norm_t minus_two_norm;
/// The least sum of moduli in a row.
inline constexpr minus_infinity_norm_t minus_infinity_norm;

inline namespace REAM_TARGET {
namespace detail {

/// The largest of some sizes in each matrix, and 0 if there are none.
template <class X>
[[nodiscard]] auto largest_size(const X& sizes) {
    using R = typename X::value_type;
    const bool none = size_along(sizes.shape(), matrix_axes) == 0;
    return as_reduced<>(none ? reduce<lanes::add_fn, R>(sizes, matrix_axes)
                             : reduce<lanes::maximum_fn, R>(sizes, matrix_axes));
}

/// The least of some sizes in each matrix of shape s.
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

/// fold(s) for a finite matrix. Otherwise its NaN or infinity, or NaN if the fold need not grow with an entry.
template <bool Grows = true, class X, class Fold>
[[nodiscard]] auto norm_of_singular_values(const X& x, Fold fold) {
    using T = inexact_t<typename X::value_type>;
    using space = space_of<X>;
    require_matrices("norm", "x", x.shape());
    const term<T, space, X::tracked> a(value_as<T, space>(x));
    const auto peak = largest_size(abs(a));
    // abs changes no value, and makes the gradient 0 at the kink where a singular value is.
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

/// (Σ |x|ᵖ)^(1/p) over each matrix, or along an axis. For p = ∞ and -∞ that is the largest and the least modulus, and
/// for p = 0 the count of entries that are not zero. It overflows or underflows only if the result does.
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

/// The root of the sum of squared moduli, 1 x 1 per matrix.
template <matrix_expression X>
auto norm(const X& x, frobenius_norm_t /*kind*/) {
    return norm(x);
}

/// The largest sum of moduli in a column, 1 x 1 per matrix.
template <matrix_expression X>
auto norm(const X& x, one_norm_t /*kind*/) {
    return detail::largest_size(detail::sums_of_moduli(x, -2));
}

/// The largest sum of moduli in a row, 1 x 1 per matrix.
template <matrix_expression X>
auto norm(const X& x, infinity_norm_t /*kind*/) {
    return detail::largest_size(detail::sums_of_moduli(x, -1));
}

/// The largest singular value, 1 x 1 per matrix.
template <matrix_expression X>
auto norm(const X& x, two_norm_t /*kind*/) {
    return detail::norm_of_singular_values(x, [](const auto& s) { return detail::largest_size(s); });
}

/// The sum of the singular values, 1 x 1 per matrix.
template <matrix_expression X>
auto norm(const X& x, nuclear_norm_t /*kind*/) {
    return detail::norm_of_singular_values(x, [](const auto& s) { return sum(s); });
}

/// The least sum of moduli in a column, 1 x 1 per matrix.
template <matrix_expression X>
auto norm(const X& x, minus_one_norm_t /*kind*/) {
    return detail::least_size(detail::sums_of_moduli(x, -2), x.shape());
}

/// The least sum of moduli in a row, 1 x 1 per matrix.
template <matrix_expression X>
auto norm(const X& x, minus_infinity_norm_t /*kind*/) {
    return detail::least_size(detail::sums_of_moduli(x, -1), x.shape());
}

/// The least of the min(m, n) singular values, 1 x 1 per matrix.
template <matrix_expression X>
auto norm(const X& x, minus_two_norm_t /*kind*/) {
    return detail::norm_of_singular_values<false>(x, [&](const auto& s) { return detail::least_size(s, x.shape()); });
}

}  // namespace REAM_TARGET
}  // namespace ream

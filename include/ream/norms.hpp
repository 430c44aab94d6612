// The operator norms and the nuclear norm. Like every reduction they propagate NaN rather than fail.
#pragma once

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

template <class X>
[[nodiscard]] auto largest_sum_of_moduli(const X& x, int axis) {
    require_matrices("norm", "x", x.shape());
    return largest_size(sum(abs(cast<inexact_t<typename X::value_type>>(x)), axis));
}

/// fold(s) for a finite matrix, and otherwise its NaN or infinity.
template <class X, class Fold>
[[nodiscard]] auto norm_of_singular_values(const X& x, Fold fold) {
    using T = inexact_t<typename X::value_type>;
    using space = space_of<X>;
    require_matrices("norm", "x", x.shape());
    const term<T, space, X::tracked> a(value_as<T, space>(x));
    const auto peak = largest_size(abs(a));
    // abs changes no value, and makes the gradient 0 at the kink where a singular value is.
    return where(isfinite(peak), fold(abs(singular_values("norm", where(isfinite(peak), a, 0)))), peak);
}

}  // namespace detail

/// The root of the sum of squared moduli, 1 x 1 per matrix.
template <matrix_expression X>
auto norm(const X& x, frobenius_norm_t /*kind*/) {
    return norm(x);
}

/// The largest sum of moduli in a column, 1 x 1 per matrix.
template <matrix_expression X>
auto norm(const X& x, one_norm_t /*kind*/) {
    return detail::largest_sum_of_moduli(x, -2);
}

/// The largest sum of moduli in a row, 1 x 1 per matrix.
template <matrix_expression X>
auto norm(const X& x, infinity_norm_t /*kind*/) {
    return detail::largest_sum_of_moduli(x, -1);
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

}  // namespace REAM_TARGET
}  // namespace ream

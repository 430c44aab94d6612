// The variance and standard deviation of the entries of each matrix, or along an axis. They are real for a complex x,
// and `double` for integers. Below, n is the number of entries that are reduced. Each function throws `shape_error`
// unless n is positive and larger than the correction.
#pragma once

#include <cmath>
#include <concepts>
#include <functional>
#include <limits>
#include <string>

#include "reductions.hpp"

namespace ream {

/// The options of `var` and `stddev`, as in `var(x, -1, {.correction = 1})`.
struct variance_options {
    /// The sum of squares is divided by n minus this number, which is NumPy's `ddof`. 1 gives the sample variance.
    double correction = 0;
};

}  // namespace ream

namespace ream::inline REAM_TARGET {
namespace detail {

/// The number of entries less the correction.
[[nodiscard]] inline double variance_divisor(const char* function, const shape& s, axis_set axes, double correction) {
    const auto count = size_along(s, axes);
    const double divisor = static_cast<double>(count) - correction;
    if (count == 0 || !(divisor > 0) || std::isinf(divisor)) {
        fail(function, "shape ", s, " has ", count, " elements along the reduced axes; it needs some, and more ",
             "than the correction, which is ", std::to_string(correction), " and must be finite");
    }
    return divisor;
}

/// x minus its mean, times the power of two that `scaling` applies. The mean is subtracted twice: the second pass
/// removes the rounding error of the first, so a large mean costs no accuracy, and equal entries give exact zeros.
template <class T, class Space, bool Tracked, class Scaling, class... Axis>
[[nodiscard]] auto deviations(const term<T, Space, Tracked>& x, const Scaling& scaling, Axis... axis) {
    // The first pass needs only a centre near the entries. Where their sum overflows, the first entry serves.
    const value fixed = make_constant(to_value<Space>(x));
    const auto rough = untracked<T, Space>(to_value<Space>(mean(untracked<T, Space>(fixed), axis...)));
    const auto first = untracked<T, Space>(view_value<T, Space, false>(fixed, {{}, rough.shape()}));
    const auto centre = untracked<T, Space>(to_value<Space>(scaling(where(isfinite(rough), rough, first))));
    const term<T, Space, Tracked> shifted(to_value<Space>(scaling(x) - centre));
    return term<T, Space, Tracked>(to_value<Space>(shifted - mean(shifted, axis...)));
}

template <class X, class... Axis>
[[nodiscard]] auto variance(const X& x, double correction, Axis... axis) {
    using T = inexact_t<typename X::value_type>;
    const double divisor = variance_divisor("var", x.shape(), reduced_axes("var", x.shape(), axis...), correction);
    const term<T, space_of<X>, X::tracked> given(value_as<T, space_of<X>>(x));
    return squared_norm(deviations(given, std::identity{}, axis...), axis...) / divisor;
}

/// Entries near the largest number are first made smaller, so that no sum of their deviations overflows.
template <class X, class... Axis>
[[nodiscard]] auto root_of_variance(const X& x, double correction, Axis... axis) {
    using T = inexact_t<typename X::value_type>;
    using R = real_t<T>;
    using space = space_of<X>;
    const axis_set axes = reduced_axes("stddev", x.shape(), axis...);
    const double divisor = variance_divisor("stddev", x.shape(), axes, correction);
    const term<T, space, X::tracked> given(value_as<T, space>(x));
    const R headroom = std::ldexp(R(8), std::ilogb(static_cast<double>(size_along(x.shape(), axes))));
    const auto size = norm(untracked<T, space>(make_constant(to_value<space>(given))), axis...);
    const auto factor = untracked<R, space>(
        to_value<space>(where(size > std::numeric_limits<R>::max() / headroom, 1 / headroom, R(1))));
    const auto scaling = [&](const auto& entries) { return entries * factor; };
    return as_reduced<Axis...>(norm(deviations(given, scaling, axis...), axis...) / std::sqrt(divisor) / factor);
}

}  // namespace detail

/// The variance Σ |x − mean|² / (n − correction) of the entries of each matrix.
/// @return An expression of shape (…, 1, 1).
template <matrix_expression X>
auto var(const X& x, const variance_options& options = {}) {
    return detail::variance(x, options.correction);
}
/// The variance Σ |x − mean|² / (n − correction) along an axis.
/// @return An expression of the shape of x, with extent 1 along the axis.
template <matrix_expression X, std::integral Axis>
auto var(const X& x, Axis axis, const variance_options& options = {}) {
    return detail::variance(x, options.correction, axis);
}

/// The standard deviation of the entries of each matrix, which is the square root of `var`. It is computed as a `norm`
/// of the deviations, so it is finite unless its own value is within rounding of overflow. Where all the entries are
/// equal it has a kink, with gradient 0.
/// @return An expression of shape (…, 1, 1).
template <matrix_expression X>
auto stddev(const X& x, const variance_options& options = {}) {
    return detail::root_of_variance(x, options.correction);
}
/// The standard deviation along an axis, computed as `stddev` of a whole matrix is.
/// @return An expression of the shape of x, with extent 1 along the axis.
template <matrix_expression X, std::integral Axis>
auto stddev(const X& x, Axis axis, const variance_options& options = {}) {
    return detail::root_of_variance(x, options.correction, axis);
}

}  // namespace ream::inline REAM_TARGET

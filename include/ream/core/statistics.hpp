// The spread of entries about their mean, in each matrix or along an axis.
#pragma once

#include <cmath>
#include <concepts>
#include <string>
#include <utility>

#include "reductions.hpp"

namespace ream {

struct variance_options {
    /// The divisor is the number of entries less this, as with NumPy's `ddof`: 1 gives the sample variance.
    double correction = 0;
};

}  // namespace ream

namespace ream::inline REAM_TARGET {
namespace detail {

/// x less its mean, and the divisor. A second mean takes out what the first lost to rounding, so a large mean costs no
/// accuracy, and equal entries give exact zeros.
template <class X, class... Axis>
[[nodiscard]] auto deviations(const char* function, const X& x, double correction, Axis... axis) {
    using T = inexact_t<typename X::value_type>;
    using space = space_of<X>;
    using entries = term<T, space, X::tracked>;
    const auto count = size_along(x.shape(), reduced_axes(function, x.shape(), axis...));
    const double divisor = static_cast<double>(count) - correction;
    if (count == 0 || !(divisor > 0) || std::isinf(divisor)) {
        fail(function, "shape ", x.shape(), " has ", count,
             " elements along the reduced axes; it needs some, and more ", "than the correction, which is ",
             std::to_string(correction), " and must be finite");
    }
    const entries given(value_as<T, space>(x));
    // Any centre near the entries will do, and where their sum overflows the first of them is one.
    const value fixed = make_constant(to_value<space>(given));
    const auto rough = untracked<T, space>(to_value<space>(mean(untracked<T, space>(fixed), axis...)));
    const auto first = untracked<T, space>(view_value<T, space, false>(fixed, {{}, rough.shape()}));
    const auto centre = untracked<T, space>(to_value<space>(where(isfinite(rough), rough, first)));
    const entries shifted(to_value<space>(given - centre));
    return std::pair(entries(to_value<space>(shifted - mean(shifted, axis...))), divisor);
}

}  // namespace detail

/// Σ |x − mean|² / (n − correction), over each matrix or along an axis.
template <matrix_expression X>
auto var(const X& x, const variance_options& options = {}) {
    const auto [d, divisor] = detail::deviations("var", x, options.correction);
    return squared_norm(d) / divisor;
}
template <matrix_expression X, std::integral Axis>
auto var(const X& x, Axis axis, const variance_options& options = {}) {
    const auto [d, divisor] = detail::deviations("var", x, options.correction, axis);
    return squared_norm(d, axis) / divisor;
}

/// The root of `var`. It is a `norm`, so its squares do not overflow, and its gradient at equal entries is 0.
template <matrix_expression X>
auto stddev(const X& x, const variance_options& options = {}) {
    const auto [d, divisor] = detail::deviations("stddev", x, options.correction);
    return norm(d) / std::sqrt(divisor);
}
template <matrix_expression X, std::integral Axis>
auto stddev(const X& x, Axis axis, const variance_options& options = {}) {
    const auto [d, divisor] = detail::deviations("stddev", x, options.correction, axis);
    return norm(d, axis) / std::sqrt(divisor);
}

}  // namespace ream::inline REAM_TARGET

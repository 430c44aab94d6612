// Residuals of a Sylvester equation.
#pragma once

#include <complex>
#include <type_traits>

#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class V>
struct sylvester_equation {
    sylvester_kind kind;
    matrix<V> a, b, c;
};

/// The largest residual that rounding alone may leave in a scalar equation, relative to the size of its terms.
template <class V>
REAM_INLINE real_of<V> residual_rounding(matrix<V> x) {
    return real_of<V>(epsilon<V> * (4 + 2 * sqrt(static_cast<scalar_of<V>>(x.rows + x.cols))));
}

/// Writes the residual of each scalar equation, and returns the largest ratio of a residual to the size of its terms.
/// In those terms, `sizes` stands for the magnitudes of x. A residual that is well within rounding is written as zero,
/// since a correction would spread its rounding error over the small entries of x again.
/// With `keep_terms`, the sizes of the terms are written in place of the residual. `carried` is a workspace of two
/// columns.
template <class V>
REAM_INLINE real_of<V> relative_residual(const sylvester_equation<V>& equation, matrix<V> x, matrix<V> sizes,
                                         bool keep_terms, matrix<V> residual, matrix<V> carried) {
    using R = real_of<V>;
    const matrix<V> a = equation.a, b = equation.b, c = equation.c;
    const bool continuous = equation.kind == sylvester_kind::continuous;
    const R negligible_error = residual_rounding(x) / 2;
    R worst = 0;
    for (index j = 0; j < x.cols; ++j) {
        // Column j of X B, and the size of the terms of each entry.
        for (index i = 0; i < x.rows; ++i) {
            V sum(0);
            R size = 0;
            for (index k = 0; k < x.cols; ++k) {
                sum = multiply_add(x(i, k), b(k, j), sum);
                size += real(sizes(i, k)) * abs1(b(k, j));
            }
            carried.set(i, 0, sum);
            carried.set(i, 1, V(size));
        }
        for (index i = 0; i < x.rows; ++i) {
            V sum = continuous ? carried(i, 0) : -x(i, j);
            R size = real(continuous ? carried(i, 1) : sizes(i, j)) + abs1(c(i, j)) + smallest_normal<V>;
            for (index k = 0; k < x.rows; ++k) {
                sum = multiply_add(a(i, k), continuous ? x(k, j) : carried(k, 0), sum);
                size += abs1(a(i, k)) * real(continuous ? sizes(k, j) : carried(k, 1));
            }
            const V rest = continuous ? c(i, j) - sum : c(i, j) + sum;
            const R error = is_finite(size) ? abs1(rest) / size : infinity<V>;
            residual.set(i, j, keep_terms ? V(size) : error > negligible_error ? rest : V(0));
            worst = larger(worst, error);
        }
    }
    return worst;
}

/// The residual of an equation in single precision, formed in double so that its own rounding does not count. `carried`
/// is a workspace of two columns: a column of X B rounded to single precision, and the error of that rounding.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void residual_in_double(const sylvester_equation<V>& equation, matrix<V> x,
                                                        matrix<V> residual, matrix<V> carried) {
    using narrow = std::conditional_t<is_complex_lane<V>, std::complex<float>, float>;
    using wide = std::conditional_t<is_complex_lane<V>, std::complex<double>, double>;
    const auto widened = [](V entry) { return lane_cast<wide>(entry); };
    const auto product = [&](index i) { return widened(carried(i, 0)) + widened(carried(i, 1)); };
    const matrix<V> a = equation.a, b = equation.b, c = equation.c;
    const bool continuous = equation.kind == sylvester_kind::continuous;
    for (index j = 0; j < x.cols; ++j) {
        for (index i = 0; i < x.rows; ++i) {
            auto sum = widened(V(0));
            for (index k = 0; k < x.cols; ++k) sum = sum + widened(x(i, k)) * widened(b(k, j));
            carried.set(i, 0, lane_cast<narrow>(sum));
            carried.set(i, 1, lane_cast<narrow>(sum - widened(carried(i, 0))));
        }
        for (index i = 0; i < x.rows; ++i) {
            auto sum = continuous ? product(i) : widened(x(i, j));
            for (index k = 0; k < x.rows; ++k)
                sum = sum + widened(a(i, k)) * (continuous ? widened(x(k, j)) : -product(k));
            residual.set(i, j, lane_cast<narrow>(widened(c(i, j)) - sum));
        }
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

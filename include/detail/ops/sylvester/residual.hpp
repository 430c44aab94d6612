// The residual of a Sylvester equation in single precision, formed in double so that its own rounding does not count.
#pragma once

#include <complex>
#include <type_traits>

#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// `carried` is a workspace of two columns. It holds a column of X B, and what rounding took from that.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void residual_in_double(sylvester_kind kind, matrix<V> a, matrix<V> b, matrix<V> c,
                                                        matrix<V> x, matrix<V> residual, matrix<V> carried) {
    using narrow = std::conditional_t<is_complex_lane<V>, std::complex<float>, float>;
    using wide = std::conditional_t<is_complex_lane<V>, std::complex<double>, double>;
    const auto widened = [](V entry) { return lane_cast<wide>(entry); };
    const auto product = [&](index i) { return widened(carried(i, 0)) + widened(carried(i, 1)); };
    const bool continuous = kind == sylvester_kind::continuous;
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

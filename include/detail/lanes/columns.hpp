// Norms, scalings and exchanges of the columns of a matrix of lanes, which are safe from overflow and underflow.
#pragma once

#include "matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Numbers between `safe_minimum` and `safe_maximum` can be summed and inverted with no overflow, and no loss to
/// underflow.
template <class V>
inline constexpr scalar_of<V> safe_minimum = smallest_normal<V> / epsilon<V>;
template <class V>
inline constexpr scalar_of<V> safe_maximum = 1 / safe_minimum<V>;

template <class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> largest_entry(matrix<V> a) {
    // Four separate maxima, so that the processor can overlap their comparisons.
    real_of<V> sizes[4] = {0, 0, 0, 0};
    for (index j = 0; j < a.cols; ++j) {
        index i = 0;
        for (; i + 4 <= a.rows; i += 4) {
            REAM_UNROLL for (int k = 0; k < 4; ++k) sizes[k] = larger(sizes[k], largest_part(a(i + k, j)));
        }
        for (; i < a.rows; ++i) sizes[0] = larger(sizes[0], largest_part(a(i, j)));
    }
    return larger(larger(sizes[0], sizes[1]), larger(sizes[2], sizes[3]));
}

template <class V>
[[gnu::noinline]] REAM_PORTABLE void rescale(matrix<V> a, real_of<V> factor) {
    for (index j = 0; j < a.cols; ++j) {
        const auto scale = [&]<class U>(U, index i) __attribute__((always_inline)) {
            store(a.at(i, j), load<U>(a.at(i, j)) * real_of<U>(factor));
        };
        for_each_run<V>(a.rows, is_run<V>(a.row_stride), scale);
    }
}

template <class V>
REAM_INLINE void conjugate([[maybe_unused]] matrix<V> a) {
    if constexpr (is_complex_lane<V>) {
        for (index j = 0; j < a.cols; ++j) {
            for (index i = 0; i < a.rows; ++i) a.set(i, j, conj(a(i, j)));
        }
    }
}

/// The sum of |factor xᵢ|² over a column.
template <class V>
REAM_INLINE real_of<V> sum_of_squares(matrix<V> x, real_of<V> factor) {
    real_of<V> sum[1] = {real_of<V>(0)};
    const auto add = [&]<class U>(U(&sums)[1], index i) __attribute__((always_inline)) {
        sums[0] += abs2(load<run_of<V, U>>(x.at(i, 0)) * U(factor));
    };
    sum_runs<1, V>(x.rows, is_run<V>(x.row_stride), sum, add);
    return sum[0];
}

/// The Euclidean norm of a column, whatever its scale.
template <class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> column_norm(matrix<V> x) {
    const real_of<V> scale = scale_of(largest_entry(x));
    return sqrt(sum_of_squares(x, real_of<V>(1) / scale)) * scale;
}

template <class V>
REAM_INLINE matrix<V> column_of(matrix<V> a, index j, index first_row = 0) {
    return a.block(first_row, j, a.rows - first_row, 1);
}

/// Exchanges two columns in the chosen lanes.
template <class V>
REAM_INLINE void exchange_columns(matrix<V> a, index j, index l, mask_of<V> chosen = mask_of<V>(true)) {
    for (index i = 0; i < a.rows; ++i) {
        const V x = a(i, j), y = a(i, l);
        a.set(i, j, select(chosen, y, x));
        a.set(i, l, select(chosen, x, y));
    }
}

template <class V>
REAM_INLINE void exchange_rows(matrix<V> a, index i, index k) {
    exchange_columns(a.transposed(), i, k);
}

template <class V>
REAM_INLINE void transpose_in_place(matrix<V> square) {
    for (index i = 0; i < square.rows; ++i) {
        for (index j = 0; j < i; ++j) {
            const V below = square(i, j);
            square.set(i, j, square(j, i));
            square.set(j, i, below);
        }
    }
}

/// A power of two that centres the range [low, high] on 1: it is about 1 / √(low high), unless `high` would overflow.
template <class R>
REAM_INLINE R centring_factor(R low, R high) {
    const R middle = larger(sqrt(low) * sqrt(high), high * R(safe_minimum<R>));
    return select(high > R(0), R(1) / scale_of(middle), R(1));
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

// Euclidean norms of the entries of a matrix, of its rows or of its columns.
#pragma once

#include "../../lanes/fold.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

struct squares_fold {
    template <class V>
    REAM_INLINE real_of<V> first(V x) const {
        return abs2(x);
    }
    template <class V>
    REAM_INLINE real_of<V> add(real_of<V> sum, V x) const {
        return sum + abs2(x);
    }
    template <class R>
    REAM_INLINE R merge(R a, R b) const {
        return a + b;
    }
};

template <class R>
struct scaled_squares_fold : squares_fold {
    R factor;

    template <class V>
    REAM_INLINE real_of<V> first(V x) const {
        return abs2(V(x * real_of<V>(factor)));
    }
    template <class V>
    REAM_INLINE real_of<V> add(real_of<V> sum, V x) const {
        return sum + first(x);
    }
};

/// The largest real or imaginary part, in modulus. It may skip a NaN, but the sum of squares then still gives NaN.
struct largest_part_fold {
    template <class V>
    REAM_INLINE real_of<V> first(V x) const {
        return largest_part(x);
    }
    template <class V>
    REAM_INLINE real_of<V> add(real_of<V> largest, V x) const {
        return larger(largest, largest_part(x));
    }
    template <class R>
    REAM_INLINE R merge(R a, R b) const {
        return larger(a, b);
    }
};

/// The norm with the entries scaled first, so that their squares neither overflow nor underflow.
template <class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> scaled_norm(matrix<V> a) {
    using R = real_of<V>;
    const R scale = scale_of(fold_entries(largest_part_fold{}, a));
    return sqrt(fold_entries(scaled_squares_fold<R>{{}, R(1) / scale}, a)) * scale;
}

template <class V>
REAM_INLINE real_of<V> norm_of_entries(matrix<V> a) {
    using R = real_of<V>;
    // Compiled code always scales: a zero matrix would need the repair, and is too common to treat as rare.
    if constexpr (is_traced<V>) {
        return scaled_norm(a);
    } else {
        const R squares = fold_entries(squares_fold{}, a);
        // If the sum is this large, any square that underflowed is smaller than the sum's rounding error.
        const auto fits = squares >= R(smallest_normal<V> / epsilon<V>) && squares < R(infinity<V>);
        return all(fits) ? sqrt(squares) : select(fits, sqrt(squares), scaled_norm(a));
    }
}

/// The norms along the axes that y lacks.
template <class V>
REAM_INLINE void norms_of_entries(matrix<V> x, matrix<real_of<V>> y) {
    for (index i = 0; i < y.rows; ++i) {
        for (index j = 0; j < y.cols; ++j) y.set(i, j, norm_of_entries(folded_part(x, y, i, j)));
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

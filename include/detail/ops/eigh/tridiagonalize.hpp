// A = Q T Qᴴ for Hermitian A, with T real and tridiagonal, by Householder reflections from the last row up.
#pragma once

#include "../../lanes/householder.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// In a matrix of norm near 1, a sum of squares below this may have lost bits to underflow, and counts as zero.
template <class V>
inline constexpr scalar_of<V> negligible_square = safe_minimum<V>;

/// B ← Hᴴ B H on the lower triangle of b, for H = I - σ u uᴴ and the row y = uᴴ. The column p is a workspace.
template <class V>
REAM_INLINE void reflect_both_sides(matrix<V> b, matrix<V> y, V sigma, matrix<V> p) {
    using R = real_of<V>;
    const index n = b.rows;
    for (index i = 0; i < n; ++i) {
        const V u = conj(y(0, i));
        V sum = u * real(b(i, i));
        for (index j = 0; j < i; ++j) {
            const V entry = b(i, j);
            sum = multiply_add(entry, conj(y(0, j)), sum);
            p.set(j, 0, multiply_add(conj(entry), u, p(j, 0)));
        }
        p.set(i, 0, sum);
    }
    V overlap(0);
    for (index i = 0; i < n; ++i) {
        const V entry = sigma * p(i, 0);
        p.set(i, 0, entry);
        overlap = multiply_add(y(0, i), entry, overlap);
    }
    // With w = σ B u - ½ |σ|² (uᴴ B u) u, the result is B - u wᴴ - w uᴴ.
    const R half = R(0.5) * real(conj(sigma) * overlap);
    for (index i = 0; i < n; ++i) {
        const V u = conj(y(0, i)), w = p(i, 0) - u * half;
        p.set(i, 0, w);
        for (index j = 0; j <= i; ++j) {
            b.set(i, j, multiply_add(-u, conj(p(j, 0)), multiply_add(-w, y(0, j), b(i, j))));
        }
    }
}

/// Takes A, of norm near 1, in the lower triangle of a, and gives T's diagonal d and subdiagonal e. The last entry of e
/// is spare. Row i of a is left holding the uᴴ of its reflection before the diagonal, and σ on the diagonal.
template <class V>
REAM_INLINE void tridiagonalize(matrix<V> a, matrix<real_of<V>> d, matrix<real_of<V>> e) {
    using R = real_of<V>;
    for (index i = a.rows - 1; i > 0; --i) {
        const V alpha = conj(a(i, i - 1));
        R tail(0);
        if constexpr (is_complex_lane<V>) tail = abs2(imag(alpha));
        for (index j = 0; j < i - 1; ++j) tail += abs2(a(i, j));
        const auto reflects = tail > R(negligible_square<V>);
        d.set(i, 0, real(a(i, i)));
        if (!may_need(reflects)) {
            e.set(i - 1, 0, real(alpha));
            a.set(i, i, V(0));
            continue;
        }
        // Steps taken for other lanes may have flipped the sign of a zero in this one. Adding zero makes it +0.
        const reflector<V> h(alpha + V(0), multiply_add(real(alpha), real(alpha), tail));
        const V sigma = select(reflects, h.sigma(), V(0));
        e.set(i - 1, 0, select(reflects, h.beta, real(alpha)));
        a.set(i, i - 1, conj(h.head));
        a.set(i, i, sigma);
        reflect_both_sides(a.block(0, 0, i, i), a.block(i, 0, 1, i), sigma, a.block(0, i, i, 1));
    }
    d.set(0, 0, real(a(0, 0)));
}

/// Replaces the reflections that `tridiagonalize` left in a by Qᴴ.
template <class V>
REAM_INLINE void multiply_out_reflections(matrix<V> a) {
    for (index i = 0; i < a.rows; ++i) {
        const V sigma = conj(a(i, i));
        for (index row = 0; row < i; ++row) {
            V sum(0);
            for (index j = 0; j < i; ++j) sum = multiply_add(a(row, j), conj(a(i, j)), sum);
            const V factor = -(sum * sigma);
            for (index j = 0; j < i; ++j) a.set(row, j, multiply_add(factor, a(i, j), a(row, j)));
        }
        for (index j = 0; j < i; ++j) {
            a.set(i, j, V(0));
            a.set(j, i, V(0));
        }
        a.set(i, i, V(1));
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

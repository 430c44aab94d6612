// The 2 x 2 blocks of a real Schur form, in LAPACK's standard form: the conjugate pair a ± i √(-b c) has the block
// [a b; c a].
#pragma once

#include "../../lanes/schur.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The size, 1 or 2, of the diagonal block that starts at row k.
template <class V>
REAM_INLINE index width_of_block(matrix<V> t, index k) {
    return k + 1 < t.rows && t(k + 1, k) != V(0) ? 2 : 1;
}

/// The eigenvalue of the standard block that starts at row k. For a conjugate pair, it is the one above the real axis.
template <class V>
REAM_INLINE complex_of<V> eigenvalue_of_block(matrix<V> t, index k) {
    if (width_of_block(t, k) == 1) return complex_of<V>(t(k, k));
    return {real(t(k, k)), sqrt(abs1(t(k, k + 1))) * sqrt(abs1(t(k + 1, k)))};
}

/// Multiplies two columns by [cosine -sine; sine cosine].
template <class R>
REAM_INLINE void turn_two_columns(matrix<R> a, R cosine, R sine) {
    for (index i = 0; i < a.rows; ++i) {
        const R x = a(i, 0), y = a(i, 1);
        a.set(i, 0, cosine * x + sine * y);
        a.set(i, 1, cosine * y - sine * x);
    }
}

/// Standardises the block at row k, whose eigenvalues have the imaginary parts ±`height`. A rotation by θ keeps the
/// block's trace and skew part, and turns the rest of it, [p q; q -p], by 2 θ.
template <class R>
REAM_PORTABLE void standardise_block(const schur_reduction<R>& schur, index k, R height) {
    const matrix<R> h = schur.h;
    const R p = (h(k, k) - h(k + 1, k + 1)) / 2, mean = (h(k, k) + h(k + 1, k + 1)) / 2;
    if (p == 0) return;
    const R q = (h(k, k + 1) + h(k + 1, k)) / 2, skew = (h(k, k + 1) - h(k + 1, k)) / 2;
    const R symmetric = copy_sign(hypot(p, q), q);
    const R cosine = sqrt((1 + q / symmetric) / 2), sine = -p / symmetric / (2 * cosine);
    turn_two_columns(h.block(0, k, k, 2), cosine, sine);
    turn_two_columns(h.transposed().block(k + 2, k, h.rows - k - 2, 2), cosine, sine);
    turn_two_columns(schur.z.block(0, k, schur.z.rows, 2), cosine, sine);
    // The smaller of symmetric ± skew would lose digits to cancellation, so it comes from their product, -height².
    const bool upper_is_larger = (symmetric < 0) == (skew < 0);
    const R major = upper_is_larger ? symmetric + skew : symmetric - skew, minor = -height * (height / major);
    h.set(k, k, mean);
    h.set(k + 1, k + 1, mean);
    h.set(k, k + 1, upper_is_larger ? major : minor);
    h.set(k + 1, k, upper_is_larger ? minor : major);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

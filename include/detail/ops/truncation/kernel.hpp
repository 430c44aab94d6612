// Kernels for the "tail" that a cut-off drops from B = U S Vᴴ: the part that belongs to its small singular values. Few
// matrices have a tail that matters, and the others skip all the work.
#pragma once

#include "../svd/kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class V>
struct cut_factors {
    matrix<V> u;
    matrix<real_of<V>> s;
    matrix<V> vh;
};

/// The smallest of the `rank` singular values that are kept, or 0 if the tail is negligible. The tail matters if the
/// first dropped value exceeds both `rounding` times the largest value and √ε times the smallest kept value.
template <class R>
REAM_INLINE R least_kept(matrix<R> s, R rank, R rounding) {
    R kept(0), dropped(0);
    for (index i = 0; i < s.rows; ++i) {
        kept = select(as_lane<R>(i + 1) == rank, s(i, 0), kept);
        dropped = select(as_lane<R>(i) == rank, s(i, 0), dropped);
    }
    return select(dropped > rounding * s(0, 0) && dropped > sqrt(R(epsilon<R>)) * kept, kept, R(0));
}

/// Writes B, which is A with columns of length 1, the row of A's column norms, and the SVD of B. Returns the
/// `least_kept` value of B. A matrix of rank 0 or of full rank has no tail: its B is zero, and its factors are not
/// valid.
template <class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> cut_unit_columns(matrix<V> a, real_of<V> rank, real_of<V> rounding,
                                                            matrix<V> b, matrix<V> norms, const cut_factors<V>& f) {
    using R = real_of<V>;
    const mask_of<V> has_lost = rank > R(0) && rank < as_lane<V>(f.s.rows);
    fill(b, V(0));
    fill(norms, V(1));
    if (!any(has_lost)) return R(0);
    for (index j = 0; j < a.cols; ++j) {
        const R scale = scale_of(largest_entry(column_of(a, j)));
        const R norm = sqrt(sum_of_squares(column_of(a, j), R(1) / scale)) * scale;
        const R divisor = select(has_lost && norm > R(0), norm, R(1));
        norms.set(0, j, V(divisor));
        for (index i = 0; i < a.rows; ++i) b.set(i, j, select(has_lost, a(i, j) / V(divisor), V(0)));
    }
    (void)svd(b, f.u, f.s, f.vh);
    return select(has_lost, least_kept(f.s, rank, rounding), R(0));
}

/// Entry by entry, c = Σ term(i, l, j) over l.
template <class V, class Term>
REAM_INLINE void fill_with_sums(matrix<V> c, index terms, const Term& term) {
    for (index i = 0; i < c.rows; ++i) {
        for (index j = 0; j < c.cols; ++j) {
            V sum(0);
            for (index l = 0; l < terms; ++l) sum = sum + term(i, l, j);
            c.set(i, j, sum);
        }
    }
}

/// The derivative of the tail along H. One term is the part of H outside the kept vectors. The other joins each kept
/// vector i with each dropped vector j: with Z = Uᴴ H V, it is herm Z times -s[j] / (s[i] - s[j]) plus skew Z times
/// s[j] / (s[i] + s[j]).
/// `cut` is the `least_kept` value, and where it is zero so is the result. The workspaces hv, uh and z have the shapes
/// of U, Vᴴ and Z.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void move_tail(matrix<V> h, const cut_factors<V>& f, real_of<V> cut, matrix<V> hv,
                                               matrix<V> uh, matrix<V> z, matrix<V> result) {
    using R = real_of<V>;
    const mask_of<V> is_cut = cut > R(0);
    if (!any(is_cut)) return fill(result, V(0));
    const index k = f.s.rows;
    const auto if_kept = [&](index i, V x) { return select(f.s(i, 0) >= cut, x, V(0)); };
    fill_with_sums(hv, h.cols, [&](index i, index l, index j) { return h(i, l) * conj(f.vh(j, l)); });
    fill_with_sums(uh, h.rows, [&](index i, index l, index j) { return if_kept(i, conj(f.u(l, i)) * h(l, j)); });
    fill_with_sums(z, h.rows, [&](index i, index l, index j) { return conj(f.u(l, i)) * hv(l, j); });
    for (index i = 0; i < k; ++i) {
        z.set(i, i, if_kept(i, z(i, i)));
        for (index j = i + 1; j < k; ++j) {
            const R large = f.s(i, 0), small = f.s(j, 0);
            const V above = z(i, j), below = conj(z(j, i));
            const V even = (above + below) * (R(-0.5) * small / (large - small));
            const V odd = (above - below) * (R(0.5) * small / (large + small));
            z.set(i, j, select(small >= cut, above, if_kept(i, even + odd)));
            z.set(j, i, conj(select(small >= cut, below, if_kept(i, even - odd))));
        }
    }
    for (index i = 0; i < h.rows; ++i) {
        for (index j = 0; j < k; ++j) {
            V sum = -if_kept(j, hv(i, j));
            for (index l = 0; l < k; ++l) sum = sum + f.u(i, l) * z(l, j);
            hv.set(i, j, sum);
        }
    }
    fill_with_sums(result, k, [&](index i, index l, index j) { return hv(i, l) * f.vh(l, j) - f.u(i, l) * uh(l, j); });
    for (index i = 0; i < h.rows; ++i) {
        for (index j = 0; j < h.cols; ++j) result.set(i, j, select(is_cut, h(i, j) + result(i, j), V(0)));
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

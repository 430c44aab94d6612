// The kernel of A V = V Λ for one general matrix: balance A, reduce it to Schur form, and find the vectors by back
// substitution.
#pragma once

#include "../../lanes/schur.hpp"
#include "eigenpairs.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Replaces x by m⁻¹ x, with complete pivoting. A pivot smaller than `least` is replaced by `least`.
template <class R>
REAM_INLINE void solve_shifted_block(const complex<R> (&m)[2][2], complex<R> (&x)[2], R least) {
    using C = complex<R>;
    int r = 0, c = 0;
    for (int k = 1; k < 4; ++k) {
        if (abs1(m[k / 2][k % 2]) <= abs1(m[r][c])) continue;
        r = k / 2;
        c = k % 2;
    }
    const C pivot = abs1(m[r][c]) < least ? C(least) : m[r][c];
    const C ratio = m[1 - r][c] / pivot, rest = m[1 - r][1 - c] - ratio * m[r][1 - c];
    const C second = (x[1 - r] - ratio * x[r]) / (abs1(rest) < least ? C(least) : rest);
    x[c] = (x[r] - m[r][1 - c] * second) / pivot;
    x[1 - c] = second;
}

/// Completes an eigenvector x of the Schur form t, given its entries from index `known` on. A pivot that is zero to
/// working precision is replaced by a tiny number, which keeps the residual small at a repeated eigenvalue.
template <class V>
REAM_PORTABLE void substitute_eigenvector(matrix<V> t, complex_of<V> value, matrix<complex_of<V>> x, index known) {
    using R = real_of<V>;
    using C = complex_of<V>;
    const R least = larger(epsilon<V> * abs1(value), negligible<V>);
    const auto right_side = [&](index i) {
        C sum(0);
        for (index k = known; k < x.rows; ++k) sum -= x(k, 0) * t(i, k);
        return sum;
    };
    while (known > 0) {
        const index i = known - 1;
        if (i > 0 && t(i, i - 1) != V(0)) {
            const C block[2][2] = {{C(t(i - 1, i - 1)) - value, C(t(i - 1, i))}, {C(t(i, i - 1)), C(t(i, i)) - value}};
            C pair[2] = {right_side(i - 1), right_side(i)};
            solve_shifted_block(block, pair, least);
            x.set(i, 0, pair[1]);
            x.set(known = i - 1, 0, pair[0]);
        } else {
            const C pivot = C(t(i, i)) - value;
            x.set(i, 0, right_side(i) / (abs1(pivot) < least ? C(least) : pivot));
            known = i;
        }
        const R peak = larger(largest_part(x(i, 0)), largest_part(x(known, 0)));
        if (peak < 2) continue;
        const R shrink = 1 / scale_of(peak);
        for (index k = known; k < x.rows; ++k) x.set(k, 0, x(k, 0) * shrink);
    }
}

/// Writes the eigenvectors of Z T Z⁻¹, in the order of T's diagonal. `column` is a workspace.
template <class V>
REAM_PORTABLE void schur_eigenvectors(const schur_reduction<V>& schur, const eigenpairs<real_of<V>>& pairs,
                                      matrix<complex_of<V>> column) {
    using C = complex_of<V>;
    const matrix<V> t = schur.h;
    for (index j = 0; j < t.rows; ++j) {
        const bool conjugate = j + 1 < t.rows && t(j + 1, j) != V(0);
        const matrix<C> x = column.block(0, 0, conjugate ? j + 2 : j + 1, 1);
        x.set(j, 0, C(1));
        if (conjugate) {
            const C offset(real(t(j, j) - t(j + 1, j + 1)) / 2, pairs.values(j, 0).im), below(t(j + 1, j));
            x.set(j, 0, offset / (abs1(offset) + abs1(below)));
            x.set(j + 1, 0, below / (abs1(offset) + abs1(below)));
        }
        substitute_eigenvector(t, pairs.values(j, 0), x, j);
        for (index i = 0; i < t.rows; ++i) {
            C sum(0);
            for (index k = 0; k < x.rows; ++k) sum += x(k, 0) * schur.z(i, k);
            pairs.vectors.set(i, j, sum);
            if (conjugate) pairs.vectors.set(i, j + 1, conj(sum));
        }
        if (conjugate) ++j;
    }
}

/// Returns the status. The matrices of `schur`, and `column`, are workspaces. If `pairs.vectors` is empty, only the
/// values are computed, and Z is a single row that holds the scale factors of the balancing.
template <class V>
[[gnu::noinline]] REAM_PORTABLE int eig(matrix<V> a, const eigenpairs<real_of<V>>& pairs,
                                        const schur_reduction<V>& schur, matrix<complex_of<V>> column) {
    using R = real_of<V>;
    if (!all_finite(a)) return pairs.finish(status_not_finite);
    const index n = a.rows;
    const matrix<V> h = schur.h;
    copy(a, h);
    const bool values_only = pairs.vectors.rows == 0;
    for (index i = 0; i < schur.z.rows; ++i) {
        for (index j = 0; j < n; ++j) schur.z.set(i, j, V(i == j || values_only ? 1 : 0));
    }
    const index_range rest = isolate_eigenvalues(h, schur.z);
    equalise_norms(h, schur.z, rest);

    R peak = 0;
    for (index i = 0; i < n; ++i) {
        for (index j = 0; j < n; ++j) peak = larger(peak, largest_part(h(i, j)));
    }
    const R scale = scale_of(peak), shrink = 1 / scale;
    for (index i = 0; i < n; ++i) {
        for (index j = 0; j < n; ++j) h.set(i, j, h(i, j) * shrink);
    }

    const schur_reduction<V> reduction{h, schur.z.block(0, 0, pairs.vectors.rows, n)};
    reduction.to_hessenberg(rest);
    if (!reduction.to_triangular(pairs.values)) return pairs.finish(status_not_converged);
    if (!values_only) schur_eigenvectors(schur, pairs, column);
    for (index j = 0; j < n; ++j) pairs.values.set(j, 0, pairs.values(j, 0) * scale);
    return pairs.finish(0);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

// A = U S Vᴴ by the one-sided Jacobi method. Since A V = U S, it rotates the columns of A until they are orthogonal,
// and their lengths are then the singular values. Packs of larger real matrices try bidiagonal.hpp first.
#pragma once

#include "../../lanes/orthogonalize_columns.hpp"
#include "bidiagonal.hpp"
#include "extend_basis.hpp"
#include "phase.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class V>
struct scaled_input {
    /// The power of two that was divided out.
    real_of<V> scale;
    mask_of<V> finite;
};

/// Copies a, with its largest entry brought near `size`, a power of two. A matrix that is not finite becomes zero.
template <class V>
REAM_INLINE scaled_input<V> copy_rescaled(matrix<V> a, matrix<V> to, real_of<V> size) {
    using R = real_of<V>;
    R peak(0);
    mask_of<V> finite(true);
    for (index i = 0; i < a.rows; ++i) {
        for (index j = 0; j < a.cols; ++j) {
            peak = larger(peak, largest_part(a(i, j)));
            finite = finite && is_finite(a(i, j));
        }
    }
    const R scale = scale_of(peak), inverse = R(1) / scale;
    for (index i = 0; i < a.rows; ++i) {
        for (index j = 0; j < a.cols; ++j) to.set(i, j, select(finite, a(i, j) * inverse * size, V(0)));
    }
    return {scale, finite};
}

/// A stable insertion sort of s into descending order, which the columns of `left` and `right` follow.
template <class V>
REAM_INLINE void sort_singular_values(matrix<real_of<V>> s, matrix<V> left, matrix<V> right) {
    for (index last = 1; last < s.rows; ++last) {
        for (index j = last; j > 0; --j) {
            const mask_of<V> rises = s(j - 1, 0) < s(j, 0);
            if (!may_need(rises)) break;
            exchange_columns(s.transposed(), j - 1, j, rises);
            exchange_columns(left, j - 1, j, rises);
            exchange_columns(right, j - 1, j, rises);
        }
    }
}

/// Columns no longer than this are left out of the rotations.
template <class V>
inline constexpr scalar_of<V> shortest_column = epsilon<V>* epsilon<V>* longest_column<V>;
/// A column that ends shorter than this may have been left out of the rotations.
template <class V>
inline constexpr scalar_of<V> negligible_column = 2 * shortest_column<V>;

/// Writes the length of each column of w, except in the lanes where `lengths` is already `known`.
template <class V>
REAM_INLINE void measure_columns(matrix<V> w, matrix<real_of<V>> lengths, mask_of<V> known) {
    using R = real_of<V>;
    for (index j = 0; j < w.cols; ++j) {
        const R length = sqrt(products_of_columns(w, j, j).xx);
        const mask_of<V> negligible = length < R(negligible_column<V>);
        const R found = any(negligible) ? select(negligible, column_norm(column_of(w, j)), length) : length;
        lengths.set(j, 0, any(known) ? select(known, lengths(j, 0), found) : found);
    }
}

/// Turns orthogonal columns of the given lengths, and any further columns, into an orthonormal set.
template <class V>
REAM_INLINE void normalize_singular_vectors(matrix<V> left, matrix<real_of<V>> lengths) {
    using R = real_of<V>;
    for (index j = 0; j < left.cols; ++j) {
        const bool given = j < lengths.rows;
        const R length = given ? lengths(j, 0) : R(0);
        const mask_of<V> negligible = length < R(negligible_column<V>);
        const R inverse = R(1) / select(negligible, R(1), length);
        for (index i = 0; i < left.rows; ++i) left.set(i, j, given ? left(i, j) * inverse : V(0));
        if (any(negligible)) extend_basis(negligible, left, j);
    }
}

/// Puts the scaled input back in w, and the identity in `right`, in the chosen lanes.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void start_again(mask_of<V> chosen, matrix<V> a, scaled_input<V> input, V size,
                                                 matrix<V> w, matrix<V> right) {
    const V inverse = V(1) / input.scale;
    for (index j = 0; j < a.cols; ++j) {
        for (index i = 0; i < a.rows; ++i) {
            w.set(i, j, select(chosen, select(input.finite, a(i, j) * inverse * size, V(0)), w(i, j)));
        }
        for (index i = 0; i < right.rows; ++i) right.set(i, j, select(chosen, V(i == j ? 1 : 0), right(i, j)));
    }
}

/// A = L S Rᵀ for a square or tall a, with L in `left` and R in `right`. Returns the status. If `right` has no rows,
/// only the singular values are computed, and `left` is a workspace.
template <class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> tall_svd(matrix<V> a, matrix<V> left, matrix<real_of<V>> s,
                                                    matrix<V> right) {
    using R = real_of<V>;
    const matrix<V> w = left.block(0, 0, a.rows, a.cols);
    R size(longest_column<V>);
    for (index entries = a.rows * a.cols; entries > 1; entries = (entries + 3) / 4) size = size * R(0.5);
    const scaled_input<V> input = copy_rescaled(a, w, size);
    for (index j = 0; j < right.cols; ++j) {
        for (index i = 0; i < right.rows; ++i) right.set(i, j, V(i == j ? 1 : 0));
    }
    mask_of<V> finished(false), unconverged(false);
    if constexpr (1 < width_of<V> && !is_complex_lane<V>) {
        if (a.cols >= smallest_bidiagonal && a.cols <= largest_bidiagonal) {
            finished = bidiagonal_svd(w, s, right);
            if (!all(finished)) start_again(!finished, a, input, size, w, right);
        }
    }
    if (may_need(!finished)) {
        unconverged = orthogonalize_columns(w, right, shortest_column<V>, finished);
        measure_columns(w, s, finished);
    }
    const bool with_vectors = right.rows == a.cols;
    sort_singular_values(s, w.block(0, 0, with_vectors ? w.rows : 0, w.cols), right);
    if (with_vectors) normalize_singular_vectors(left, s);
    const R inverse_size = R(1) / size;
    const mask_of<V> failed = unconverged || !input.finite;
    for (index j = 0; j < s.rows; ++j) s.set(j, 0, select(failed, poison<R>(), s(j, 0) * inverse_size * input.scale));
    return select(input.finite, select(unconverged, as_lane<V>(status_not_converged), R(0)),
                  as_lane<V>(status_not_finite));
}

/// The workspace is min(m, n) x max(m, n).
template <class V>
REAM_INLINE real_of<V> svdvals(matrix<V> a, matrix<real_of<V>> s, matrix<V> workspace) {
    return tall_svd(a.rows < a.cols ? a.transposed() : a, workspace.transposed(), s, workspace.block(0, 0, 0, 0));
}

/// The extents of u and vh say whether the decomposition is complete.
template <class V>
REAM_INLINE real_of<V> svd(matrix<V> a, matrix<V> u, matrix<real_of<V>> s, matrix<V> vh) {
    using R = real_of<V>;
    // A square U is built in rows, where its vectors are contiguous, and transposed afterwards.
    const bool wide = a.rows < a.cols, in_rows = u.rows == u.cols;
    const matrix<V> us = in_rows ? u.transposed() : u, vs = vh.transposed();
    const R status = tall_svd(wide ? a.transposed() : a, wide ? vs : us, s, wide ? us : vs);
    anchor_singular_vectors(us, vh);
    if (in_rows) transpose_in_place(u);
    if (any(status != R(0))) {
        fill_lanes(u, status != R(0), poison<V>());
        fill_lanes(vh, status != R(0), poison<V>());
    }
    return status;
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

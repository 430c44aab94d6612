// The kernel of A = V diag(w) Vᴴ: scale, reduce to tridiagonal form, iterate, sort, and fix each vector's phase.
// Jacobi's method is not used at any size. In AVX-512 lanes it was as fast at n = 2 and 3, and took 1.3, 1.6 and 2
// times as long at n = 4, 8 and 16.
#pragma once

#include "../../lanes/anchor.hpp"
#include "../../lanes/columns.hpp"
#include "tridiagonal_ql.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Copies the lower triangle, with a real diagonal, divided by a power of two near its largest entry. Returns that
/// scale. If the matrix is not finite, the scale is NaN and the copy is zeros.
template <class V>
REAM_INLINE real_of<V> copy_hermitian_scaled(matrix<V> a, matrix<V> to) {
    using R = real_of<V>;
    R peak(0);
    mask_of<V> finite(true);
    for (index i = 0; i < a.rows; ++i) {
        for (index j = 0; j <= i; ++j) {
            const R size = j < i ? largest_part(a(i, j)) : abs(real(a(i, i)));
            peak = larger(peak, size);
            finite = finite && is_finite(size);
        }
    }
    const R scale = scale_of(peak), inverse = R(1) / scale;
    for (index i = 0; i < a.rows; ++i) {
        for (index j = 0; j < i; ++j) to.set(i, j, select(finite, a(i, j) * inverse, V(0)));
        to.set(i, i, V(select(finite, real(a(i, i)) * inverse, R(0))));
    }
    return select(finite, scale, poison<R>());
}

/// Sorts w ascending, and the rows of z with it, by Batcher's merge exchange: the same comparisons in every lane.
template <class V, class R>
REAM_INLINE void sort_eigenpairs(matrix<R> w, matrix<V> z) {
    const auto order = [&](index i, index j) __attribute__((always_inline)) {
        const R first = w(i, 0), second = w(j, 0);
        const auto swaps = second < first;
        if (width_of<V> == 1 && !any(swaps)) return;
        w.set(i, 0, select(swaps, second, first));
        w.set(j, 0, select(swaps, first, second));
        for (index k = 0; k < z.cols; ++k) {
            const V x = z(i, k), y = z(j, k);
            z.set(i, k, select(swaps, y, x));
            z.set(j, k, select(swaps, x, y));
        }
    };
    index half = 1;
    while (2 * half < w.rows) half *= 2;
    for (index p = half; p > 0; p /= 2) {
        for (index q = 2 * half, distance = p, side = 0; q > p; q /= 2, distance = q - p, side = p) {
            for (index i = 0; i + distance < w.rows; ++i) {
                if ((i & p) == side) order(i, i + distance);
            }
        }
    }
}

/// The operands of `hermitian_eigenpairs`. `work`, as large as a, and the column `subdiagonal` are workspaces.
template <class V>
struct hermitian_operands {
    matrix<V> a, work;
    matrix<real_of<V>> values, subdiagonal;
};

/// Gives the eigenvalues and, if asked, leaves Vᴴ in `work`, with arbitrary phases. Returns the status.
template <class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> hermitian_eigenpairs(const hermitian_operands<V>& m, bool vectors) {
    using R = real_of<V>;
    // Local copies, so that the compiler need not reload the extents and strides after each store.
    const matrix<R> w = m.values, e = m.subdiagonal;
    const matrix<V> work = m.work, z = work.block(0, 0, work.rows, vectors ? work.rows : 0);
    if (w.rows == 0) return R(0);
    const R scale = copy_hermitian_scaled(m.a, work);
    tridiagonalize(work, w, e);
    if (vectors) multiply_out_reflections(work);
    const auto stuck = tridiagonal_ql(w, e, z);
    sort_eigenpairs(w, z);
    const R factor = select(stuck, poison<R>(), scale);
    // Steps taken for other lanes may have flipped the sign of a zero in this one. Adding zero makes it +0.
    for (index i = 0; i < w.rows; ++i) w.set(i, 0, w(i, 0) * factor + R(0));
    return select(scale != scale, as_lane<V>(status_not_finite), select(stuck, as_lane<V>(status_not_converged), R(0)));
}

/// Writes column j of V from row j of Vᴴ, with no negative zeros, and with the phase that makes its anchor
/// (lanes/anchor.hpp) real and positive. For a complex vector it also marks that entry in `anchors`, for the adjoint.
template <class V>
REAM_INLINE void write_eigenvector(matrix<V> vh, matrix<V> v, [[maybe_unused]] matrix<mask_of<V>> anchors, index j) {
    const anchor<V> phase(column_of(vh.transposed(), j));
    for (index i = 0; i < v.rows; ++i) {
        v.set(i, j, conj(phase.turned(vh(j, i), i)) + V(0));
        if constexpr (is_complex_lane<V>) anchors.set(i, j, phase.is_at(i));
    }
}

/// Writes V from Vᴴ, or NaN in the lanes whose status is not zero.
template <class V>
REAM_INLINE void write_eigenvectors(matrix<V> vh, matrix<V> v, matrix<mask_of<V>> anchors, real_of<V> status) {
    for (index j = 0; j < v.cols; ++j) write_eigenvector(vh, v, anchors, j);
    const auto failed = status != real_of<V>(0);
    if (any(failed)) fill_lanes(v, failed, poison<V>());
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

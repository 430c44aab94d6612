// A cheap proof that a matrix has full rank, which spares nearly every matrix an SVD.
#pragma once

#include "../../lanes/columns.hpp"
#include "rank_operands.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Whether σ_min > rcond σ_max for certain, for a matrix with n columns of norm 1. `inverse_squares` is ‖R⁻¹‖_F², for
/// the R of its QR factorisation. The proof uses σ_min ≥ 1 / ‖R⁻¹‖_F and σ_max ≤ √n, with a factor of two for the error
/// in the inverse.
template <class R>
REAM_INLINE mask_of<R> bound_shows_full_rank(R inverse_squares, index n, scalar_of<R> rcond) {
    return sqrt(inverse_squares) * (sqrt(as_lane<R>(4 * n)) * R(rcond)) < R(1);
}

/// `bound_shows_full_rank` for the triangle R itself, which is overwritten by its inverse.
template <class Routines, class V>
REAM_INLINE mask_of<V> is_clearly_regular(matrix<V> triangle, index n, scalar_of<V> rcond) {
    using R = real_of<V>;
    Routines::invert_triangle(triangle);
    R squares(0);
    for (index j = 0; j < triangle.cols; ++j) squares += sum_of_squares(triangle.block(0, j, j + 1, 1), R(1));
    return bound_shows_full_rank(squares, n, rcond);
}

/// Writes to m.square the R that A would have with columns of norm 1. If A is wide, its columns are the rows of G, and
/// R cannot be rescaled for each. Then R is divided by the largest norm, which still gives a bound.
template <class V>
REAM_PORTABLE void normalise_triangle(const rank_operands<V>& m) {
    using R = real_of<V>;
    const R longest = m.wide ? largest_entry(m.norms) : R(0);
    for (index j = 0; j < m.r.cols; ++j) {
        const R inverse = R(1) / larger(m.wide ? longest : real(m.norms(j, 0)), R(smallest_normal<V>));
        for (index i = 0; i < m.r.rows; ++i) m.square.set(i, j, m.r(i, j) * inverse);
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

// The kernels of QR's adjoint: two checks for matrices that have no derivative, and the permutation of columns.
#pragma once

#include "../../lanes/columns.hpp"
#include "../../lanes/team.hpp"
#include "../../lanes/zero.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Checks the pivots of R, and writes s R, where the power of two s brings the pivots near 1. Returns the status.
/// A pivot is "lost" if it is at most `tolerance` times the largest entry above it. The matrix then fails if the loss
/// uses that pivot's column of Q or row of R, or a later one. Otherwise the adjoint divides only zeros by that pivot,
/// so a zero pivot is replaced by a number too small to matter.
/// If `last_is_free`, the last pivot never fails the matrix. An absent cotangent is passed as an empty matrix.
template <class V, class Team>
[[gnu::noinline]] REAM_PORTABLE real_of<V> judge_qr_pivots(matrix<V> r, matrix<V> q_bar, matrix<V> r_bar,
                                                           matrix<V> scaled, matrix<V> s, real_of<V> tolerance,
                                                           bool last_is_free, Team team) {
    using R = real_of<V>;
    R low(largest<V>), high(0), first_lost = as_lane<V>(r.rows);
    team.each(
        r.rows, [&](index from_last) __attribute__((always_inline)) {
            const index j = r.rows - 1 - from_last;
            const R pivot = abs(real(r(j, j)));
            const auto lost = pivot <= tolerance * largest_entry(r.block(0, j, j, 1));
            low = select(lost, low, smaller(low, pivot));
            high = larger(high, pivot);
            if (j + 1 < r.rows || !last_is_free) first_lost = select(lost, as_lane<V>(j), first_lost);
        });
    high = team.largest(high);
    first_lost = -team.largest(-first_lost);
    low = smaller(-team.largest(-low), high);
    const R factor = centring_factor(low, high);
    const V stand_in(larger(low * factor * R(epsilon<V> * epsilon<V>), R(smallest_normal<V>)));
    team.each(
        1, [&](index /*once*/) __attribute__((always_inline)) { s.set(0, 0, V(factor)); });
    team.each(
        r.rows, r.cols, [&](index i, index j) __attribute__((always_inline)) { scaled.set(i, j, r(i, j) * factor); });
    team.each(
        r.rows, [&](index i) __attribute__((always_inline)) {
            scaled.set(i, i, select(scaled(i, i) == V(0), stand_in, scaled(i, i)));
        });
    if (!any(first_lost < as_lane<V>(r.rows))) return R(0);

    mask_of<V> failed(false);
    for (index j = 0; j < r.rows; ++j) {
        mask_of<V> used(false);
        if (q_bar.cols > 0) used = !all_zero(column_of(q_bar, j));
        if (r_bar.cols > 0) used = used || !all_zero(column_of(r_bar.transposed(), j, j));
        failed = failed || (used && first_lost <= as_lane<V>(j));
    }
    poison_by(team, scaled, failed);
    return select(failed, as_lane<V>(status_no_derivative), R(0));
}

/// Copies the column `flips` to `row`, and returns the status. A flip of 0 means that a reflector is the identity. The
/// extra columns Q₂ then jump within their span, so only a loss that depends on the span alone has a derivative. For
/// such a loss `twist` is only rounding error, and `row` becomes zeros. Any other loss fails the matrix.
template <class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> judge_qr_complement(matrix<V> flips, matrix<V> twist, matrix<V> q2_bar,
                                                               matrix<V> row) {
    using R = real_of<V>;
    mask_of<V> jumps(false);
    for (index j = 0; j < flips.rows; ++j) jumps = jumps || flips(j, 0) == V(0);
    for (index j = 0; j < flips.rows; ++j) row.set(0, j, select(jumps, V(0), flips(j, 0)));
    if (!any(jumps)) return R(0);
    const R noise = as_lane<V>(8 * q2_bar.rows) * R(epsilon<V>) * largest_entry(q2_bar);
    const auto failed = jumps && largest_entry(twist) > noise;
    fill_lanes(row, failed, poison<V>());
    return select(failed, as_lane<V>(status_no_derivative), R(0));
}

/// Column j of y is column permutation[j] of x, or the other way round for the inverse.
template <class V, class Team>
REAM_INLINE void reorder_columns(matrix<V> x, matrix<lanes_like<V, std::int64_t>> permutation, matrix<V> y,
                                 bool inverse, Team team) {
    team.each(
        x.cols, [&](index j) __attribute__((always_inline)) {
            if constexpr (width_of<V> == 1) {
                const index l = permutation(j, 0);
                copy(column_of(x, inverse ? j : l), column_of(y, inverse ? l : j));
            } else {
                const real_of<V> position = convert<scalar_of<V>>(permutation(j, 0));
                for (index l = 0; l < x.cols; ++l) {
                    const auto chosen = position == as_lane<V>(l);
                    if (!may_need(chosen)) continue;
                    const index from = inverse ? j : l, to = inverse ? l : j;
                    for (index i = 0; i < x.rows; ++i) y.set(i, to, select(chosen, x(i, from), y(i, to)));
                }
            }
        });
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

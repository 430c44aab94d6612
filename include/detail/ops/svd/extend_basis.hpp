// Extends orthonormal columns by one, with Gram-Schmidt done twice.
#pragma once

#include "../../lanes/columns.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Gives column j unit length in the chosen lanes, unless it is zero, and returns the length it had.
template <class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> normalize_column_where(mask_of<V> chosen, matrix<V> u, index j) {
    using R = real_of<V>;
    const R length = column_norm(column_of(u, j)), divisor = select(chosen && length > R(0), length, R(1));
    for (index i = 0; i < u.rows; ++i) u.set(i, j, u(i, j) / divisor);
    return length;
}

/// Makes column j a unit vector orthogonal to the earlier columns, in the chosen lanes. Returns the length that it had
/// once its components along those columns were removed.
template <class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> orthonormalize_column_where(mask_of<V> chosen, matrix<V> u, index j) {
    for (int pass = 0; pass < 2; ++pass) {
        for (index k = 0; k < j; ++k) {
            V overlap(0);
            for (index i = 0; i < u.rows; ++i) overlap = multiply_add(-conj(u(i, k)), u(i, j), overlap);
            for (index i = 0; i < u.rows; ++i) {
                u.set(i, j, select(chosen, multiply_add(overlap, u(i, k), u(i, j)), u(i, j)));
            }
        }
    }
    return normalize_column_where(chosen, u, j);
}

/// In the chosen lanes, makes column j a unit vector orthogonal to the orthonormal columns before it. If more than half
/// of the column's length lies outside their span, that part is kept. Otherwise the column starts again from the
/// coordinate axis that is farthest from the span.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void extend_basis(mask_of<V> chosen, matrix<V> u, index j) {
    using R = real_of<V>;
    mask_of<V> kept = chosen && normalize_column_where(chosen, u, j) > R(0);
    if (any(kept)) kept = kept && orthonormalize_column_where(kept, u, j) > R(0.5);
    const mask_of<V> replaced = chosen && !kept;
    if (!any(replaced)) return;
    R least(2), axis(0);
    for (index i = 0; i < u.rows; ++i) {
        R inside(0);
        for (index k = 0; k < j; ++k) inside = inside + abs2(u(i, k));
        axis = select(inside < least, as_lane<V>(i), axis);
        least = smaller(least, inside);
    }
    for (index i = 0; i < u.rows; ++i) {
        u.set(i, j, select(replaced, select(axis == as_lane<V>(i), V(1), V(0)), u(i, j)));
    }
    orthonormalize_column_where(replaced, u, j);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

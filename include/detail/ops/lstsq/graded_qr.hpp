// QR by Gram-Schmidt, for a graded matrix: one whose rows differ widely in length.
#pragma once

#include "../../lanes/columns.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Subtracts from column l of b its projection on the unit column j, and adds the coefficient to t(j, l).
template <class S>
[[gnu::noinline]] REAM_PORTABLE void project_out(matrix<S> b, matrix<S> t, index j, index l) {
    S amount(0);
    for (index i = 0; i < b.rows; ++i) amount = multiply_add(conj(b(i, j)), b(i, l), amount);
    for (index i = 0; i < b.rows; ++i) b.set(i, l, multiply_add(b(i, j), -amount, b(i, l)));
    t.set(j, l, t(j, l) + amount);
}

/// B P = Q T, by Gram-Schmidt with column pivoting and reorthogonalisation. Q replaces b, and P is applied to the
/// columns of `other` too. Returns the rank.
/// The rows of B have the given `norms`, which may differ by any factor. Unlike Householder's method, this one keeps
/// the error in each row small relative to that row. When no more than such error is left of a long row (`noise` times
/// its norm), the remainder is cleared, since it would outweigh the short rows.
template <class S>
REAM_PORTABLE index orthonormalise_graded(matrix<S> b, matrix<S> other, matrix<S> t, matrix<S> norms,
                                          real_of<S> noise) {
    using R = real_of<S>;
    R shortest = largest<S>;
    for (index i = 0; i < b.rows; ++i) shortest = norms(i, 0) == S(0) ? shortest : smaller(shortest, real(norms(i, 0)));
    fill(t, S(0));
    for (index j = 0; j < b.cols; ++j) {
        for (index i = 0; i < b.rows; ++i) {
            const matrix<S> rest = b.block(i, j, 1, b.cols - j);
            const R norm = real(norms(i, 0));
            if (norm / 256 > shortest && largest_entry(rest) <= noise * norm) fill(rest, S(0));
        }
        index pivot = j;
        R longest = 0;
        for (index l = j; l < b.cols; ++l) {
            const R length = column_norm(column_of(b, l));
            pivot = length > longest ? l : pivot;
            longest = larger(longest, length);
        }
        exchange_columns(b, j, pivot, true);
        exchange_columns(other, j, pivot, true);
        exchange_columns(t, j, pivot, true);
        for (index l = 0; l < j; ++l) project_out(b, t, l, j);
        const R length = column_norm(column_of(b, j));
        if (length < smallest_normal<S>) return j;
        t.set(j, j, S(length));
        rescale(column_of(b, j), 1 / length);
        for (index l = j + 1; l < b.cols; ++l) project_out(b, t, j, l);
    }
    return b.cols;
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

// The principal square root U of a standard Schur form T, column by column from U² = T (Björck and Hammarling 1983;
// Higham, "Computing real square roots of a real matrix", 1987).
#pragma once

#include "triangular.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Replaces the columns of T's diagonal block at row k by the same columns of the root. The columns before them must
/// hold the root already. Returns the status.
template <class V>
[[nodiscard, gnu::noinline]] REAM_PORTABLE int take_root_of_columns(matrix<V> u, index k, index width,
                                                                    matrix<V> carried) {
    const matrix<V> block = u.block(k, k, width, width);
    const complex_of<V> value = eigenvalue_of_block(u, k);
    const complex_of<V> root = value.im == 0 && value.re > 0 ? complex_of<V>(sqrt(value.re)) : sqrt(value);
    write_function_of_block(block, root, real_of<V>(1), 2 * root.re, block);
    return solve_sylvester_in_place(u.block(0, 0, k, k), block, u.block(0, k, k, width), carried);
}

/// Replaces a nonsingular T by its root, and returns the status. `carried` is a workspace of two columns.
template <class V>
[[nodiscard]] REAM_INLINE int take_root(matrix<V> u, matrix<V> carried) {
    int status = 0;
    for (index k = 0, width = 0; k < u.rows && status == 0; k += width) {
        width = width_of_block(u, k);
        status = take_root_of_columns(u, k, width, carried);
    }
    return status;
}

/// Finds the null vector v of T's leading block of order v.rows, whose last eigenvalue is zero. v ends in a 1, and is 0
/// at the other zero eigenvalues. Returns false if there is no such vector, which means that the eigenvalue is
/// defective.
template <class V>
[[nodiscard]] REAM_PORTABLE bool find_null_vector(matrix<V> t, real_of<V> noise, matrix<V> v, matrix<V> carried) {
    using R = real_of<V>;
    const index last = v.rows - 1;
    v.set(last, 0, V(1));
    for (index end = last, height = 0; end > 0; end -= height) {
        height = height_of_block(t, end);
        const index i = end - height;
        for (index r = i; r < end; ++r) {
            V sum(0);
            for (index k = end; k <= last; ++k) sum -= t(r, k) * v(k, 0);
            v.set(r, 0, sum);
        }
        if (height == 2 || t(i, i) != V(0)) {
            if (solve_shifted(t.block(i, i, height, height), V(0), v.block(i, 0, height, 1), carried) != 0)
                return false;
            continue;
        }
        const R peak = largest_entry(v.block(end, 0, last - end, 1));
        const R terms = sum_of_sizes(t.block(i, end, 1, last - end)) * peak;
        if (!(abs1(v(i, 0)) <= noise * (1 + peak) + simple_eigenvalue_error<V> * terms)) return false;
        v.set(i, 0, V(0));
    }
    return true;
}

/// Writes the root of T, which may be singular, and returns the status. U² = T does not determine the entry between two
/// zero eigenvalues, so it is chosen to give U the null vectors of T, as the principal root has. `columns` is a
/// workspace of three columns.
template <class V>
[[nodiscard, gnu::noinline]] REAM_PORTABLE int principal_root(matrix<V> t, real_of<V> noise, matrix<V> u,
                                                              matrix<V> columns) {
    const matrix<V> carried = columns.block(0, 1, t.rows, 2);
    copy(t, u);
    for (index k = 0, width = 0; k < t.rows; k += width) {
        width = width_of_block(t, k);
        if (width == 2 || t(k, k) != V(0)) {
            if (take_root_of_columns(u, k, width, carried) != 0) return status_overflow;
            continue;
        }
        const matrix<V> v = columns.block(0, 0, k + 1, 1);
        if (!find_null_vector(t, noise, v, carried)) return status_undefined;
        for (index i = 0; i < k; ++i) {
            V sum(0);
            for (index j = 0; j < k; ++j) sum -= u(i, j) * v(j, 0);
            u.set(i, k, sum);
        }
    }
    // Rounding splits a defective zero eigenvalue into several that do have roots, but with huge entries between them.
    const bool splits = noise > 0 && largest_entry(u) * sqrt(fourth_root_of_epsilon<V>) > sqrt(largest_entry(t));
    return splits ? status_undefined : 0;
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

// The left eigenvectors of the simple eigenvalues of a defective matrix. The adjoint usually takes left vectors from
// the rows of V⁻¹, but here V is singular.
#pragma once

#include "../../lanes/zero.hpp"
#include "../det/cofactors_kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The workspaces of `find_left_vector`: an n x n matrix, a column, and n x 2 real numbers.
template <class V>
struct left_vector_room {
    matrix<V> square, column;
    matrix<real_of<V>> swaps;
};

/// Finds the left eigenvector y of the eigenvalue λ, whose right vector v has norm 1, and returns whether λ is simple.
/// M = A - λ I + σ v vᴴ has the eigenvalues of A - λ I, with σ in place of one zero (Brauer 1952). So M is invertible
/// exactly when λ is simple, and then yᴴ M = σ vᴴ. The entries of yᴴ are left in `room.column`.
template <class V>
REAM_INLINE mask_of<V> find_left_vector(matrix<V> a, V value, matrix<V> v, const left_vector_room<V>& room) {
    using R = real_of<V>;
    const index n = a.rows;
    const auto [m, y, swaps] = room;
    R size(smallest_normal<V>);
    for (index i = 0; i < n * n; ++i) size = larger(size, largest_part(a(i / n, i % n)));
    const R inverse_size = R(1) / scale_of(size);
    for (index i = 0; i < n; ++i) {
        y.set(i, 0, conj(v(i, 0)));
        for (index j = 0; j < n; ++j)
            m.set(j, i, a(i, j) * inverse_size - (i == j ? value * inverse_size : V(0)) + v(i, 0) * conj(v(j, 0)));
    }
    eliminate_completely(m, swaps);
    for (index k = 0; k < n; ++k) exchange_with_row(y, k, swaps(k, 0));
    substitute_matrix<false>(m, y, y, true);
    for (index k = 0; k < n; ++k) y.set(k, 0, y(k, 0) / nonzero_pivot(m(k, k)));
    substitute_matrix<false>(m.reversed(), y.rows_reversed(), y.rows_reversed(), true);
    for (index k = n - 1; k >= 0; --k) exchange_with_row(y, k, swaps(k, 1));
    // Rounding splits the eigenvalue of a Jordan block, which leaves a last pivot of √ε or much less, in place of zero.
    return largest_part(m(n - 1, n - 1)) > R(16) * sqrt(R(epsilon<V>));
}

/// In the `defective` matrices, replaces row k of `left` by the left vector of eigenvalue k if its cotangent is not
/// zero, and otherwise by zeros. Returns the lanes in which an eigenvalue with a cotangent is not simple, or a
/// cotangent is NaN.
template <class V>
[[gnu::noinline, gnu::cold]] REAM_PORTABLE mask_of<V> mend_left_vectors(matrix<V> a, matrix<V> values,
                                                                        matrix<V> vectors, matrix<V> values_bar,
                                                                        mask_of<V> defective,
                                                                        const left_vector_room<V>& room,
                                                                        matrix<V> left) {
    mask_of<V> uses_multiple(false);
    for (index k = 0; k < a.rows; ++k) {
        const mask_of<V> is_used = defective && values_bar(k, 0) != V(0);
        const bool is_needed = any(is_used);
        mask_of<V> is_simple(false);
        if (is_needed) is_simple = find_left_vector(a, values(k, 0), vectors.block(0, k, a.rows, 1), room);
        uses_multiple = uses_multiple || (is_used && (!is_simple || values_bar(k, 0) != values_bar(k, 0)));
        for (index j = 0; j < a.rows; ++j) {
            const V found = is_needed ? select(is_used, room.column(j, 0), V(0)) : V(0);
            left.set(k, j, select(defective, found, left(k, j)));
        }
    }
    return uses_multiple;
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

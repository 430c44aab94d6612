// Finds the computed eigenvalues of a general matrix that cannot be told apart, and whether the cotangents need them to
// be distinct.
#pragma once

#include "../../lanes/matrix.hpp"
#include "../../lanes/zero.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// What ties are judged from: Λ, V, Y = V⁻¹, the `image` A V, and the `image_bound` |A| |V|.
template <class V>
struct eig_evidence {
    using R = real_of<V>;

    matrix<V> values, vectors, inverse, image;
    matrix<R> image_bound;

    /// Bounds, to first order, the distance of value j from an eigenvalue of A, or of a matrix that rounds to A. The
    /// bound is |y| (|r| + ε |A| |v|), for the residual r. Like the eigenvalues, it is unchanged by a diagonal
    /// similarity. Rounding splits a Jordan block into values up to 2π bounds apart, so a factor of 4 on each bound
    /// makes them tie.
    [[nodiscard]] REAM_INLINE R uncertainty(index j) const {
        R sum(0);
        for (index i = 0; i < vectors.rows; ++i) {
            const R residual = abs1(image(i, j) - vectors(i, j) * values(j, 0));
            sum = multiply_add(abs1(inverse(j, i)), residual + R(epsilon<V>) * image_bound(i, j), sum);
        }
        return R(4) * sum;
    }

    /// Whether vector j nearly lies in the span of the others.
    [[nodiscard]] REAM_INLINE mask_of<V> is_dependent(index j) const {
        R squares(0);
        for (index i = 0; i < vectors.rows; ++i) squares = squares + abs2(inverse(j, i));
        return !(squares * sqrt(R(epsilon<V>)) < R(1));
    }
};

template <class V>
struct eig_verdict {
    /// There is a tie whose vectors have a cotangent, or whose values have unequal cotangents.
    mask_of<V> tells_tie_apart;
    /// The vector of a tied eigenvalue nearly lies in the span of the other vectors, so V⁻¹ is of no use.
    mask_of<V> is_defective;
};

/// Marks the tied pairs, and the diagonal, in `tied`; `radii` is a workspace.
template <class V>
[[gnu::noinline]] REAM_PORTABLE eig_verdict<V> find_eig_ties(const eig_evidence<V>& e, matrix<V> values_bar,
                                                             matrix<V> vectors_bar, matrix<mask_of<V>> tied,
                                                             matrix<real_of<V>> radii) {
    using R = real_of<V>;
    const index n = e.values.rows;
    R largest_value(0);
    for (index j = 0; j < n; ++j) largest_value = larger(largest_value, largest_part(e.values(j, 0)));
    const R least_radius = R(4 * epsilon<V>) * as_lane<V>(n) * largest_value;
    for (index j = 0; j < n; ++j) radii.set(j, 0, e.uncertainty(j) + least_radius);

    mask_of<V> failed(false), defective(false);
    for (index j = 0; j < n; ++j) {
        const mask_of<V> uses_vector = !all_zero(vectors_bar.block(0, j, n, 1));
        mask_of<V> repeated(false);
        for (index i = 0; i < n; ++i) {
            const mask_of<V> tie = !(abs1(e.values(i, 0) - e.values(j, 0)) > radii(i, 0) + radii(j, 0));
            tied.set(i, j, i == j ? mask_of<V>(true) : tie);
            if (i == j) continue;
            const R difference = abs1(values_bar(i, 0) - values_bar(j, 0));
            failed = failed || (tie && (uses_vector || difference > sqrt(R(epsilon<V>)) * abs1(values_bar(j, 0))));
            repeated = repeated || tie;
        }
        defective = defective || (repeated && e.is_dependent(j));
    }
    return {failed, defective};
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

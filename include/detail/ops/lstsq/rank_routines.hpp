// The inverse and the SVD of a triangle, by ream's own kernels, for revealing a rank without LAPACK.
#pragma once

#include "../../lanes/columns.hpp"
#include "../../lanes/orthogonalize_columns.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The default `Routines` of `reveal_rank`. lapack.hpp has the same two functions on LAPACK.
struct own_rank_routines {
    template <class V>
    REAM_INLINE static void invert_triangle(matrix<V> u) {
        for (index j = 0; j < u.cols; ++j) {
            const real_of<V> inverse = real_of<V>(1) / real(u(j, j));
            // A pack of rows starts its sum at its first row, so the later rows rely on the zeros below the diagonal.
            const auto multiply = [&]<class U>(U sum, index i) __attribute__((always_inline)) {
                for (index l = i; l < j; ++l) sum = multiply_add(load<U>(u.at(i, l)), U(u(l, j)), sum);
                store(u.at(i, j), -sum * real_of<U>(inverse));
            };
            for_each_run<V>(j, is_run<V>(u.row_stride), multiply);
            u.set(j, j, V(inverse));
        }
    }

    /// The SVD u = U S Rᵀ, for a u whose Frobenius norm is at most about `norm`. u becomes U, and `right`, which must
    /// be the identity, becomes R. The values are in no order, and those below `floor` come out as zero. Returns
    /// whether the iteration converged.
    template <class S>
    REAM_PORTABLE static bool decompose(matrix<S> u, matrix<S> values, matrix<S> right, real_of<S> norm,
                                        real_of<S> floor) {
        using R = real_of<S>;
        const R size = longest_column<S> / scale_of(norm), shortest = larger(floor, sqrt(safe_minimum<S>)) * size;
        rescale(u, size);
        // R is built transposed, so that the rotations work on contiguous rows.
        const bool unconverged = orthogonalize_columns(u, right.transposed(), shortest, false);
        transpose_in_place(right);
        for (index j = 0; j < u.cols; ++j) {
            const R length = sqrt(sum_of_squares(column_of(u, j), R(1)));
            values.set(j, 0, S(length > shortest ? length / size : 0));
            if (length > shortest) rescale(column_of(u, j), 1 / length);
        }
        return !unconverged;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

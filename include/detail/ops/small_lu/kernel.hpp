// The determinant and the inverse of a real matrix of order 2 to 4, by pivoted elimination in registers. A matrix that
// fails, or has a row or a pivot of extreme size, is done again by the general LU kernels.
#pragma once

#include "../balanced_lu/kernel.hpp"
#include "../det/kernel.hpp"
#include "../inv/kernel.hpp"
#include "../lu/kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

inline constexpr int largest_small_lu = 4;

/// The LU factors of an N x N matrix, packed in `f`. Step k swapped row k with row `pivots[k]`.
template <int N, class V>
struct small_lu {
    V f[N][N], pivots[N];
    /// True in the lanes where no row needs balancing, and any product of pivots is a normal number.
    mask_of<V> ordinary;

    REAM_INLINE explicit small_lu(matrix<V> a) {
        constexpr auto bound = static_cast<scalar_of<V>>(sizeof(scalar_of<V>) == 4 ? 0x1p28 : 0x1p240);
        V total(0), lightest(bound);
        REAM_UNROLL for (int i = 0; i < N; ++i) {
            V sum = abs(f[i][0] = a(i, 0));
            REAM_UNROLL for (int j = 1; j < N; ++j) sum += abs(f[i][j] = a(i, j));
            total += sum;
            lightest = smaller(lightest, sum);
        }
        eliminate_in_registers(f, pivots);
        // Elimination at most doubles the largest entry at each step, so the total bounds the pivots from above.
        REAM_UNROLL for (int k = 0; k < N; ++k) lightest = smaller(lightest, abs(f[k][k]));
        ordinary = total < V(bound) && lightest > V(1 / bound);
    }
};

/// The general path. Writes the inverse (if `inverts`) or the determinant to the chosen lanes of x. Returns the status.
template <class V>
[[gnu::noinline, gnu::cold]] REAM_PORTABLE V redo_small_lu(mask_of<V> chosen, matrix<V> a, matrix<V> x, bool inverts) {
    constexpr index most = largest_small_lu, size = sizeof(V);
    V factors[most * most], scales[most], results[most * most];
    std::int64_t swaps[most * words_per_pivot<V>];
    const auto held_in = [&](V* data, index cols) {
        return matrix<V>{reinterpret_cast<char*>(data), a.rows, cols, cols * size, size};
    };
    const matrix<V> lu = held_in(factors, a.rows), s = held_in(scales, 1), found = held_in(results, a.rows);
    const pivot_column<V> pivots{reinterpret_cast<char*>(swaps), a.rows, 1, index{sizeof swaps} / most, 0};
    balance_rows(a, lu, s);
    eliminate(lu, pivots, true);
    const V status = discard_failed_factors(lu, pivots, pivot_status(lu), inverts);
    if (inverts) {
        invert_factors(lu, pivots, s, found);
    } else {
        found.set(0, 0, determinant(lu, pivots, s).rounded());
    }
    for (index i = 0; i < x.rows; ++i) {
        for (index j = 0; j < x.cols; ++j) x.set(i, j, select(chosen, found(i, j), x(i, j)));
    }
    return status;
}

template <int N, class V>
REAM_INLINE V det_unrolled(matrix<V> a, matrix<V> det) {
    const small_lu<N, V> lu(a);
    V product(1);
    REAM_UNROLL for (int k = 0; k < N; ++k) product *= select(lu.pivots[k] == as_lane<V>(k), lu.f[k][k], -lu.f[k][k]);
    det.set(0, 0, product);
    return all(lu.ordinary) ? V(0) : redo_small_lu<V>(!lu.ordinary, a, det, false);
}

template <int N, class V>
REAM_INLINE V inv_unrolled(matrix<V> a, matrix<V> inverse) {
    const small_lu<N, V> lu(a);
    V reciprocals[N];
    REAM_UNROLL for (int k = 0; k < N; ++k) reciprocals[k] = V(1) / lu.f[k][k];
    REAM_UNROLL for (int j = 0; j < N; ++j) {
        // Column j of the inverse solves A x = eⱼ. `row` follows the 1 of eⱼ through the row swaps.
        V row = as_lane<V>(j), x[N];
        REAM_UNROLL for (int k = 0; k + 1 < N; ++k) {
            row = select(row == as_lane<V>(k), lu.pivots[k], select(row == lu.pivots[k], as_lane<V>(k), row));
        }
        REAM_UNROLL for (int i = 0; i < N; ++i) {
            x[i] = select(row == as_lane<V>(i), V(1), V(0));
            REAM_UNROLL for (int k = 0; k < i; ++k) x[i] = multiply_add(-lu.f[i][k], x[k], x[i]);
        }
        REAM_UNROLL for (int i = N - 1; i >= 0; --i) {
            REAM_UNROLL for (int k = N - 1; k > i; --k) x[i] = multiply_add(-lu.f[i][k], x[k], x[i]);
            inverse.set(i, j, x[i] = rounded_product(x[i], reciprocals[i]));
        }
    }
    return all(lu.ordinary) ? V(0) : redo_small_lu<V>(!lu.ordinary, a, inverse, true);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

// A = L Lᴴ, a column at a time, and the reverse of that recurrence.
#pragma once

#include "matrix.hpp"

namespace ream::detail::lanes {

/// Subtracts the products of rows i[] of m with the conjugate of row j, over columns [begin, end).
template <int Rows, class V>
REAM_INLINE void subtract_row_products(V (&sum)[Rows], matrix<V> m, const index (&i)[Rows], index j, index begin,
                                       index end) {
    const char* row[Rows];
    REAM_UNROLL for (int r = 0; r < Rows; ++r) row[r] = m.at(i[r], 0);
    const char* shared = m.at(j, 0);
    for (index k = begin * m.col_stride; k != end * m.col_stride; k += m.col_stride) {
        const V factor = -conj(load<V>(shared + k));
        REAM_UNROLL for (int r = 0; r < Rows; ++r) sum[r] = multiply_add(load<V>(row[r] + k), factor, sum[r]);
    }
}

/// Gives failed matrices their status, and NaN for a factor. A bad pivot has left a diagonal that is not positive.
template <class V>
[[gnu::noinline, gnu::cold]] REAM_PORTABLE real_of<V> diagnose_cholesky(matrix<V> a, matrix<V> l) {
    using R = real_of<V>;
    R status(0);
    for (index j = l.rows - 1; j >= 0; --j) status = select(real(l(j, j)) > R(0), status, as_lane<V>(j + 1));
    status = select(hermitian_is_finite(a), status, as_lane<V>(status_not_finite));
    fill_lanes(l, status != R(0), poison<V>());
    return status;
}

template <int N, class V>
REAM_INLINE void cholesky_unrolled(matrix<V> a, matrix<V> l, V& probe) {
    V f[N][N];
    REAM_UNROLL for (int j = 0; j < N; ++j) {
        REAM_UNROLL for (int i = j; i < N; ++i) {
            f[i][j] = a(i, j);
            REAM_UNROLL for (int k = 0; k < j; ++k) f[i][j] = multiply_add(-f[i][k], f[j][k], f[i][j]);
        }
        const V root = sqrt(f[j][j]), inverse = V(1) / root;
        probe = multiply_add(root, inverse, probe);
        l.set(j, j, root);
        REAM_UNROLL for (int i = j + 1; i < N; ++i) {
            l.set(i, j, f[i][j] = f[i][j] * inverse);
            l.set(j, i, V(0));
        }
    }
}

/// Reads the lower triangle of a. The status is the order of the first leading minor that is not positive definite.
template <class V>
REAM_INLINE real_of<V> cholesky(matrix<V> a, matrix<V> l) {
    using R = real_of<V>;
    const index n = a.rows;
    // Each column adds root / root. NaN or infinity anywhere reaches a pivot, so this is NaN just if a matrix fails.
    R probe(0);
    const auto unrolled = [&](auto size) __attribute__((always_inline)) { cholesky_unrolled<size>(a, l, probe); };
    if (!with_small_size<V>(n, unrolled)) {
        constexpr int group = 4;
        for (index j = 0; j < n; ++j) {
            R inverse(0), root(0);
            for (index first = j; first < n; first += group) {
                index i[group];
                V sum[group];
                REAM_UNROLL for (int r = 0; r < group; ++r) {
                    i[r] = first + r < n ? first + r : n - 1;
                    sum[r] = a(i[r], j);
                }
                subtract_row_products(sum, l, i, j, 0, j);
                if (first == j) {
                    root = sqrt(real(sum[0]));
                    inverse = R(1) / root;
                }
                REAM_UNROLL for (int r = 0; r < group; ++r) l.set(i[r], j, sum[r] * inverse);
            }
            probe = multiply_add(root, inverse, probe);
            l.set(j, j, V(root));
            for (index k = j + 1; k < n; ++k) l.set(j, k, V(0));
        }
    }
    return any(probe != probe) ? diagnose_cholesky(a, l) : R(0);
}

template <int N, class V>
REAM_INLINE void cholesky_adjoint_unrolled(matrix<V> l, matrix<V> l_bar, matrix<V> g) {
    V s[N][N];
    REAM_UNROLL for (int j = N - 1; j >= 0; --j) {
        const V inverse = V(1) / l(j, j);
        REAM_UNROLL for (int i = N - 1; i >= j; --i) {
            V sum = l_bar(i, j) * V(0.5);
            REAM_UNROLL for (int k = N - 1; k > j; --k) sum = multiply_add(-s[i][k], l(k, j), sum);
            s[i][j] = s[j][i] = sum * inverse;
        }
    }
    REAM_UNROLL for (int i = 0; i < N; ++i) { REAM_UNROLL for (int j = 0; j < N; ++j) g.set(i, j, s[i][j]); }
}

/// The Hermitian G with tril(2 G L) = tril(L̄), from the last column back, in n³/3 multiplications.
template <class V>
REAM_INLINE void cholesky_adjoint(matrix<V> l, matrix<V> l_bar, matrix<V> g) {
    using R = real_of<V>;
    const index n = l.rows;
    const auto unrolled = [&](auto size) __attribute__((always_inline)) {
        cholesky_adjoint_unrolled<size>(l, l_bar, g);
    };
    if (with_small_size<V>(n, unrolled)) return;
    constexpr int group = 4;
    for (index j = n - 1; j >= 0; --j) {
        const R inverse = R(1) / real(l(j, j));
        // Row j of g is free until column j is known, and holds column j of L meanwhile, where it is contiguous.
        for (index k = j + 1; k < n; ++k) g.set(j, k, conj(l(k, j)));
        for (index first = j + 1; first < n; first += group) {
            index i[group];
            V sum[group];
            REAM_UNROLL for (int r = 0; r < group; ++r) {
                i[r] = first + r < n ? first + r : n - 1;
                sum[r] = l_bar(i[r], j) * R(0.5);
            }
            subtract_row_products(sum, g, i, j, j + 1, n);
            REAM_UNROLL for (int r = 0; r < group; ++r) g.set(i[r], j, sum[r] * inverse);
        }
        R diagonal = real(l_bar(j, j)) * R(0.5);
        for (index k = j + 1; k < n; ++k) {
            const V entry = g(k, j);
            diagonal = diagonal - real(entry * g(j, k));
            g.set(j, k, conj(entry));
        }
        g.set(j, j, V(diagonal * inverse));
    }
}

}  // namespace ream::detail::lanes

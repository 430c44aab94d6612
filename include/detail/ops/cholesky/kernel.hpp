// The kernels of the Cholesky factorisation A = L Lᴴ and of its adjoint. Both take two columns at a time, apart from
// their unrolled forms for small real matrices.
#pragma once

#include "../../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// sum[c][r] -= Σₖ m(i[r], k) conj(m(j[c], k)), over the columns k in [begin, end).
template <int Rows, class V>
REAM_INLINE void subtract_row_products(V (&sum)[2][Rows], matrix<V> m, const index (&i)[Rows], const index (&j)[2],
                                       index begin, index end) {
    const char* row[Rows];
    REAM_UNROLL for (int r = 0; r < Rows; ++r) row[r] = m.at(i[r], 0);
    const char *first = m.at(j[0], 0), *second = m.at(j[1], 0);
    for (index k = begin * m.col_stride; k != end * m.col_stride; k += m.col_stride) {
        const V u = conj(held(load<V>(first + k))), v = conj(held(load<V>(second + k)));
        REAM_UNROLL for (int r = 0; r < Rows; ++r) {
            const V x = -held(load<V>(row[r] + k));
            sum[0][r] = multiply_add(x, u, sum[0][r]);
            sum[1][r] = multiply_add(x, v, sum[1][r]);
        }
    }
}

/// How many rows are updated together, sharing their loads. A group that runs past the last row repeats that row.
template <class V>
inline constexpr int row_group = is_complex_lane<V> || is_traced<V> ? 2 : 4;

/// Returns the status of each matrix, and fills the factors of the failed ones with NaN. A bad pivot shows as an entry
/// on the diagonal of l that is not positive.
template <class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> diagnose_cholesky(matrix<V> a, matrix<V> l) {
    using R = real_of<V>;
    R status(0);
    for (index j = l.rows - 1; j >= 0; --j) status = select(real(l(j, j)) > R(0), status, as_lane<V>(j + 1));
    status = select(hermitian_is_finite(a), status, as_lane<V>(status_not_finite));
    fill_lanes(l, status != R(0), poison<V>());
    return status;
}

/// `cholesky` for real N x N matrices, held in registers.
template <int N, class V, class Pause>
REAM_INLINE V cholesky_unrolled(matrix<V> a, matrix<V> l, Pause pause) {
    V f[N][N], probe(0);
    REAM_UNROLL for (int j = 0; j < N; ++j) {
        REAM_UNROLL for (int i = j; i < N; ++i) {
            f[i][j] = a(i, j);
            REAM_UNROLL for (int k = 0; k < j; ++k) f[i][j] = multiply_add(-f[i][k], f[j][k], f[i][j]);
        }
        pause();
        const V root = sqrt(f[j][j]), inverse = V(1) / root;
        probe = multiply_add(root, inverse, probe);
        l.set(j, j, root);
        REAM_UNROLL for (int i = j + 1; i < N; ++i) {
            l.set(i, j, f[i][j] = f[i][j] * inverse);
            l.set(j, i, V(0));
        }
    }
    return any(probe != probe) ? diagnose_cholesky(a, l) : V(0);
}

/// Reads the lower triangle of a. A positive status is the order of the first leading minor that is not positive
/// definite.
template <class V>
REAM_LOOP_NEST real_of<V> cholesky(matrix<V> a, matrix<V> l) {
    using R = real_of<V>;
    const index n = a.rows;
    // Each column adds root × (1 / root), which is NaN for a bad pivot. A NaN or infinity anywhere in the matrix
    // reaches a pivot, so the sum is NaN exactly when the matrix fails.
    R probe(0);
    constexpr int group = row_group<V>;
    for (index j = 0; j < n; j += 2) {
        const index pair[2] = {j, j + 1 < n ? j + 1 : j};
        R root[2] = {R(1), R(1)}, inverse[2] = {R(1), R(1)};
        V link(0);  // -conj(l(j + 1, j))
        for (index first = j; first < n; first += group) {
            index i[group];
            V sum[2][group];
            REAM_UNROLL for (int r = 0; r < group; ++r) {
                i[r] = first + r < n ? first + r : n - 1;
                sum[0][r] = a(i[r], j);
                sum[1][r] = a(i[r], i[r] == j ? j : pair[1]);
            }
            subtract_row_products(sum, l, i, pair, 0, j);
            if (first == j) {
                root[0] = sqrt(real(sum[0][0]));
                inverse[0] = R(1) / root[0];
                if (pair[1] == j) break;
                link = -conj(sum[0][1] * inverse[0]);
                root[1] = sqrt(real(sum[1][1]) - abs2(link));
                inverse[1] = R(1) / root[1];
            }
            REAM_UNROLL for (int r = 0; r < group; ++r) {
                const V left = sum[0][r] * inverse[0];
                l.set(i[r], j, left);
                l.set(i[r], j + 1, multiply_add(left, link, sum[1][r]) * inverse[1]);
            }
        }
        REAM_UNROLL for (int c = 1; c >= 0; --c) {
            probe = multiply_add(root[c], inverse[c], probe);
            l.set(pair[c], pair[c], V(root[c]));
            for (index k = pair[c] + 1; k < n; ++k) l.set(pair[c], k, V(0));
        }
    }
    return any(probe != probe) ? diagnose_cholesky(a, l) : R(0);
}

/// `cholesky_adjoint` for real N x N matrices, held in registers.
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

/// Finds G = Ā, the Hermitian solution of tril(2 G L) = tril(L̄), from the last column back, in n³/3 multiplications.
template <class V>
REAM_LOOP_NEST void cholesky_adjoint(matrix<V> l, matrix<V> l_bar, matrix<V> g) {
    using R = real_of<V>;
    const index n = l.rows;
    constexpr int group = row_group<V>;
    const R half(0.5F);
    // Columns j and j - 1 go together, so a matrix of odd order starts with its last entry alone.
    if (n % 2 == 1) g.set(n - 1, n - 1, V(half * real(l_bar(n - 1, n - 1)) / real(l(n - 1, n - 1))));
    for (index j = n / 2 * 2 - 1; j > 0; j -= 2) {
        const index pair[2] = {j, j - 1};
        const R inverse[2] = {R(1) / real(l(j, j)), R(1) / real(l(j - 1, j - 1))};
        const V link = -l(j, j - 1);
        // Rows j and j - 1 of g are not needed yet. They hold the same two columns of L for now, conjugated, so that
        // the products below read contiguous memory.
        for (index k = j + 1; k < n; ++k) {
            g.set(j, k, conj(l(k, j)));
            g.set(j - 1, k, conj(l(k, j - 1)));
        }
        for (index first = j + 1; first < n; first += group) {
            index i[group];
            V sum[2][group];
            REAM_UNROLL for (int r = 0; r < group; ++r) {
                i[r] = first + r < n ? first + r : n - 1;
                sum[0][r] = l_bar(i[r], j) * half;
                sum[1][r] = l_bar(i[r], j - 1) * half;
            }
            subtract_row_products(sum, g, i, pair, j + 1, n);
            REAM_UNROLL for (int r = 0; r < group; ++r) {
                const V right = sum[0][r] * inverse[0];
                g.set(i[r], j, right);
                g.set(i[r], j - 1, multiply_add(right, link, sum[1][r]) * inverse[1]);
            }
        }
        // Finish the 2 x 2 block on the diagonal, and mirror the two finished columns into their rows.
        R last = half * real(l_bar(j, j)), before = half * real(l_bar(j - 1, j - 1));
        V below = l_bar(j, j - 1) * half;
        for (index k = j + 1; k < n; ++k) {
            const V right = conj(g(k, j)), left = conj(g(k, j - 1)), l_left = conj(g(j - 1, k));
            last = last - real(right * conj(g(j, k)));
            below = below - right * l_left;
            before = before - real(left * l_left);
            g.set(j, k, right);
            g.set(j - 1, k, left);
        }
        last = last * inverse[0];
        below = (below + link * last) * inverse[1];
        g.set(j, j, V(last));
        g.set(j, j - 1, below);
        g.set(j - 1, j, conj(below));
        g.set(j - 1, j - 1, V((before + real(conj(below) * link)) * inverse[1]));
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

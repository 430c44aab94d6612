// A X = B for a real A of a few rows, in one kernel: the steps of `balanced_lu`, with the factors never stored.
#pragma once

#include "../balanced_lu/kernel.hpp"
#include "../lu/kernel.hpp"
#include "../solve_triangular/kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

inline constexpr int largest_small_system = 8;

/// Copies a to m with any row of extreme size rescaled, and copies b to y with the same scaling of its rows.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void balance_equations(matrix<V> a, matrix<V> b, matrix<V> m, matrix<V> y) {
    V scales[largest_small_system];
    balance_rows(a, m, matrix<V>{reinterpret_cast<char*>(scales), a.rows, 1, sizeof(V), 0});
    for (index i = 0; i < y.rows; ++i) {
        for (index j = 0; j < y.cols; ++j) y.set(i, j, b(i, j) * scales[i]);
    }
}

template <class V>
REAM_INLINE V solve_small(matrix<V> a, matrix<V> b, matrix<V> x) {
    constexpr index most = largest_small_system, size = sizeof(V);
    V factors[most * most];
    std::int64_t swaps[most * words_per_pivot<V>];
    const matrix<V> lu{reinterpret_cast<char*>(factors), a.rows, a.rows, a.rows * size, size};
    const pivot_column<V> pivots{reinterpret_cast<char*>(swaps), a.rows, 1, sizeof swaps / most, 0};
    balance_equations(a, b, lu, x);
    lu_in_place(lu, pivots, true);
    const V status = pivot_status(lu);
    for (index k = 0; k < a.rows; ++k) exchange_with_row(x, k, pivot_at<V>(pivots, k));
    for (const part triangle : {part::lower, part::upper}) substitute(lu, x, x, triangle, triangle == part::lower);
    if (any(status != V(0))) fill_lanes(x, status != V(0), poison<V>());
    return status;
}

/// Solves an N x N system with one right-hand side, in registers. Returns the status.
template <int N, class V, class Pause>
REAM_INLINE V solve_unrolled(matrix<V> a, matrix<V> b, matrix<V> x, Pause pause) {
    V lightest(infinity<V>), total(0);
    REAM_UNROLL for (int i = 0; i < N; ++i) {
        V sum = abs(a(i, 0));
        REAM_UNROLL for (int j = 1; j < N; ++j) sum = sum + abs(a(i, j));
        lightest = smaller(lightest, sum);
        total = total + sum;
    }
    V balanced[N * N];
    if (!all(lightest > V(4 * N / tame_size<V>) && total < V(tame_size<V>))) {
        const matrix<V> m{reinterpret_cast<char*>(balanced), N, N, N * sizeof(V), sizeof(V)};
        balance_equations(a, b, m, x);
        a = m;
        b = x;
    }
    V f[N][N + 1], pivots[N], probe(0);
    REAM_UNROLL for (int i = 0; i < N; ++i) {
        REAM_UNROLL for (int j = 0; j <= N; ++j) f[i][j] = j < N ? a(i, j) : b(i, 0);
    }
    eliminate_in_registers(f, pivots, pause);
    V status(0);
    REAM_UNROLL for (int i = N - 1; i >= 0; --i) {
        REAM_UNROLL for (int k = N - 1; k > i; --k) f[i][N] = multiply_add(-f[i][k], f[k][N], f[i][N]);
        x.set(i, 0, f[i][N] = f[i][N] / f[i][i]);
        status = select(f[i][i] == V(0), V(i + 1), status);
        probe = multiply_add(f[i][i], V(0), probe);
    }
    status = select(probe != probe, V(static_cast<int>(status_not_finite)), status);
    if (any(status != V(0))) fill_lanes(x, status != V(0), poison<V>());
    return status;
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

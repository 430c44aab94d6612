// The SVD of a pack of real matrices, by reduction to bidiagonal form and implicit QR steps (Golub and Kahan 1965). Its
// errors are relative to the norm of the matrix. So a matrix whose columns differ widely in length is left to Jacobi's
// method, which keeps small singular values accurate.
#pragma once

#include "../../lanes/householder.hpp"
#include "../../lanes/orthogonalize_columns.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The range of orders for this method. Below it, Jacobi's method is as fast. The upper limit bounds the vectors that
/// are kept on the stack.
inline constexpr index smallest_bidiagonal = 7, largest_bidiagonal = 160;

/// Whether the lengths of the columns lie within a factor of 16.
template <class V>
[[gnu::noinline]] REAM_PORTABLE mask_of<V> has_even_columns(matrix<V> a) {
    V shortest(infinity<V>), longest(0);
    for (index j = 0; j < a.cols; ++j) {
        const V squares = sum_of_squares(column_of(a, j), V(1));
        shortest = smaller(shortest, squares);
        longest = larger(longest, squares);
    }
    return longest < shortest * V(256);
}

/// The rotation that takes (f, g) to (r, 0) in the chosen lanes, and elsewhere the identity.
template <class V>
struct plane_rotation {
    V c, s, r;

    REAM_INLINE plane_rotation(V f, V g, mask_of<V> chosen) {
        const V square = multiply_add(f, f, g * g), root = sqrt(square);
        chosen = chosen && square > V(safe_minimum<V>);
        c = select(chosen, f / root, V(1));
        s = select(chosen, g / root, V(0));
        r = select(chosen, root, f);
    }
};

/// The matrix B in A = U B Vᵀ, with diagonal d and superdiagonal e. If no vectors are wanted, u and v have no rows.
template <class V>
struct bidiagonal {
    matrix<V> d, e, u, v;
    V negligible;

    /// One implicit QR step on the rows up to `last`, in the active lanes. B splits wherever an entry of e is
    /// negligible, and each lane has its own splits. So the chase of the bulge always starts at the first row, and
    /// starts afresh below each split.
    REAM_INLINE void chase(index last, V shift_squared, mask_of<V> active) const {
        V here = d(0, 0), f(0), g(0), kept(1), dropped(0);
        mask_of<V> fresh(true);
        for (index i = 0; i < last; ++i) {
            const V given = e(i, 0), next = d(i + 1, 0);
            const mask_of<V> joined = active && abs(given) > negligible;
            const V whole = select(joined, given, V(0)), coupling = kept * whole;
            const plane_rotation<V> right(select(fresh, multiply_add(here, here, -shift_squared), f),
                                          select(fresh, here, g) * whole, joined);
            if (i > 0) e.set(i - 1, 0, select(fresh, dropped, right.r));
            const V above = right.c * coupling - right.s * here, below = right.c * next;
            const plane_rotation<V> left(right.c * here + right.s * coupling, right.s * next, joined);
            d.set(i, 0, left.r);
            f = left.c * above + left.s * below;
            here = left.c * below - left.s * above;
            g = left.s;
            kept = left.c;
            dropped = select(active, V(0), given);
            fresh = !joined;
            rotate_column_pair(v, i, i + 1, right.c, -right.s);
            rotate_column_pair(u, i, i + 1, left.c, -left.s);
        }
        d.set(last, 0, here);
        e.set(last - 1, 0, select(fresh, dropped, f));
    }

    /// Makes B diagonal in the chosen lanes, and returns the lanes that converged. A zero on the diagonal can stall the
    /// iteration.
    REAM_INLINE mask_of<V> diagonalise(mask_of<V> chosen) const {
        // A singular value usually takes two or three steps.
        constexpr int most_steps = 16;
        for (index last = d.rows - 1; last > 0; --last) {
            for (int step = 0;; ++step) {
                const mask_of<V> active = chosen && abs(e(last - 1, 0)) > negligible;
                if (step == most_steps) chosen = chosen && !active;
                if (step == most_steps || !any(active)) break;
                // The shift is the square of the smaller singular value of the last 2 x 2 block.
                const V a = abs2(d(last - 1, 0)), b = abs2(e(last - 1, 0)), c = abs2(d(last, 0));
                chase(last, V(2) * a * c / (a + b + c + sqrt(abs2(a + b - c) + V(4) * b * c)), active);
            }
        }
        return chosen;
    }
};

/// Writes the singular values of w to s, unsorted. If v has rows, v must be the identity and becomes V, and w becomes U
/// diag(s). The norm of w must be near `longest_column`. Returns the lanes that were finished; the others hold nothing
/// of use.
template <class V>
REAM_LOOP_NEST mask_of<V> bidiagonal_svd(matrix<V> w, matrix<V> s, matrix<V> v) {
    const index m = w.rows, n = w.cols;
    mask_of<V> even = has_even_columns(w);
    if (m == n) even = even && has_even_columns(w.transposed());
    if (!any(even)) return even;

    V room[3][largest_bidiagonal];
    const auto column = [&](int k, index rows) {
        return matrix<V>{reinterpret_cast<char*>(room[k]), rows, 1, sizeof(V), 0};
    };
    const matrix<V> e = column(0, n - 1), left_taus = column(1, n), right_taus = column(2, n - 1);
    const matrix<V> rows = w.transposed().block(1, 0, n - 1, m);
    V norm(0);
    for (index j = 0; j < n; ++j) {
        left_taus.set(j, 0, make_reflector(column_of(w, j, j)));
        reflect(column_of(w, j, j), left_taus(j, 0), w.block(j, j + 1, m - j, n - j - 1));
        s.set(j, 0, w(j, j));
        norm = larger(norm, abs(w(j, j)));
        if (j + 1 == n) break;
        right_taus.set(j, 0, make_reflector(column_of(rows, j, j)));
        reflect(column_of(rows, j, j), right_taus(j, 0), rows.block(j, j + 1, n - j - 1, m - j - 1));
        e.set(j, 0, rows(j, j));
        norm = larger(norm, abs(rows(j, j)));
    }
    const matrix<V> u = w.block(0, 0, v.rows > 0 ? m : 0, n);
    if (v.rows > 0) {
        multiply_reflectors(rows, right_taus, v.block(1, 1, n - 1, n - 1));
        multiply_reflectors(w, left_taus, w);
    }
    const mask_of<V> finished = bidiagonal<V>{s, e, u, v, norm * V(epsilon<V> / 2)}.diagonalise(even);
    for (index j = 0; j < n; ++j) {
        rescale(column_of(u, j), s(j, 0));
        s.set(j, 0, abs(s(j, 0)));
    }
    return finished;
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

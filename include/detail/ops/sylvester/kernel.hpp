// Sylvester equations for one pair of Schur forms, by substitution block by block (Bartels and Stewart 1972).
#pragma once

#include <cstdint>

#include "../../lanes/columns.hpp"
#include "../../lanes/pivoting.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The size, 1 or 2, of the diagonal block of a Schur form that ends just before row `end`.
template <class V>
REAM_INLINE index height_of_block(matrix<V> t, index end) {
    return end > 1 && t(end - 1, end - 2) != V(0) ? 2 : 1;
}

/// A linear system of at most four equations. Each row holds the coefficients, and then the right side.
template <int N, class V>
struct small_system {
    V rows[N][N + 1];

    /// Elimination with complete pivoting. Returns the status.
    REAM_INLINE int solve(V (&x)[N]) {
        // No entry is moved. These lists hold the rows and the columns of the pivots so far, followed by the others.
        int row_at[N], column_at[N];
        for (int k = 0; k < N; ++k) row_at[k] = column_at[k] = k;
        bool finite = true;
        const auto size_at = [&](index i, index j) __attribute__((always_inline)) {
            const V entry = rows[row_at[i]][column_at[j]];
            finite = finite && is_finite(entry);
            return largest_part(entry);
        };
        REAM_UNROLL for (int step = 0; step < N; ++step) {
            const auto pivot = largest_in_square<real_of<V>>(step, N, size_at);
            if (!finite) return status_overflow;
            if (pivot.size == 0) return status_undefined;
            const V* top = rows[bring_forward(row_at, static_cast<int>(pivot.row), step)];
            const int c = bring_forward(column_at, static_cast<int>(pivot.column), step);
            for (int later = step + 1; later < N; ++later) {
                V* row = rows[row_at[later]];
                const V ratio = row[c] / top[c];
                for (int j = 0; j <= N; ++j) row[j] = row[j] - ratio * top[j];
            }
        }
        for (int step = N - 1; step >= 0; --step) {
            const V* row = rows[row_at[step]];
            V sum = row[N];
            for (int later = step + 1; later < N; ++later) sum = sum - row[column_at[later]] * x[column_at[later]];
            x[column_at[step]] = sum / row[column_at[step]];
        }
        return 0;
    }

private:
    /// Moves an entry of a list to an earlier place, keeps the order of the others, and returns the entry.
    REAM_INLINE static int bring_forward(int (&order)[N], int from, int to) {
        const int entry = order[from];
        REAM_UNROLL for (int k = N - 1; k > 0; --k) order[k] = k > to && k <= from ? order[k - 1] : order[k];
        return order[to] = entry;
    }
};

/// A X + X B = C, or X - A X B = C.
enum class sylvester_kind : std::uint8_t { continuous, discrete };

/// An equation whose A and B are the Schur forms s and t, and whose solution is y. `carried` is a workspace of two
/// columns.
template <class V>
struct triangular_sylvester {
    sylvester_kind kind;
    matrix<V> s, t, c, y, carried;

    /// Solves unless the given `status` is already a failure, and returns the final status.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE int solve(int status) const {
        for (index j = 0, width = 0; j < t.rows && status == 0; j += width) {
            width = j + 1 < t.rows && t(j + 1, j) != V(0) ? 2 : 1;
            for (index i = 0; i < s.rows; ++i) {
                for (index l = 0; l < width; ++l) carried.set(i, l, dot(y, i, t, j + l, 0, j));
            }
            for (index end = s.rows, height = 0; end > 0 && status == 0; end -= height) {
                height = height_of_block(s, end);
                const index i = end - height;
                if (height == 1) {
                    status = width == 1 ? solve_block<1, 1>(i, j) : solve_block<1, 2>(i, j);
                } else {
                    status = width == 1 ? solve_block<2, 1>(i, j) : solve_block<2, 2>(i, j);
                }
            }
        }
        if (status == 0 && !all_finite(y) && all_finite(c)) status = status_overflow;
        if (status != 0) fill(y, poison<V>());
        return status;
    }

private:
    /// Σ a[i, k] b[k, j] over a range of k.
    REAM_INLINE static V dot(matrix<V> a, index i, matrix<V> b, index j, index begin, index end) {
        V sum(0);
        for (index k = begin; k < end; ++k) sum = multiply_add(a(i, k), b(k, j), sum);
        return sum;
    }

    /// Solves for the block of Y that starts at (i, j). `carried` holds the known part of Y T, in the block's columns.
    template <int Height, int Width>
    [[nodiscard]] REAM_INLINE int solve_block(index i, index j) const {
        constexpr int unknowns = Height * Width;
        const matrix<V> left = s.block(i, i, Height, Height), right = t.block(j, j, Width, Width);
        const bool continuous = kind == sylvester_kind::continuous;
        small_system<unknowns, V> system;
        for (int p = 0; p < unknowns; ++p) {
            const index r = p / Width, l = p % Width;
            for (int q = 0; q < unknowns; ++q) {
                const V a = left(r, q / Width), b = right(q % Width, l);
                system.rows[p][q] =
                    continuous ? (l == q % Width ? a : V(0)) + (r == q / Width ? b : V(0)) : V(p == q ? 1 : 0) - a * b;
            }
            system.rows[p][unknowns] =
                continuous ? c(i + r, j + l) - carried(i + r, l) - dot(s, i + r, y, j + l, i + Height, s.rows)
                           : c(i + r, j + l) + dot(s, i + r, carried, l, i, s.rows);
        }
        V x[unknowns] = {};
        if (const int status = system.solve(x); status != 0) return status;
        for (int p = 0; p < unknowns; ++p) y.set(i + p / Width, j + p % Width, x[p]);
        for (int p = 0; p < unknowns && !continuous; ++p) {
            const index r = i + p / Width, l = p % Width;
            carried.set(r, l, carried(r, l) + dot(y, r, t, j + l, j, j + Width));
        }
        return 0;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

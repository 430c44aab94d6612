// Sylvester equations for one pair of Schur forms, by substitution block by block (Bartels and Stewart 1972).
#pragma once

#include <cstdint>

#include "../../lanes/columns.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The rows, 1 or 2, of the diagonal block of a Schur form that ends before row `end`.
template <class V>
REAM_INLINE index height_of_block(matrix<V> t, index end) {
    return end > 1 && t(end - 1, end - 2) != V(0) ? 2 : 1;
}

/// At most four equations, each followed by its right side.
template <class V>
struct small_system {
    V rows[4][5];
    int size;

    /// Elimination with complete pivoting. Returns the status.
    REAM_INLINE int solve(V (&x)[4]) {
        int pivot_row[4] = {}, pivot_column[4] = {};
        unsigned used_rows = 0, used_columns = 0;
        for (int step = 0; step < size; ++step) {
            real_of<V> peak = -1;
            for (int i = 0; i < size; ++i) {
                for (int j = 0; j < size; ++j) {
                    if (((used_rows >> i | used_columns >> j) & 1) != 0) continue;
                    if (!is_finite(rows[i][j])) return status_overflow;
                    if (largest_part(rows[i][j]) <= peak) continue;
                    peak = largest_part(rows[i][j]);
                    pivot_row[step] = i;
                    pivot_column[step] = j;
                }
            }
            if (peak == 0) return status_undefined;
            const int r = pivot_row[step], c = pivot_column[step];
            used_rows |= 1U << r;
            used_columns |= 1U << c;
            for (int i = 0; i < size; ++i) {
                if ((used_rows >> i & 1) != 0) continue;
                const V ratio = rows[i][c] / rows[r][c];
                for (int j = 0; j <= size; ++j) rows[i][j] = rows[i][j] - ratio * rows[r][j];
            }
        }
        for (int step = size - 1; step >= 0; --step) {
            const V* row = rows[pivot_row[step]];
            V sum = row[size];
            for (int later = step + 1; later < size; ++later)
                sum = sum - row[pivot_column[later]] * x[pivot_column[later]];
            x[pivot_column[step]] = sum / row[pivot_column[step]];
        }
        return 0;
    }
};

/// A X + X B = C, or X - A X B = C.
enum class sylvester_kind : std::uint8_t { continuous, discrete };

/// An equation whose A and B are the Schur forms s and t. `carried` is a workspace of two columns.
template <class V>
struct triangular_sylvester {
    sylvester_kind kind;
    matrix<V> s, t, c, y, carried;

    /// Takes the status so far, and returns the final one.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE int solve(int status) const {
        for (index j = 0, width = 0; j < t.rows && status == 0; j += width) {
            width = j + 1 < t.rows && t(j + 1, j) != V(0) ? 2 : 1;
            for (index i = 0; i < s.rows; ++i) {
                for (index l = 0; l < width; ++l) carried.set(i, l, dot(y, i, t, j + l, 0, j));
            }
            for (index end = s.rows, height = 0; end > 0 && status == 0; end -= height) {
                height = height_of_block(s, end);
                status = solve_block(end - height, height, j, width);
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

    /// `carried` holds the part of Y T that is known, in the columns of the block.
    [[nodiscard]] REAM_INLINE int solve_block(index i, index height, index j, index width) const {
        const matrix<V> left = s.block(i, i, height, height), right = t.block(j, j, width, width);
        const bool continuous = kind == sylvester_kind::continuous;
        small_system<V> system{{}, static_cast<int>(height * width)};
        for (int p = 0; p < system.size; ++p) {
            const index r = p / width, l = p % width;
            for (int q = 0; q < system.size; ++q) {
                const V a = left(r, q / width), b = right(q % width, l);
                system.rows[p][q] =
                    continuous ? (l == q % width ? a : V(0)) + (r == q / width ? b : V(0)) : V(p == q ? 1 : 0) - a * b;
            }
            system.rows[p][system.size] =
                continuous ? c(i + r, j + l) - carried(i + r, l) - dot(s, i + r, y, j + l, i + height, s.rows)
                           : c(i + r, j + l) + dot(s, i + r, carried, l, i, s.rows);
        }
        V x[4] = {};
        if (const int status = system.solve(x); status != 0) return status;
        for (int p = 0; p < system.size; ++p) y.set(i + p / width, j + p % width, x[p]);
        for (int p = 0; p < system.size && !continuous; ++p) {
            const index r = i + p / width, l = p % width;
            carried.set(r, l, carried(r, l) + dot(y, r, t, j + l, j, j + width));
        }
        return 0;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

// Finds the diagonal scaling in which each row of a matrix is as large as its column (Osborne 1960). The scaled matrix
// does not depend on the units in which the matrix was given.
#pragma once

#include "balance.hpp"
#include "team.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Replaces the magnitudes M, whose diagonal is zero, by D⁻¹ M D, until the sums of each row and its column, with
/// `floor` added to both, are within a factor of `tolerance`. The column `units` is multiplied by D, unless it has no
/// rows. The factors are not rounded to powers of two, which would stall on a long chain of coupled rows.
template <class V, class Team = alone>
[[gnu::noinline]] REAM_PORTABLE void even_out(matrix<V> m, matrix<real_of<V>> units, real_of<V> floor,
                                              real_of<V> tolerance, mask_of<V> active, Team team = {}) {
    using R = real_of<V>;
    const index n = m.rows;
    const auto within_range = [](R x) { return smaller(larger(x, R(1 / widest_unit<V>)), R(widest_unit<V>)); };
    for (index sweep = 0; any(active) && sweep < 32 + 8 * n; ++sweep) {
        mask_of<V> moved(false);
        for (index i = 0; i < n; ++i) {
            R row(0), column(0);
            team.each(
                1, [&](index /*once*/) __attribute__((always_inline)) { row = column = floor; });
            team.each(
                n, [&](index j) __attribute__((always_inline)) {
                    row = row + real(m(i, j));
                    column = column + real(m(j, i));
                });
            row = team.total(row);
            column = team.total(column);
            const R least = smaller(row, column), most = larger(row, column);
            const mask_of<V> uneven = active && least > R(0) && most > least * tolerance && is_finite(most);
            if (!any(uneven)) continue;
            R root = sqrt(select(uneven, row, R(1))) / sqrt(select(uneven, column, R(1))), factor = root;
            // Later sweeps over-relax, so that a chain of coupled rows takes O(n) sweeps and not O(n²).
            for (index k = 4; k <= sweep && k <= n; k *= 2) {
                root = sqrt(root);
                factor = factor * root;
            }
            factor = within_range(factor);
            if (units.rows > 0) {
                const R unit = within_range(units(i, 0) * factor);
                factor = unit / units(i, 0);
                team.each(
                    1, [&](index /*once*/) __attribute__((always_inline)) { units.set(i, 0, unit); });
            }
            const R reciprocal = R(1) / factor;
            team.each(
                n, [&](index j) __attribute__((always_inline)) {
                    m.set(i, j, m(i, j) * reciprocal);
                    m.set(j, i, m(j, i) * factor);
                });
            moved = moved || factor != R(1);
        }
        active = moved;
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

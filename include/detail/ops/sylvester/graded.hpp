// Rescues a stiff Sylvester equation. Such an equation is singular to within the rounding of its largest coefficients,
// yet far from singular if each coefficient is rounded relative to itself.
// The test solves for a few random right sides. A stiff equation solves them with terms that are not vastly larger than
// the right side. A singular equation does so only for a right side that is nearly orthogonal to the null vector, which
// happens one time in a hundred.
#pragma once

#include <cstdint>

#include "../../base/generic_number.hpp"
#include "refinement.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Solves an equation that was found singular, if it is only stiff. Returns the status.
/// `probe` is a workspace of the solution's size.
template <class V>
[[nodiscard, gnu::noinline]] REAM_PORTABLE int solve_if_graded(const sylvester_refinement<V>& system, matrix<V> probe) {
    using R = real_of<V>;
    constexpr int probes = 5;
    const R most_growth = 1 / (1024 * epsilon<V> * sqrt(as_lane<V>(probe.rows * probe.cols)));
    const sylvester_refinement<V> probing = system.with_right_side(probe);
    std::uint64_t drawn = 0;
    // Each right side is scaled to the sizes of the terms in the previous round. Round 0 only finds those sizes.
    for (int round = 0; round <= probes; ++round) {
        for (index i = 0; i < probe.rows; ++i) {
            for (index j = 0; j < probe.cols; ++j) {
                const R size = round == 0 ? 1 / system.sizes().to_balanced(i, j) : probing.size_of_terms(i, j) / 4;
                probe.set(i, j, V(size * static_cast<R>(generic_fraction(drawn++))));
            }
        }
        if (!probing.solves_from_zero()) return status_undefined;
        for (index i = 0; i < probe.rows && round > 0; ++i) {
            for (index j = 0; j < probe.cols; ++j) {
                if (probing.size_of_terms(i, j) / most_growth > abs1(probe(i, j))) return status_undefined;
            }
        }
    }
    if (all_finite(system.right_side())) return system.solves_from_zero() ? 0 : status_not_converged;
    fill(system.solution(), poison<V>());
    return 0;
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

// The kernel for the divided differences of a function that is known only by its values and slopes. The difference
// quotient cancels at a small gap between eigenvalues. There the mean of f′ over the gap is used instead, by Lobatto's
// four-point quadrature, whose error is of order gap⁶.
#pragma once

#include "../../lanes/team.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The inner points of the quadrature lie this fraction of the gap from either end: (1 - 1 / √5) / 2.
inline constexpr double lobatto_point = 0.27639320225002103;

template <class R>
struct sampled_function {
    /// Columns: ascending w, f(w) and f′(w).
    matrix<R> w, values, slopes;
    /// Entry (i, j) is f′ at the inner point between w[i] and w[j] that is nearer w[j].
    matrix<R> inner_slopes;
};

/// Chooses the quotient or the quadrature for each pair of eigenvalues, and writes that choice as weights:
/// Γ = H + Hᵀ, where H = `of_values` ∘ f(w) + `of_slopes` ∘ (f′(w) + 5 `inner_slopes`).
template <class R, class Team>
[[gnu::noinline]] REAM_PORTABLE void difference_weights(const sampled_function<R>& f, matrix<R> of_values,
                                                        matrix<R> of_slopes, Team team) {
    const R twelfth(scalar_of<R>(1.0 / 12)), half(0.5);
    const R fourth_root_of_epsilon = sqrt(sqrt(R(epsilon<R>))), eighth_root_of_epsilon = sqrt(fourth_root_of_epsilon);
    R widest(0), highest(0);
    for (index i = 0; i < f.w.rows; ++i) {
        widest = larger(widest, abs(f.w(i, 0)));
        highest = larger(highest, abs(f.values(i, 0)));
    }
    const auto rounding = [&](index i) {
        return R(4 * epsilon<R>) * abs(f.values(i, 0)) + R(4 * epsilon<R>) * abs(f.w(i, 0)) * abs(f.slopes(i, 0));
    };
    team.each_below(
        f.w.rows, 1, [&](index i, index j) __attribute__((always_inline)) {
            const R a = f.w(i, 0), b = f.w(j, 0), gap = a - b, upper = f.slopes(i, 0), lower = f.slopes(j, 0);
            const R mean = (upper + lower + R(5) * (f.inner_slopes(i, j) + f.inner_slopes(j, i))) * twelfth;
            const R miss = abs(mean * gap - (f.values(i, 0) - f.values(j, 0)));
            // If the two formulas agree to within the rounding of the quotient, the mean is at least as good.
            const auto consistent = miss <= rounding(i) + rounding(j) && is_finite(miss);
            // An f such as log(1 + x) has cancellation inside it, and so more rounding than that. So the mean is also
            // used where f′ hardly changes over a small gap, unless f jumps there.
            const auto steady = abs(upper - lower) <= eighth_root_of_epsilon * abs(mean) &&
                                abs((upper + lower) * half - mean) <= fourth_root_of_epsilon * abs(mean);
            const auto close = gap <= fourth_root_of_epsilon * widest && miss <= fourth_root_of_epsilon * highest;
            const auto by_slopes = gap == R(0) || consistent || (steady && close && is_finite(mean));
            // Halved, since the gap may overflow.
            const R reciprocal = select(by_slopes, R(0), half / (a * half - b * half));
            of_values.set(j, i, -reciprocal);
            of_values.set(i, j, reciprocal);
            of_slopes.set(i, j, select(by_slopes, twelfth, R(0)));
            of_slopes.set(j, i, of_slopes(i, j));
        });
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

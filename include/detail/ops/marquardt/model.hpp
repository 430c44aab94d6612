// The linear model b + A u of the residual in a Levenberg-Marquardt step (see state.hpp): how much of the residual can
// be removed, and the damped step that does so.
#pragma once

#include "../../lanes/columns.hpp"
#include "state.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Columns count as dependent if a linear combination of them is smaller than this share of its terms.
template <class V>
inline constexpr scalar_of<V> dependent_share = 32 * epsilon<V>;

/// y += factor x, for columns.
template <class V>
REAM_INLINE void add_multiple(V factor, matrix<V> x, matrix<V> y) {
    for (index i = 0; i < x.rows; ++i) y.set(i, 0, multiply_add(factor, x(i, 0), y(i, 0)));
}

template <class V>
struct linear_model {
    marquardt_state<V> state;
    parameter_bounds<V> bounds;
    /// A workspace of 2 n x (n + 1).
    matrix<V> work;

    struct projection {
        /// The squared norms of the part of b that lies in the span of the columns, and of the longest column that was
        /// left out as dependent.
        V squares, dependent_squares;
    };

    /// Projects b onto the columns of the parameters that no bound holds. A dependent column is left out, since only
    /// rounding gives it a direction of its own, and no step could follow that.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE projection onto_free_columns() const {
        return orthogonalise<false>(V(0));
    }

    /// Minimises ‖b + A u‖² + λ ‖u‖² over the free parameters, and writes the trial point, clamped to the bounds. It
    /// also records what the model predicts for the clamped step.
    [[gnu::noinline]] REAM_PORTABLE void propose() const {
        const index n = state.n;
        (void)orthogonalise<true>(state[marquardt_scalar::damping]);
        const matrix<V> u = work.block(n, n, n, 1), image = work.block(0, n, n, 1);
        const V size = state[marquardt_scalar::size], inverse_size = V(1) / size;
        for (index j = 0; j < n; ++j) {
            const V x = state.best()(j, 0), d = state.d()(j, 0);
            const V trial = bounds.clamp(j, select(d > V(0), multiply_add(u(j, 0), size / d, x), x));
            state.trial().set(j, 0, trial);
            u.set(j, 0, (trial - x) * d * inverse_size);
            image.set(j, 0, V(0));
            add_multiple(u(j, 0), state.a(j), image);
        }
        const V squares = inner_product(image, image);
        state.set(marquardt_scalar::predicted, V(-2) * inner_product(image, state.b()) - squares);
        state.set(marquardt_scalar::curvature, squares / inner_product(u, u));
    }

private:
    /// Modified Gram-Schmidt on the columns of [A b; I 0], where the lower rows have the weight λ, and columns that a
    /// bound holds are zero. So the lower half of each column records the multiples of A's columns that were added to
    /// it, and the lower half of b's column ends as u.
    template <bool Damped>
    [[nodiscard]] REAM_INLINE projection orthogonalise(V damping) const {
        const index n = state.n;
        for (index j = 0; j < n; ++j) {
            const mask_of<V> is_held = bounds.hold(state, j);
            for (index i = 0; i <= j; ++i) work.set(i, j, select(is_held, V(0), state.a(j)(i, 0)));
            work.set(j, n, state.b()(j, 0));
        }
        projection found{V(0), V(0)};
        for (index j = 0; j < n; ++j) {
            // Column j ends at row j of each half, where its lower half has a 1 and those of later columns have 0.
            const matrix<V> upper = work.block(0, j, j + 1, 1), lower = work.block(n, j, j, 1);
            const auto overlap_with = [&](index k, V weight_of_last) __attribute__((always_inline)) {
                const V above = inner_product(upper, work.block(0, k, j + 1, 1)) + weight_of_last;
                return Damped ? multiply_add(damping, inner_product(lower, work.block(n, k, j, 1)), above) : above;
            };
            const V squares = overlap_with(j, damping);
            V inverse = V(-1) / squares;
            if constexpr (!Damped) {
                // The 1 of the lower half is implicit, so its place can keep the column's original squared norm.
                work.set(n + j, j, select(bounds.hold(state, j), V(0), inner_product(state.a(j), state.a(j))));
                V terms = work(n + j, j);
                for (index i = 0; i < j; ++i) terms = multiply_add(abs2(lower(i, 0)), work(n + i, i), terms);
                const mask_of<V> counts =
                    squares > larger(terms * V(dependent_share<V> * dependent_share<V>), V(safe_minimum<V>));
                inverse = select(counts, inverse, V(0));
                found.dependent_squares = larger(found.dependent_squares, select(counts, V(0), work(n + j, j)));
            }
            for (index k = j + 1; k <= n; ++k) {
                const V overlap = overlap_with(k, V(0)), factor = overlap * inverse;
                add_multiple(factor, upper, work.block(0, k, j + 1, 1));
                add_multiple(factor, lower, work.block(n, k, j, 1));
                work.set(n + j, k, factor);
                if (k == n) found.squares = multiply_add(-factor, overlap, found.squares);
            }
        }
        return found;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

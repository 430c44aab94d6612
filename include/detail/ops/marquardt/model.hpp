// The linear model b + A u of a residual: how much of it can be removed, and the damped step that does so.
#pragma once

#include "../../lanes/householder.hpp"
#include "state.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// A column depends on those before it if they leave less than this share of its norm.
template <class V>
inline constexpr scalar_of<V> dependent_share = 32 * epsilon<V>;

/// y += factor x, for columns.
template <class V>
REAM_INLINE void add_multiple(V factor, matrix<V> x, matrix<V> y) {
    for (index i = 0; i < x.rows; ++i) y.set(i, 0, multiply_add(factor, x(i, 0), y(i, 0)));
}

template <class V>
REAM_INLINE V inner_product(matrix<V> x, matrix<V> y) {
    V sum = x(0, 0) * y(0, 0);
    for (index i = 1; i < x.rows; ++i) sum = multiply_add(x(i, 0), y(i, 0), sum);
    return sum;
}

template <class V>
struct linear_model {
    marquardt_state<V> state;
    parameter_bounds<V> bounds;
    /// A workspace of 2 n x (n + 1).
    matrix<V> work;

    /// The norm of b within the span of the columns that are free to move, by Gram-Schmidt. A dependent column is left
    /// out, since the direction that rounding gives it is none that a step could take.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE V removable_by_free_columns() const {
        const index n = state.n;
        lay_out();
        for (index j = 0; j < n; ++j) work.set(n, j, sum_of_squares(state.a(j), V(1)));
        V removable(0);
        for (index j = 0; j < n; ++j) {
            const matrix<V> q = work.block(0, j, j + 1, 1);
            const V squares = inner_product(q, q);
            const V least = larger(work(n, j) * V(dependent_share<V> * dependent_share<V>), V(safe_minimum<V>));
            const V inverse = select(squares > least, V(1) / squares, V(0));
            for (index k = j + 1; k <= n; ++k) {
                const matrix<V> other = work.block(0, k, j + 1, 1);
                const V overlap = inner_product(q, other);
                add_multiple(-overlap * inverse, q, other);
                if (k == n) removable = multiply_add(overlap * inverse, overlap, removable);
            }
        }
        return sqrt(removable);
    }

    /// Minimises ‖b + A u‖² + λ ‖u‖² over the free parameters, and writes the trial point, within the bounds. It also
    /// notes what the model predicts for the step that is left.
    [[gnu::noinline]] REAM_PORTABLE void propose() const {
        const index n = state.n;
        const matrix<V> u = damped_step(), image = work.block(n, 0, n, 1);
        const V size = state[marquardt_scalar::size], inverse_size = V(1) / size;
        for (index j = 0; j < n; ++j) {
            const V x = state.best()(j, 0), d = state.d()(j, 0);
            const V trial = bounds.clamp(j, select(d > V(0), x + u(j, 0) * size / d, x));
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
    /// [A b] in the upper half, with zeros for the columns that a bound holds.
    REAM_INLINE void lay_out() const {
        for (index j = 0; j < state.n; ++j) {
            const mask_of<V> is_held = bounds.hold(state, j);
            for (index i = 0; i <= j; ++i) work.set(i, j, select(is_held, V(0), state.a(j)(i, 0)));
            work.set(j, state.n, state.b()(j, 0));
        }
    }

    /// By reflections of [A b; √λ I 0]. Reflection j meets only row j of A and the first j + 1 rows below it.
    [[nodiscard]] REAM_INLINE matrix<V> damped_step() const {
        const index n = state.n;
        const V root = sqrt(state[marquardt_scalar::damping]);
        lay_out();
        for (index j = 0; j < n; ++j) {
            for (index k = j; k <= n; ++k) work.set(n + j, k, k == j ? root : V(0));
            const matrix<V> tail = work.block(n, j, j + 1, 1);
            const V alpha = work(j, j);
            const reflector<V> h(alpha, multiply_add(alpha, alpha, inner_product(tail, tail)));
            const V sigma = h.sigma();
            for (index k = j + 1; k <= n; ++k) {
                const matrix<V> other = work.block(n, k, j + 1, 1);
                const V w = -sigma * multiply_add(h.head, work(j, k), inner_product(tail, other));
                work.set(j, k, multiply_add(w, h.head, work(j, k)));
                add_multiple(w, tail, other);
            }
            // It is -1 / β.
            work.set(j, j, sigma * h.head);
        }
        const matrix<V> u = work.block(0, n, n, 1);
        for (index j = n - 1; j >= 0; --j) {
            u.set(j, 0, u(j, 0) * work(j, j));
            add_multiple(u(j, 0), work.block(0, j, j, 1), u);
        }
        return u;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

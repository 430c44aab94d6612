// What a Levenberg-Marquardt search for n parameters carries from one step to the next, as one column of numbers.
#pragma once

#include "../../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The inner product of the column x with the first `x.rows` entries of y.
template <class V>
REAM_INLINE V inner_product(matrix<V> x, matrix<V> y) {
    V sum(0);
    for (index i = x.rows - 1; i >= 0; --i) sum = multiply_add(x(i, 0), y(i, 0), sum);
    return sum;
}

/// How a search stands.
enum marquardt_status : int { still_searching, has_converged, has_stalled, is_out_of_steps, started_not_finite };

/// The scalars at the top of the state. The first `reported` of them are all that a caller needs to follow the search.
struct marquardt_scalar {
    enum slot : int {
        status,
        /// How often the residual has been evaluated. A search starts with every scalar at 0, and the start as its
        /// trial point.
        evaluations,
        /// ‖r‖ at the best point, and the largest magnitude of an entry of the gradient of ‖r‖² / 2 there.
        size,
        gradient,
        /// 1 if J at the last trial point was too ill-conditioned to be factored by its Gram matrix, and else 0.
        is_delicate,
        reported,
        first_size = reported,
        /// λ, and the factor by which the next refused step raises it.
        damping,
        growth,
        /// For the step u to the trial point: the share of ‖r‖² that the model says it removes, and ‖A u‖² / ‖u‖².
        predicted,
        curvature,
        /// As shares of ‖r‖: what an undamped step could remove, and the error from rounding the parameters.
        removable,
        noise,
        /// How many steps were accepted on their slopes alone, and yet left no less to remove. Rounding in the slopes
        /// could lead a search round in a circle, so only a few such steps are allowed.
        setbacks,
        count
    };
};

/// With J = Q R at the best point, a step δ changes the residual to about ‖r‖ Q (b + A u), where A = R D⁻¹,
/// b = Qᵀ r / ‖r‖ and u = D δ / ‖r‖. D holds the largest norm that each column of J has had (Moré 1978). So A and b
/// have no units, and no entry above 1.
template <class V>
struct marquardt_state {
    matrix<V> column;
    index n;

    [[nodiscard]] REAM_INLINE static constexpr index length(index parameters) {
        return marquardt_scalar::count + 4 * parameters + parameters * (parameters + 1) / 2;
    }

    [[nodiscard]] REAM_INLINE V operator[](marquardt_scalar::slot i) const { return column(i, 0); }
    REAM_INLINE void set(marquardt_scalar::slot i, const V& x) const { column.set(i, 0, x); }

    /// The point at which the residual is evaluated next, and the point at which it was least.
    [[nodiscard]] REAM_INLINE matrix<V> trial() const { return vector(0); }
    [[nodiscard]] REAM_INLINE matrix<V> best() const { return vector(1); }
    [[nodiscard]] REAM_INLINE matrix<V> d() const { return vector(2); }
    [[nodiscard]] REAM_INLINE matrix<V> b() const { return vector(3); }
    /// Column j of A, down to the diagonal.
    [[nodiscard]] REAM_INLINE matrix<V> a(index j) const {
        return column.block(marquardt_scalar::count + 4 * n + j * (j + 1) / 2, 0, j + 1, 1);
    }

    /// Entry j of Aᵀ b, the gradient without its units.
    [[nodiscard]] REAM_INLINE V slope(index j) const { return inner_product(a(j), b()); }

private:
    [[nodiscard]] REAM_INLINE matrix<V> vector(index k) const {
        return column.block(marquardt_scalar::count + k * n, 0, n, 1);
    }
};

/// The bounds on the parameters, as columns. They have no rows if there are no bounds.
template <class V>
struct parameter_bounds {
    matrix<V> lower, upper;

    [[nodiscard]] REAM_INLINE bool exist() const { return lower.rows > 0; }
    [[nodiscard]] REAM_INLINE V clamp(index j, V x) const {
        return exist() ? smaller(larger(x, lower(j, 0)), upper(j, 0)) : x;
    }
    /// Whether parameter j lies on a bound that its slope pushes it against.
    [[nodiscard]] REAM_INLINE mask_of<V> hold(const marquardt_state<V>& s, index j) const {
        if (!exist()) return mask_of<V>(false);
        const V x = s.best()(j, 0), slope = s.slope(j);
        return (x <= lower(j, 0) && slope >= V(0)) || (x >= upper(j, 0) && slope <= V(0));
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

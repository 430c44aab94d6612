// The kernel of one Levenberg-Marquardt step. It accepts or refuses the trial point by the residual there, adapts the
// damping, tests for convergence, and proposes the next trial. state.hpp defines the notation.
#pragma once

#include "model.hpp"
#include "triangle_kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// A residual that only tends to zero counts as zero below this size.
template <class V>
inline constexpr scalar_of<V> vanishing_size = safe_minimum<V> / epsilon<V>;

template <class T>
struct marquardt_settings {
    /// A search has converged once a step could remove no more than the share `tolerance` of ‖r‖, or of `largest_size`
    /// if that is less.
    T tolerance, largest_size;
    T most_steps;
    /// Dependent columns are expected, so compiled code must not treat them as a rare repair.
    bool expects_dependence;
};

template <class V>
struct marquardt_step {
    using scalar = marquardt_scalar;
    using mask = mask_of<V>;
    using T = scalar_of<V>;

    marquardt_settings<T> settings;
    marquardt_state<V> old, next;
    parameter_bounds<V> bounds;
    matrix<V> work;

    /// `factor` is the R of the QR of [J r] at the trial point, and `size` the norm that is minimised.
    REAM_INLINE void operator()(matrix<V> factor, V size) const {
        const mask is_first = old[scalar::evaluations] == V(0);
        const V least_damping = describe_trial(factor, size, is_first);
        const mask is_finite_here = is_finite(size) && is_finite(factor(0, 0));

        const V inverse_size = V(1) / larger(old[scalar::size], V(smallest_normal<V>)), ratio = size * inverse_size;
        const V measured = (old[scalar::size] - size) * inverse_size * (V(1) + ratio);
        const V predicted = old[scalar::predicted], removable = old[scalar::removable];
        // Next to a minimum, rounding hides what a step gains. The slopes at the step's two ends still show the gain.
        const mask is_hidden = abs(predicted) <= rounding_of(old);
        const V setbacks = old[scalar::setbacks];
        const mask is_level = is_hidden && abs(measured) <= rounding_of(old) && removable > old[scalar::noise] &&
                              removable * removable <= V(1024) * rounding_of(old) && setbacks < V(8);
        const V gained = select(is_level, gain_by_slopes(ratio, inverse_size), measured);
        const mask improves =
            gained > select(is_hidden, V(0.125), V(1e-4)) * abs(predicted) && (is_hidden || !loses_a_parameter(ratio));
        const mask accepts = is_first || (is_finite_here && improves);
        const mask is_setback = !is_first && accepts && is_level && next[scalar::removable] >= removable;
        next.set(scalar::setbacks, select(is_setback, setbacks + V(1), setbacks));
        keep_old_point(!accepts);

        // If a step is too short for its gain to show, the damping may just be too strong. It is then lowered, unless a
        // longer step has just been refused.
        const V damping = old[scalar::damping], growth = old[scalar::growth];
        const mask lengthens = is_hidden && growth == V(2) && damping > V(least_ever) &&
                               removable > old[scalar::noise] && V(4) * predicted < removable * removable;
        const V eased = larger(damping * easing(gained / abs(predicted)), least_damping);
        // Damping below the curvature along the step would hardly shorten it.
        const V raised = larger(damping, V(0.125) * old[scalar::curvature]) * growth;
        const V adapted = select(accepts, eased, select(lengthens, damping * V(0x1p-10), raised));
        next.set(scalar::damping, select(is_first, V(first_damping), larger(adapted, V(least_ever))));
        next.set(scalar::growth, select(accepts || lengthens, V(2), V(2) * growth));
        next.set(scalar::first_size, select(is_first, size, old[scalar::first_size]));
        next.set(scalar::evaluations, old[scalar::evaluations] + V(1));

        // A step that should have removed much of what is removable changed nothing at all. So the residual's own
        // rounding is as large as that gain, and the search has converged.
        const mask is_coarse = !accepts && growth > V(2) && size == old[scalar::size] && !is_hidden &&
                               V(64) * predicted > removable * removable;
        const mask is_stuck =
            !accepts && !lengthens && ((is_hidden && is_last_try()) || !(raised < V(safe_maximum<V>)));
        const mask converges = is_within_tolerance() || is_coarse || (is_stuck && is_stationary());
        const V unless_ended = select(next[scalar::evaluations] > V(settings.most_steps), V(T(is_out_of_steps)), V(0));
        const V if_finite = select(converges, V(T(has_converged)), select(is_stuck, V(T(has_stalled)), unless_ended));
        const V status = select(is_first && !is_finite_here, V(T(started_not_finite)), if_finite);
        next.set(scalar::status, status);
        linear_model<V>{next, bounds, work}.propose();
    }

private:
    static constexpr T first_damping = T(1e-3), least_ever = safe_minimum<V>;

    /// What λ is multiplied by after a step that gained this share of its prediction (Nielsen 1999).
    [[nodiscard]] REAM_INLINE static V easing(V share) {
        const V centred = V(2) * larger(V(0), share) - V(1);
        return larger(V(0.1), V(1) - centred * centred * centred);
    }

    /// Fills the next state as if the trial point were the best. Returns the least λ that keeps a step from following
    /// the rounding errors in a dependent column.
    [[nodiscard]] REAM_INLINE V describe_trial(matrix<V> factor, V size, mask is_first) const {
        const V inverse_size = V(1) / larger(size, V(smallest_normal<V>));
        // The determinant of A is near the product of its columns' norms, unless some are nearly dependent.
        V spread(0), steepest(0), determinant(1), whole(1);
        for (index j = 0; j < next.n; ++j) {
            const V x = old.trial()(j, 0), norm = column_norm(factor.block(0, j, j + 1, 1));
            const V d = select(is_first, norm, larger(norm, old.d()(j, 0)));
            const V inverse = V(1) / larger(d, V(smallest_normal<V>));
            next.best().set(j, 0, x);
            next.d().set(j, 0, d);
            next.b().set(j, 0, factor(j, next.n) * inverse_size);
            for (index i = 0; i <= j; ++i) next.a(j).set(i, 0, factor(i, j) * inverse);
            spread = multiply_add(norm * inverse_size, abs(x), spread);
            determinant = determinant * abs(next.a(j)(j, 0));
            whole = whole * (norm * inverse);
            steepest = larger(select(bounds.hold(next, j), V(0), abs(next.slope(j)) * d), steepest);
        }
        typename linear_model<V>::projection found{inner_product(next.b(), next.b()), V(0)};
        const mask may_depend =
            determinant <= V(as_lane<V>(next.n) * V(dependent_share<V>)) * whole || mask(bounds.exist());
        if (bounds.exist() || settings.expects_dependence || any(may_depend)) {
            const auto onto_free = linear_model<V>{next, bounds, work}.onto_free_columns();
            found = {select(may_depend, onto_free.squares, found.squares),
                     select(may_depend, onto_free.dependent_squares, V(0))};
        }
        next.set(scalar::is_delicate, select(determinant <= V(least_determinant<V>) * whole, V(1), V(0)));
        next.set(scalar::size, size);
        next.set(scalar::gradient, steepest * size);
        next.set(scalar::removable, sqrt(found.squares));
        next.set(scalar::noise, V(epsilon<V>) * spread);
        return V(128 * epsilon<V>) * found.dependent_squares;
    }

    /// The relative fall of ‖r‖² along the step, from the slopes at its ends by the trapezoidal rule.
    [[nodiscard]] REAM_INLINE V gain_by_slopes(V ratio, V inverse_size) const {
        V gain(0);
        for (index j = 0; j < next.n; ++j) {
            const V slopes = multiply_add(old.slope(j), old.d()(j, 0), next.slope(j) * next.d()(j, 0) * ratio);
            gain = multiply_add(slopes * inverse_size, old.best()(j, 0) - old.trial()(j, 0), gain);
        }
        return gain;
    }

    /// Whether a column of J has shrunk a hundred times more than the residual. Such a step has thrown a parameter onto
    /// a plateau, as with a decay rate far beyond the data, and no later step would bring it back.
    [[nodiscard]] REAM_INLINE mask loses_a_parameter(V ratio) const {
        const V least = V(1e-4) * ratio * ratio;
        mask loses(false);
        for (index j = 0; j < next.n; ++j)
            loses = loses || inner_product(next.a(j), next.a(j)) < least * inner_product(old.a(j), old.a(j));
        return loses;
    }

    /// In the chosen lanes, takes back what `describe_trial` wrote about the best point.
    REAM_INLINE void keep_old_point(mask chosen) const {
        const auto keep = [&](index i) __attribute__((always_inline)) {
            next.column.set(i, 0, select(chosen, old.column(i, 0), next.column(i, 0)));
        };
        keep(scalar::size);
        keep(scalar::gradient);
        keep(scalar::removable);
        keep(scalar::noise);
        for (index i = scalar::count + next.n; i < next.column.rows; ++i) keep(i);
    }

    /// The rounding error of a change in ‖r‖², relative to ‖r‖².
    [[nodiscard]] REAM_INLINE static V rounding_of(const marquardt_state<V>& s) {
        return V(16 * epsilon<V>) + V(2) * s[scalar::noise];
    }

    /// The share of ‖r‖ that is not due to outliers.
    [[nodiscard]] REAM_INLINE V usual_share() const {
        return smaller(V(1), V(settings.largest_size) / next[scalar::size]);
    }

    /// Whether a still shorter step is pointless. A hidden gain does not show that, since rounding in one large
    /// parameter, or an outlier, can hide steps that matter.
    [[nodiscard]] REAM_INLINE mask is_last_try() const {
        mask is_tiny(true);
        for (index j = 0; j < old.n; ++j) {
            const V x = old.best()(j, 0);
            is_tiny = is_tiny && abs(old.trial()(j, 0) - x) <= V(1024 * epsilon<V>) * abs(x);
        }
        return is_tiny || abs(old[scalar::predicted]) <= V(16 * epsilon<V>) * abs2(usual_share()) ||
               old[scalar::growth] >= V(64);
    }

    [[nodiscard]] REAM_INLINE mask is_within_tolerance() const {
        const V least_size = smaller(V(vanishing_size<V>), V(epsilon<V> * epsilon<V>) * next[scalar::first_size]);
        return next[scalar::removable] <= V(settings.tolerance) * usual_share() || next[scalar::size] <= least_size;
    }

    /// Whether what is left to remove, or else every slope, is only rounding. A column of J may vanish at a minimum, so
    /// its slope is also compared with the largest norm that the column has had, scaled down as the residual has
    /// fallen.
    [[nodiscard]] REAM_INLINE mask is_stationary() const {
        const V limit = V(1024) * rounding_of(next) * abs2(usual_share());
        const V shrunk = abs2(next[scalar::size] / next[scalar::first_size]);
        mask is_flat(true);
        for (index j = 0; j < next.n; ++j) {
            const V squares = larger(inner_product(next.a(j), next.a(j)), shrunk);
            is_flat = is_flat && (bounds.hold(next, j) || abs2(next.slope(j)) <= limit * squares);
        }
        return is_flat || next[scalar::removable] <= next[scalar::noise];
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

// One step of Levenberg-Marquardt: it judges the trial point by the residual there, and proposes the next.
#pragma once

#include "model.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class T>
struct marquardt_settings {
    /// A search has converged once a step could remove no more than this share of ‖r‖, or of `largest_size`.
    T tolerance, largest_size;
    T most_steps;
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

    /// `factor` is the triangle of [J r] at the trial point, and `size` the norm that is minimised.
    REAM_INLINE void operator()(matrix<V> factor, V size) const {
        const mask is_first = old[scalar::evaluations] == V(0);
        const V least_damping = describe_trial(factor, size, is_first);
        const mask is_finite_here = is_finite(size) && is_finite(factor(0, 0));

        const V ratio = size / old[scalar::size], gained = (V(1) - ratio) * (V(1) + ratio);
        const V predicted = old[scalar::predicted], rounding = V(16 * epsilon<V>) + V(2) * old[scalar::noise];
        // Next to a minimum, rounding hides what a step gains. But what is left to remove can still be seen to shrink.
        const mask is_hidden = abs(predicted) <= rounding, is_level = is_hidden && abs(gained) <= rounding;
        const mask improves = (is_level && next[scalar::removable] < V(0.9) * old[scalar::removable]) ||
                              (!is_level && gained > larger(V(1e-4) * predicted, V(0)) && !loses_a_parameter(ratio));
        const mask accepts = is_first || (is_finite_here && improves);
        keep_old_point(!accepts);

        // A step that is too short to show may only be damped too much, unless a longer one has just been refused.
        const V damping = old[scalar::damping], growth = old[scalar::growth];
        const mask lengthens = is_hidden && growth == V(2) && damping > V(least_ever) &&
                               V(4) * predicted < old[scalar::removable] * old[scalar::removable];
        const V eased = larger(damping * easing(select(is_level, V(1), gained / predicted)), least_damping);
        // Damping below the curvature along the step would hardly shorten it.
        const V raised = larger(damping, V(0.125) * old[scalar::curvature]) * growth;
        const V adapted = select(accepts, eased, select(lengthens, damping * V(0x1p-10), raised));
        next.set(scalar::damping, select(is_first, V(first_damping), larger(adapted, V(least_ever))));
        next.set(scalar::growth, select(accepts || lengthens, V(2), V(2) * growth));
        next.set(scalar::first_size, select(is_first, size, old[scalar::first_size]));
        next.set(scalar::evaluations, old[scalar::evaluations] + V(1));

        const mask is_stuck = !accepts && !lengthens && (is_hidden || !(raised < V(safe_maximum<V>)));
        const V status = select(is_first && !is_finite_here, V(T(started_not_finite)), judge(is_stuck, rounding));
        next.set(scalar::status, status);
        linear_model<V>{next, bounds, work}.propose();
        for (index j = 0; j < next.n; ++j)
            next.trial().set(j, 0, select(status == V(T(still_searching)), next.trial()(j, 0), next.best()(j, 0)));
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
        V spread(0), least_damping(0), steepest(0);
        mask has_dependent(false);
        for (index j = 0; j < next.n; ++j) {
            const V x = old.trial()(j, 0), norm = column_norm(factor.block(0, j, j + 1, 1));
            const V d = select(is_first, norm, larger(norm, old.d()(j, 0)));
            const V inverse = V(1) / larger(d, V(smallest_normal<V>));
            next.best().set(j, 0, x);
            next.d().set(j, 0, d);
            next.b().set(j, 0, factor(j, next.n) * inverse_size);
            for (index i = 0; i <= j; ++i) next.a(j).set(i, 0, factor(i, j) * inverse);
            spread = multiply_add(norm * inverse_size, abs(x), spread);
            const mask is_dependent = abs(factor(j, j)) <= V(dependent_share<V>) * norm;
            least_damping = select(is_dependent, larger(least_damping, abs2(norm * inverse)), least_damping);
            has_dependent = has_dependent || is_dependent;
            steepest = larger(select(bounds.hold(next, j), V(0), abs(next.slope(j)) * d), steepest);
        }
        V removable = sqrt(inner_product(next.b(), next.b()));
        if (bounds.exist() || any(has_dependent)) {
            const V by_free_columns = linear_model<V>{next, bounds, work}.removable_by_free_columns();
            removable = select(has_dependent || mask(bounds.exist()), by_free_columns, removable);
        }
        next.set(scalar::size, size);
        next.set(scalar::gradient, steepest * size);
        next.set(scalar::removable, removable);
        next.set(scalar::noise, V(epsilon<V>) * spread);
        return V(128 * epsilon<V>) * least_damping;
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

    /// A search that `is_stuck` has converged all the same if its slopes, or the residual itself, are only rounding.
    [[nodiscard]] REAM_INLINE V judge(mask is_stuck, V rounding) const {
        const V size = next[scalar::size];
        const V allowed = V(settings.tolerance) * smaller(V(1), V(settings.largest_size) / size) + next[scalar::noise];
        V steepest(0);
        for (index j = 0; j < next.n; ++j)
            steepest = larger(steepest, select(bounds.hold(next, j), V(0), abs(next.slope(j))));
        const mask is_rounding =
            steepest * steepest <= V(1024) * rounding || size <= V(16 * epsilon<V>) * next[scalar::first_size];
        const mask converges = next[scalar::removable] <= allowed || (is_stuck && is_rounding);
        const V unless_ended = select(next[scalar::evaluations] > V(settings.most_steps), V(T(is_out_of_steps)), V(0));
        return select(converges, V(T(has_converged)), select(is_stuck, V(T(has_stalled)), unless_ended));
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

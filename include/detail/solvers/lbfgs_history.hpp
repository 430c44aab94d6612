// The past steps of L-BFGS, and the two-loop recursion of Nocedal (1980) that turns them into a direction.
#pragma once

#include <cstdint>
#include <utility>

#include "vectors.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The recursion starts from a diagonal inverse Hessian, which is the squares of the parameters' `units`. The units are
/// all equal, as in the textbook, until the steps show that the parameters are scaled badly. They are not measured
/// sooner because such estimates are rough, and each change of units costs steps.
template <class Vector>
class lbfgs_history {
public:
    using vector = Vector;
    using index = vectors::index;

    /// `epsilon` is the relative rounding of a parameter.
    REAM_PORTABLE lbfgs_history(std::int64_t memory, const vector& like, double epsilon)
        : memory_(memory), epsilon_(epsilon), units_(vectors::tabulate(like, [](index) { return 1.0; })) {}

    [[nodiscard]] REAM_PORTABLE bool empty() const noexcept { return corrections_.size() == 0; }
    /// Moving a parameter by its unit changes the loss by about 1. If `empty()`, only the ratios of the units have a
    /// meaning.
    [[nodiscard]] REAM_PORTABLE const vector& units() const noexcept { return units_; }

    /// Records that `step` led to `x`, where the gradient is `gradient`, and that it changed the gradient by `change`.
    [[gnu::noinline]] REAM_PORTABLE void remember(vector step, vector change, const vector& x, const vector& gradient) {
        const double curvature = vectors::dot(step, change);
        if (!(curvature > 0)) return;
        corrections_.push_back({std::move(step), std::move(change), curvature, 0});
        if (corrections_.size() > memory_) corrections_.drop_first();
        fit_last_step();
        const totals t = add_up();
        if (scaling_is_bad(t)) {
            measure_units(t, x, gradient);
            fit_last_step();
        }
    }

    /// Forgets the steps, and keeps the units that they suggest.
    REAM_PORTABLE void restart(const vector& x, const vector& gradient) {
        measure_units(add_up(), x, gradient);
        corrections_.clear();
    }

    /// The search direction -H g. Every inner product has about the size of the loss, so none overflows before the loss
    /// does.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE vector direction(const vector& gradient) {
        using vectors::add_to, vectors::dot;
        vector d = gradient;
        for (index k = corrections_.size() - 1; k >= 0; --k) {
            correction& c = corrections_[k];
            c.weight = dot(c.s, d) / c.curvature;
            add_to(d, -c.weight, c.y);
        }
        for (index i = 0; i < d.size(); ++i) d[i] = d[i] * units_[i] * units_[i];
        for (index k = 0; k < corrections_.size(); ++k) {
            const correction& c = corrections_[k];
            add_to(d, c.weight - dot(c.y, d) / c.curvature, c.s);
        }
        vectors::divide(d, -1);
        return d;
    }

private:
    using correction = vectors::secant<vector>;

    /// Over all remembered steps: how far each parameter has moved, and how much its slope has changed. Each step is
    /// weighted by 1 / √(sᵀ y), so that all count alike.
    struct totals {
        vector moved, changed;
        double last_weight;
    };

    [[nodiscard, gnu::noinline]] REAM_PORTABLE totals add_up() const {
        totals t{units_.zeros(), units_.zeros(), 1};
        for (index k = 0; k < corrections_.size(); ++k) {
            const correction& c = corrections_[k];
            const double weight = 1 / std::sqrt(c.curvature);
            for (index i = 0; i < units_.size(); ++i) {
                t.moved[i] += weight * std::abs(c.s[i]);
                t.changed[i] += weight * std::abs(c.y[i]);
            }
            t.last_weight = weight;
        }
        return t;
    }

    /// In the best units, `moved` and `changed` are parallel. This asks whether the cosine of their angle is below 1/3.
    [[nodiscard]] REAM_PORTABLE bool scaling_is_bad(const totals& t) const {
        using vectors::dot, vectors::tabulate;
        const vector s = tabulate(units_, [&](index i) { return t.moved[i] / units_[i]; });
        const vector y = tabulate(units_, [&](index i) { return t.changed[i] * units_[i]; });
        return 3 * dot(s, y) < std::sqrt(dot(s, s) * dot(y, y));
    }

    /// Rounding may have swallowed a move or a change of slope, so neither is taken to be smaller than that rounding.
    [[gnu::noinline]] REAM_PORTABLE void measure_units(const totals& t, const vector& x, const vector& gradient) {
        const double rounding = t.last_weight * epsilon_;
        for (index i = 0; i < units_.size(); ++i) {
            const double moved = t.moved[i] + rounding * std::abs(x[i]);
            const double changed = t.changed[i] + rounding * std::abs(gradient[i]);
            if (moved > 0 && changed > 0) units_[i] = std::sqrt(moved) / std::sqrt(changed);
        }
    }

    /// Scales all the units alike, to match the curvature along the last step.
    [[gnu::noinline]] REAM_PORTABLE void fit_last_step() {
        const correction& last = corrections_[corrections_.size() - 1];
        const double root = std::sqrt(last.curvature);
        const vector y = vectors::tabulate(units_, [&](index i) { return last.y[i] / root * units_[i]; });
        vectors::divide(units_, std::sqrt(vectors::dot(y, y)));
    }

    std::int64_t memory_;
    double epsilon_;
    vector units_;
    typename vector::secants corrections_{vectors::purpose::history};
};

}  // namespace ream::inline REAM_TARGET::detail

// The past steps of L-BFGS, and the two-loop recursion of Nocedal (1980) that turns them into a direction.
#pragma once

#include <cstdint>
#include <utility>

#include "vectors.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The recursion starts from a diagonal inverse Hessian, the squares of the parameters' `units`. These are all equal,
/// as in the textbook, until the steps show that the parameters are scaled badly: measured units are rough, and
/// each change of them costs steps.
class lbfgs_history {
public:
    using vector = vectors::vector;

    /// `epsilon` is the relative rounding of a parameter.
    lbfgs_history(std::int64_t memory, std::size_t size, double epsilon)
        : memory_(memory), epsilon_(epsilon), units_(size, 1) {}

    [[nodiscard]] bool empty() const noexcept { return corrections_.empty(); }
    /// A move of a parameter by its unit changes the loss by about 1. If `empty()`, only their ratios have a meaning.
    [[nodiscard]] const vector& units() const noexcept { return units_; }

    /// `step` led to `x`, and changed the gradient by `change` to `gradient`.
    void remember(vector step, vector change, const vector& x, const vector& gradient) {
        const double curvature = vectors::dot(step, change);
        if (!(curvature > 0)) return;
        corrections_.push_back({std::move(step), std::move(change), curvature, 0});
        if (std::ssize(corrections_) > memory_) corrections_.erase(corrections_.begin());
        fit_last_step();
        const totals t = add_up();
        if (scaling_is_bad(t)) {
            measure_units(t, x, gradient);
            fit_last_step();
        }
    }

    /// Forgets the steps, and keeps the units that they suggest.
    void restart(const vector& x, const vector& gradient) {
        measure_units(add_up(), x, gradient);
        corrections_.clear();
    }

    /// Every product is about the size of the loss, so none overflows before the loss does.
    [[nodiscard]] vector direction(const vector& gradient) {
        using vectors::add_to, vectors::dot;
        vector d = gradient;
        for (auto c = corrections_.rbegin(); c != corrections_.rend(); ++c) {
            c->weight = dot(c->step, d) / c->curvature;
            add_to(d, -c->weight, c->change);
        }
        for (std::size_t i = 0; i < d.size(); ++i) d[i] = d[i] * units_[i] * units_[i];
        for (const correction& c : corrections_) add_to(d, c.weight - dot(c.change, d) / c.curvature, c.step);
        for (double& entry : d) entry = -entry;
        return d;
    }

private:
    struct correction {
        vector step, change;
        double curvature, weight;
    };

    /// How far each parameter has moved, and its slope changed. The steps are weighted to count alike.
    struct totals {
        vector moved, changed;
        double last_weight;
    };

    [[nodiscard]] totals add_up() const {
        totals t{vector(units_.size()), vector(units_.size()), 1};
        for (const correction& c : corrections_) {
            const double weight = 1 / std::sqrt(c.curvature);
            for (std::size_t i = 0; i < units_.size(); ++i) {
                t.moved[i] += weight * std::abs(c.step[i]);
                t.changed[i] += weight * std::abs(c.change[i]);
            }
            t.last_weight = weight;
        }
        return t;
    }

    /// In the best units, the two totals are parallel. This asks whether the cosine of their angle is below 1/3.
    [[nodiscard]] bool scaling_is_bad(const totals& t) const {
        using vectors::dot, vectors::tabulate;
        const vector s = tabulate(units_.size(), [&](std::size_t i) { return t.moved[i] / units_[i]; });
        const vector y = tabulate(units_.size(), [&](std::size_t i) { return t.changed[i] * units_[i]; });
        return 3 * dot(s, y) < std::sqrt(dot(s, s) * dot(y, y));
    }

    /// Rounding may have swallowed a move or a change, so neither counts as less than that.
    void measure_units(const totals& t, const vector& x, const vector& gradient) {
        const double rounding = t.last_weight * epsilon_;
        for (std::size_t i = 0; i < units_.size(); ++i) {
            const double moved = t.moved[i] + rounding * std::abs(x[i]);
            const double changed = t.changed[i] + rounding * std::abs(gradient[i]);
            if (moved > 0 && changed > 0) units_[i] = std::sqrt(moved) / std::sqrt(changed);
        }
    }

    /// Scales all the units alike, to match the curvature along the last step.
    void fit_last_step() {
        const correction& last = corrections_.back();
        const double root = std::sqrt(last.curvature);
        const vector y =
            vectors::tabulate(units_.size(), [&](std::size_t i) { return last.change[i] / root * units_[i]; });
        const double length = std::sqrt(vectors::dot(y, y));
        for (double& unit : units_) unit /= length;
    }

    std::int64_t memory_;
    double epsilon_;
    vector units_;
    std::vector<correction> corrections_;
};

}  // namespace ream::inline REAM_TARGET::detail

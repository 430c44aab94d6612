// L-BFGS for one problem, as a machine that proposes a point and is then told the loss and gradient there.
// The two-loop recursion is Nocedal's (1980). Steps meet the weak Wolfe conditions, or where rounding hides the
// decrease, the approximate ones of Hager and Zhang (2005).
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "fit.hpp"

namespace ream::detail {

class lbfgs_search {
public:
    using vector = std::vector<double>;

    struct settings {
        std::int64_t steps, memory;
        double tolerance;
        /// The relative rounding of the loss.
        double epsilon;
    };

    lbfgs_search(const settings& s, vector start) : settings_(s), x_(start), trial_(std::move(start)) {}

    /// Where the loss is wanted next; once finished, the answer.
    [[nodiscard]] const vector& trial() const noexcept { return trial_; }
    [[nodiscard]] const vector& best() const noexcept { return x_; }
    [[nodiscard]] bool finished() const noexcept { return finished_; }
    [[nodiscard]] const fit_outcome& outcome() const noexcept { return outcome_; }

    /// Returns whether the trial became the current point.
    bool tell(double value, const vector& gradient) {
        const bool finite = std::isfinite(value) && std::isfinite(dot(gradient, gradient));
        if (!started_) {
            started_ = true;
            move_to(trial_, value, gradient);
            if (!finite) finish(fit_status::not_finite);
            if (finite) aim();
            return true;
        }
        const double slope = finite ? dot(gradient, direction_) : 0, change = value - outcome_.value;
        const bool hidden =
            std::abs(change) <= 100 * settings_.epsilon * std::abs(outcome_.value) && slope <= -0.8 * slope_;
        const bool lower = finite && (change <= 1e-4 * length_ * slope_ || hidden);
        ++trials_;
        // Against a wall of failures the slope may never flatten, so a decrease is then enough.
        if (lower && (slope >= 0.9 * slope_ || walled_ || trials_ >= most_trials)) return accept(value, gradient);
        if (trials_ >= most_trials) return give_up();
        if (lower) {
            shortest_ = length_;
            length_ = std::isinf(longest_) ? 4 * length_ : (length_ + longest_) / 2;
        } else {
            longest_ = length_;
            walled_ = walled_ || !finite;
            const double parabola = finite ? -slope_ * length_ / (2 * (change - slope_ * length_)) : 0;
            length_ = shortest_ > 0 ? (shortest_ + longest_) / 2 : length_ * std::clamp(parabola, 0.1, 0.5);
        }
        propose();
        return false;
    }

private:
    static constexpr int most_trials = 40;

    struct correction {
        vector step, change;
        double curvature, weight;
    };

    static double dot(const vector& a, const vector& b) {
        return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
    }
    static void add_to(vector& a, double factor, const vector& b) {
        for (std::size_t i = 0; i < a.size(); ++i) a[i] += factor * b[i];
    }

    void move_to(const vector& x, double value, const vector& gradient) {
        x_ = x;
        gradient_ = gradient;
        outcome_.value = value;
        outcome_.gradient = 0;
        for (const double g : gradient)
            outcome_.gradient = std::isnan(g) ? g : std::max(outcome_.gradient, std::abs(g));
    }

    bool accept(double value, const vector& gradient) {
        correction c{trial_, gradient, 0, 0};
        add_to(c.step, -1, x_);
        add_to(c.change, -1, gradient_);
        if (dot(c.step, c.step) == 0) return give_up();
        c.curvature = dot(c.step, c.change);
        if (c.curvature > 0) history_.push_back(std::move(c));
        if (std::ssize(history_) > settings_.memory) history_.erase(history_.begin());
        // Steps that lower neither the loss nor the gradient only wander in the rounding.
        idle_ = value < lowest_value_ || outcome_.gradient < lowest_gradient_ ? 0 : idle_ + 1;
        lowest_value_ = std::min(lowest_value_, value);
        lowest_gradient_ = std::min(lowest_gradient_, outcome_.gradient);
        move_to(trial_, value, gradient);
        ++outcome_.steps;
        aim();
        return true;
    }

    /// Tries once more along the gradient, in case the history misleads.
    bool give_up() {
        if (history_.empty()) {
            finish(fit_status::stalled);
        } else {
            history_.clear();
            aim();
        }
        return false;
    }

    void aim() {
        if (outcome_.gradient <= settings_.tolerance) return finish(fit_status::converged);
        if (idle_ >= 10) return finish(fit_status::stalled);
        if (outcome_.steps >= settings_.steps) return finish(fit_status::out_of_steps);
        direction_ = gradient_;
        for (auto c = history_.rbegin(); c != history_.rend(); ++c) {
            c->weight = dot(c->step, direction_) / c->curvature;
            add_to(direction_, -c->weight, c->change);
        }
        const double scale = history_.empty()
                                 ? 1 / std::sqrt(dot(gradient_, gradient_))
                                 : history_.back().curvature / dot(history_.back().change, history_.back().change);
        for (double& d : direction_) d *= scale;
        for (const correction& c : history_)
            add_to(direction_, c.weight - dot(c.change, direction_) / c.curvature, c.step);
        for (double& d : direction_) d = -d;
        slope_ = dot(gradient_, direction_);
        if (!(slope_ < 0) || !std::isfinite(slope_)) return (void)give_up();
        length_ = 1;
        shortest_ = 0;
        longest_ = std::numeric_limits<double>::infinity();
        trials_ = 0;
        walled_ = false;
        propose();
    }

    void propose() {
        trial_ = x_;
        add_to(trial_, length_, direction_);
    }

    void finish(fit_status status) {
        finished_ = true;
        outcome_.status = status;
        trial_ = x_;
    }

    settings settings_;
    vector x_, trial_, gradient_, direction_;
    std::vector<correction> history_;
    fit_outcome outcome_{fit_status::stopped, 0, 0, 0};
    /// The slope at the start of the line search, its step, and the bracket around a good one.
    double slope_ = 0, length_ = 0, shortest_ = 0, longest_ = 0;
    double lowest_value_ = std::numeric_limits<double>::infinity(), lowest_gradient_ = lowest_value_;
    int trials_ = 0, idle_ = 0;
    bool started_ = false, finished_ = false, walled_ = false;
};

}  // namespace ream::detail

// L-BFGS for one problem, as a machine that proposes a point and is then told the loss and gradient there.
//
// Without a tolerance, a `minimum_test` decides on convergence. It costs evaluations, so it runs only when the steps
// have become negligible, or have run out, or no step helps.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "fit.hpp"
#include "lbfgs_history.hpp"
#include "line_search.hpp"
#include "minimum_test.hpp"

namespace ream::inline REAM_TARGET::detail {

/// R is the real type in which the loss sees the parameters.
template <class R>
class lbfgs_search {
public:
    using vector = vectors::vector;

    struct settings {
        std::int64_t steps, memory;
        std::optional<double> tolerance;
    };

    lbfgs_search(const settings& s, vector start)
        : settings_(s),
          x_(start),
          trial_(std::move(start)),
          extent_(x_.size()),
          history_(s.memory, x_.size(), epsilon) {}

    /// Where the loss is wanted next; once finished, the answer.
    [[nodiscard]] const vector& trial() const noexcept { return trial_; }
    [[nodiscard]] const vector& best() const noexcept { return x_; }
    [[nodiscard]] bool finished() const noexcept { return phase_ == phase::finished; }
    [[nodiscard]] const fit_outcome& outcome() const noexcept { return outcome_; }

    /// Returns true once for the start and once for each step, as soon as any test of that point is over.
    bool tell(double value, const vector& gradient) {
        const bool finite = std::isfinite(value) && std::isfinite(vectors::largest_magnitude(gradient)) &&
                            std::isfinite(vectors::largest_magnitude(trial_));
        switch (phase_) {
            case phase::start:
                move_to_trial(value, gradient);
                finite ? aim() : finish(fit_status::not_finite);
                break;
            case phase::step: continue_step(finite, value, gradient); break;
            case phase::leap: continue_leap(finite, value, gradient); break;
            case phase::test:
            case phase::test_of_stall: continue_test(finite, gradient); break;
            case phase::finished: break;
        }
        return phase_ != phase::test && phase_ != phase::test_of_stall && std::exchange(unreported_, false);
    }

private:
    enum class phase { start, step, leap, test, test_of_stall, finished };

    static constexpr double epsilon = std::numeric_limits<R>::epsilon();
    /// The relative error of a loss, which has been rounded many times.
    static constexpr double noise = 100 * epsilon;
    static constexpr double infinity = std::numeric_limits<double>::infinity();

    template <class Entry>
    [[nodiscard]] vector each(const Entry& entry) const {
        return vectors::tabulate(x_.size(), entry);
    }

    void propose(phase next, double length, const vector& direction) {
        phase_ = next;
        trial_ = each([&](std::size_t i) { return static_cast<R>(x_[i] + length * direction[i]); });
    }

    void finish(fit_status status) {
        phase_ = phase::finished;
        outcome_.status = status;
        trial_ = x_;
    }

    void move_to_trial(double value, const vector& gradient) {
        x_ = trial_;
        gradient_ = gradient;
        outcome_.value = value;
        outcome_.gradient = vectors::largest_magnitude(gradient);
        for (std::size_t i = 0; i < x_.size(); ++i) extent_[i] = std::max(extent_[i], std::abs(x_[i]));
        unreported_ = true;
    }

    void accept(double value, const vector& gradient) {
        history_.remember(each([&](std::size_t i) { return trial_[i] - x_[i]; }),
                          each([&](std::size_t i) { return gradient[i] - gradient_[i]; }), trial_, gradient);
        move_to_trial(value, gradient);
        ++outcome_.steps;
        aim();
    }

    /// Decides what follows at the current point.
    void aim() {
        if (outcome_.gradient <= settings_.tolerance.value_or(0)) return finish(fit_status::converged);
        direction_ = history_.empty() ? first_direction() : history_.direction(gradient_);
        slope_ = vectors::dot(gradient_, direction_);
        count_idle_steps();
        steepest_slope_ = std::max(steepest_slope_, -slope_);
        const bool flattened = -slope_ <= epsilon * steepest_slope_;
        // A large constant in the loss can hide real progress along a valley, where the slope falls slowly.
        if (idle_ >= (flattened ? 10 : 50)) return stall();
        if (settings_.tolerance || history_.empty()) return step();
        if (outcome_.steps >= settings_.steps) return flattened ? test(phase::test) : step();
        bool any_vanishes = false;
        for (std::size_t i = 0; i < x_.size(); ++i) {
            if (vanishes(i)) {
                any_vanishes = true;
            } else if (std::abs(direction_[i]) > 0.1 * std::sqrt(epsilon) * std::abs(x_[i])) {
                return step();
            }
        }
        any_vanishes ? leap() : test_or_step();
    }

    /// Many steps in a row that lower neither the loss nor the slope only wander in the rounding.
    void count_idle_steps() {
        if (outcome_.value < lowest_value_ || -slope_ < 0.5 * lowest_slope_) {
            idle_ = 0;
            lowest_value_ = std::min(lowest_value_, outcome_.value);
            lowest_slope_ = std::min(lowest_slope_, -slope_);
        } else {
            ++idle_;
        }
    }

    /// The most that the loss changes, to first order, per relative change of the parameters.
    [[nodiscard]] double leverage() const {
        double total = 0;
        for (std::size_t i = 0; i < x_.size(); ++i) total += std::abs(gradient_[i] * x_[i]);
        return total;
    }

    /// Down the gradient, by an eighth of the parameters that matter. From 0, by 1, or less if that promises more than
    /// the whole loss: a short guess is soon lengthened, but a long one may land on a plateau.
    [[nodiscard]] vector first_direction() const {
        const vector& units = history_.units();
        vector d = each([&](std::size_t i) { return gradient_[i] * units[i]; });
        vectors::divide(d, vectors::largest_magnitude(d));
        d = each([&](std::size_t i) { return d[i] * units[i]; });
        vectors::divide(d, vectors::largest_magnitude(d));
        const double slope = vectors::dot(gradient_, d);
        double length = leverage() / slope / 8;
        if (length == 0) {
            length = 1 / std::sqrt(vectors::dot(d, d));
            if (outcome_.value != 0) length = std::min(length, std::abs(outcome_.value) / slope);
        }
        return each([&](std::size_t i) { return -length * d[i]; });
    }

    void step() {
        if (outcome_.steps >= settings_.steps) return finish(fit_status::out_of_steps);
        if (!(slope_ < 0) || !std::isfinite(slope_)) return stall();
        // The terms of a loss that cancels are about as large as its curvature times the squares of the parameters.
        const vector sizes = each([&](std::size_t i) { return extent_[i] / history_.units()[i]; });
        const double terms = history_.empty() ? 0 : vectors::dot(sizes, sizes);
        line_ = line_search(slope_, noise * std::abs(outcome_.value), noise * terms);
        propose(phase::step, line_.length(), direction_);
    }

    void continue_step(bool finite, double value, const vector& gradient) {
        const auto verdict = line_.tell(value - outcome_.value, finite ? vectors::dot(gradient, direction_) : infinity);
        if (verdict == line_search::verdict::again) return propose(phase::step, line_.length(), direction_);
        if (verdict == line_search::verdict::fail || trial_ == x_) return stall();
        accept(value, gradient);
    }

    [[nodiscard]] bool vanishes(std::size_t i) const {
        return x_[i] != 0 && std::abs(x_[i]) <= std::sqrt(epsilon) * extent_[i];
    }

    /// Steps towards a minimum at exactly 0 never become small beside the parameter, so this goes there faster. It
    /// stops short of 0 itself, where a symmetric loss has no gradient even at a maximum.
    void leap() {
        phase_ = phase::leap;
        trial_ = each([&](std::size_t i) { return static_cast<R>(vanishes(i) ? epsilon * epsilon * x_[i] : x_[i]); });
    }

    void continue_leap(bool finite, double value, const vector& gradient) {
        double slope = 0;
        for (std::size_t i = 0; i < x_.size(); ++i) slope += gradient[i] * (trial_[i] - x_[i]);
        if (finite && value <= outcome_.value && slope <= 0) return accept(value, gradient);
        test_or_step();
    }

    /// A step may be small beside the parameters only because they have a large offset, so the loss must agree.
    void test_or_step() {
        if (-slope_ <= epsilon * (std::abs(outcome_.value) + leverage())) return test(phase::test);
        step();
    }

    void test(phase kind) {
        const vector radii = each([&](std::size_t i) {
            const double size = std::abs(x_[i] != 0 ? x_[i] : epsilon * direction_[i]);
            return std::max<double>(4 * std::sqrt(epsilon) * size, std::numeric_limits<R>::min());
        });
        test_ = minimum_test(radii, std::abs(outcome_.value), epsilon, kind == phase::test_of_stall);
        propose(kind, 1, test_.nudge());
    }

    void continue_test(bool finite, const vector& gradient) {
        const auto verdict = finite ? test_.tell(gradient_, gradient) : minimum_test::verdict::fail;
        if (verdict == minimum_test::verdict::again) return propose(phase_, 1, test_.nudge());
        if (verdict == minimum_test::verdict::pass) return finish(fit_status::converged);
        phase_ == phase::test ? step() : finish(fit_status::stalled);
    }

    /// The history may mislead, so the search starts afresh for as long as that lowers the loss.
    void stall() {
        if (!(outcome_.value < value_at_restart_)) {
            return settings_.tolerance ? finish(fit_status::stalled) : test(phase::test_of_stall);
        }
        value_at_restart_ = outcome_.value - noise * std::abs(outcome_.value);
        history_.restart(x_, gradient_);
        lowest_value_ = lowest_slope_ = infinity;
        aim();
    }

    settings settings_;
    phase phase_ = phase::start;
    fit_outcome outcome_{fit_status::stopped, 0, 0, 0};
    vector x_, trial_, gradient_, direction_;
    /// The largest magnitude that each parameter has had.
    vector extent_;
    lbfgs_history history_;
    line_search line_;
    minimum_test test_;
    /// Of the loss, along `direction_`.
    double slope_ = 0;
    double steepest_slope_ = 0, lowest_value_ = infinity, lowest_slope_ = infinity, value_at_restart_ = infinity;
    int idle_ = 0;
    bool unreported_ = false;
};

}  // namespace ream::inline REAM_TARGET::detail

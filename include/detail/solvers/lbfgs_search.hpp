// L-BFGS for one problem, as a machine that proposes a point and is then told the loss and gradient there.
//
// Without a tolerance, a `minimum_test`, a `newton_probe` and an `lbfgs_escape` decide on convergence. They cost
// evaluations, so they run only when the steps have become negligible, or have run out, or no step helps. A loss that
// only decays has no minimum to test, and is recognised by looking ahead.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "fit.hpp"
#include "lbfgs_escape.hpp"
#include "lbfgs_history.hpp"
#include "line_search.hpp"
#include "minimum_test.hpp"
#include "newton_probe.hpp"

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
          start_(start),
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
                start_value_ = value;
                finite ? aim() : finish(fit_status::not_finite);
                break;
            case phase::step: continue_step(finite, value, gradient); break;
            case phase::leap: continue_leap(finite, value, gradient); break;
            case phase::test:
            case phase::test_of_stall: continue_test(finite, gradient); break;
            case phase::probe: continue_probe(finite ? value : infinity, gradient); break;
            case phase::escape:
            case phase::escape_after_leap: continue_escape(finite ? value : infinity, gradient); break;
            case phase::look_ahead: continue_look_ahead(finite, value, gradient); break;
            case phase::finished: break;
        }
        return (phase_ == phase::step || phase_ == phase::leap || finished()) && std::exchange(unreported_, false);
    }

private:
    enum class phase { start, step, leap, test, test_of_stall, probe, escape, escape_after_leap, look_ahead, finished };

    static constexpr double epsilon = std::numeric_limits<R>::epsilon();
    /// The relative error of a loss, which has been rounded many times.
    static constexpr double noise = 100 * epsilon;
    static constexpr double infinity = std::numeric_limits<double>::infinity();

    template <class Entry>
    [[nodiscard]] vector each(const Entry& entry) const {
        return vectors::tabulate(x_.size(), entry);
    }

    /// From the current point to the trial, as rounded.
    [[nodiscard]] vector move() const { return vectors::difference(trial_, x_); }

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
        history_.remember(move(), vectors::difference(gradient, gradient_), trial_, gradient);
        move_to_trial(value, gradient);
        ++outcome_.steps;
        if (phase_ != phase::leap) return aim();
        // The fall along one parameter can hide that another has leapt onto a maximum.
        escape(phase::escape_after_leap, each([&](std::size_t i) { return vanishes(i) ? x_[i] : 0; }),
               noise * std::abs(value));
    }

    /// Decides what follows at the current point.
    void aim() {
        if (outcome_.gradient <= settings_.tolerance.value_or(0)) return finish(fit_status::converged);
        direction_ = history_.empty() ? first_direction() : history_.direction(gradient_);
        slope_ = vectors::dot(gradient_, direction_);
        count_idle_steps();
        // A large constant in the loss can hide real progress along a valley, where the slope falls slowly.
        if (idle_ >= (flattened() ? 10 : 50)) return stall();
        if (settings_.tolerance || history_.empty()) return step();
        if (outcome_.steps >= settings_.steps) return flattened() ? test(phase::test) : step();
        bool any_vanishes = false, any_moves = false;
        for (std::size_t i = 0; i < x_.size(); ++i) {
            any_vanishes = any_vanishes || vanishes(i);
            any_moves = any_moves || moves(i);
        }
        if (!any_moves) return any_vanishes ? leap() : test_or_step();
        // A parameter may run on for ever, down a term too small to change the loss.
        if (flattened() && level_steps_ % 5 == 4) return test(phase::test);
        const double small = std::sqrt(epsilon) * std::min(1.0, fall());
        -slope_ <= std::min(small, slope_at_look_ahead_ / 30) ? look_ahead() : step();
    }

    [[nodiscard]] double fall() const { return start_value_ - outcome_.value; }
    /// Whether the next step promises less than the rounding of the fall so far.
    [[nodiscard]] bool flattened() const { return -slope_ <= epsilon * fall(); }

    [[nodiscard]] bool moves(std::size_t i) const {
        return !vanishes(i) && std::abs(direction_[i]) > 0.1 * std::sqrt(epsilon) * std::abs(x_[i]);
    }

    /// Many steps in a row that lower neither the loss nor the slope only wander in the rounding.
    void count_idle_steps() {
        level_steps_ = outcome_.value < lowest_value_ ? 0 : level_steps_ + 1;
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

    /// Down the gradient by 1, or by less if that is over an eighth of the parameters that matter or, from 0, promises
    /// more than the whole loss. A short guess is soon lengthened, but a long one may leave the basin.
    [[nodiscard]] vector first_direction() const {
        const vector& units = history_.units();
        vector d = each([&](std::size_t i) { return gradient_[i] * units[i]; });
        vectors::divide(d, vectors::largest_magnitude(d));
        d = each([&](std::size_t i) { return d[i] * units[i]; });
        vectors::divide(d, vectors::largest_magnitude(d));
        const double most = leverage() > 0 ? leverage() / 8 : std::abs(outcome_.value);
        const double length = std::min(1 / vectors::length(d), most > 0 ? most / vectors::dot(gradient_, d) : infinity);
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
        if (finite && descends(value, gradient)) return accept(value, gradient);
        test_or_step();
    }

    /// Whether the loss is no higher at the trial, and not rising there.
    [[nodiscard]] bool descends(double value, const vector& gradient) const {
        return value <= outcome_.value && vectors::dot(gradient, move()) <= 0;
    }

    /// Little is left to gain, yet some parameters still move. They go on the way they came, twice as far each time.
    /// If the gradient only dies away, the loss decays to its infimum. After a steep start, it turns or persists.
    void look_ahead() {
        slope_at_look_ahead_ = -slope_;
        gradient_ahead_ = outcome_.gradient;
        propose(phase::look_ahead, 1, each([&](std::size_t i) { return moves(i) ? x_[i] - start_[i] : 0; }));
    }

    void continue_look_ahead(bool finite, double value, const vector& gradient) {
        const double ahead = vectors::largest_magnitude(gradient);
        if (!finite || !descends(value, gradient) || ahead > 0.45 * gradient_ahead_) return step();
        // A power of the distance would not underflow before the parameters overflow.
        const bool far = vectors::largest_magnitude(move()) * epsilon > vectors::largest_magnitude(x_);
        if (ahead == 0 || far) return finish(fit_status::converged);
        gradient_ahead_ = ahead;
        propose(phase::look_ahead, 2, move());
    }

    /// A step may be small beside the parameters only because they have a large offset, so the loss must agree.
    void test_or_step() {
        if (-slope_ <= epsilon * (std::abs(outcome_.value) + leverage())) return test(phase::test);
        step();
    }

    void test(phase kind) {
        const vector spacings = each([&](std::size_t i) {
            const double size = std::abs(x_[i] != 0 ? x_[i] : epsilon * direction_[i]);
            return std::max<double>(epsilon * size, std::numeric_limits<R>::min());
        });
        test_ = minimum_test(spacings, std::abs(outcome_.value), epsilon,
                             {.stalled = kind == phase::test_of_stall, .small_gain = noise * fall()});
        propose(kind, 1, test_.nudge());
    }

    void continue_test(bool finite, const vector& gradient) {
        const auto verdict = finite ? test_.tell(move(), gradient_, gradient) : minimum_test::verdict::fail;
        if (verdict == minimum_test::verdict::again) return propose(phase_, 1, test_.nudge());
        if (verdict == minimum_test::verdict::pass) {
            probe_ = newton_probe(gradient_, test_.radii(), test_.changes(),
                                  {.noise = rounding_of_loss(),
                                   .resolution = std::sqrt(epsilon) / 4,
                                   .directions = 100 + outcome_.steps});
            return probe();
        }
        phase_ == phase::test ? step() : finish(fit_status::stalled);
    }

    /// What it costs to miss a minimum by ε of each parameter.
    [[nodiscard]] double cost_of_rounding() const {
        double total = 0;
        for (std::size_t i = 0; i < x_.size(); ++i)
            total += epsilon * x_[i] / test_.radii()[i] * (epsilon * x_[i] * test_.changes()[i]);
        return total;
    }

    [[nodiscard]] double rounding_of_loss() const { return noise * std::abs(outcome_.value) + cost_of_rounding() / 16; }

    /// Takes the Newton step if it promises a real gain, unless the last such promise came to nothing.
    void probe() {
        if (!probe_.finished()) return propose(phase::probe, 1, probe_.nudge());
        if (probe_.gave_up()) return finish(fit_status::stalled);
        if (probe_.gain() <= rounding_of_loss()) return conclude();
        if (!(outcome_.value < value_at_probe_)) {
            const bool excused = probe_.gain() <= std::min(16 * cost_of_rounding(), noise * fall());
            return excused || test_.covers(probe_.step()) ? conclude() : finish(fit_status::stalled);
        }
        // A loss that tends to 0 always has a large share of itself to gain, so in the end a short step is enough.
        if (outcome_.steps >= settings_.steps && test_.covers(probe_.step())) return conclude();
        value_at_probe_ = outcome_.value - rounding_of_loss();
        direction_ = probe_.step();
        slope_ = -2 * probe_.gain();
        step();
    }

    /// `value` is infinite where the loss failed.
    void continue_probe(double value, const vector& gradient) {
        const vector s = move();
        const double expected = (vectors::dot(gradient_, s) + vectors::dot(gradient, s)) / 2;
        probe_.tell(s, vectors::difference(gradient, gradient_), value - outcome_.value - expected);
        probe();
    }

    /// On a plateau the radii of the test have grown, and may reach across the whole basin.
    void conclude() {
        escape(phase::escape, each([&](std::size_t i) { return test_.radii()[i] / 256; }), rounding_of_loss());
    }

    void escape(phase kind, const vector& radii, double rounding) {
        escape_ = lbfgs_escape(radii, gradient_, rounding);
        propose(kind, 1, escape_.direction());
    }

    /// `value` is infinite where the loss failed.
    void continue_escape(double value, const vector& gradient) {
        const auto verdict = escape_.tell(value - outcome_.value, gradient_, gradient);
        if (verdict == lbfgs_escape::verdict::again) return propose(phase_, escape_.length(), escape_.direction());
        if (verdict == lbfgs_escape::verdict::none)
            return phase_ == phase::escape ? finish(fit_status::converged) : aim();
        if (!(outcome_.value < value_at_escape_)) return finish(fit_status::stalled);
        value_at_escape_ = outcome_.value;
        direction_ = move();
        slope_ = vectors::dot(gradient_, direction_);
        step();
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
    vector start_, x_, trial_, gradient_, direction_;
    /// The largest magnitude that each parameter has had.
    vector extent_;
    lbfgs_history history_;
    line_search line_;
    minimum_test test_;
    newton_probe probe_;
    lbfgs_escape escape_;
    /// Of the loss, along `direction_`.
    double slope_ = 0;
    double lowest_value_ = infinity, lowest_slope_ = infinity, value_at_restart_ = infinity,
           value_at_escape_ = infinity;
    double start_value_ = 0, value_at_probe_ = infinity, slope_at_look_ahead_ = infinity, gradient_ahead_ = 0;
    /// Steps in a row that have not lowered the loss, and those that have not lowered its slope either.
    int level_steps_ = 0, idle_ = 0;
    bool unreported_ = false;
};

}  // namespace ream::inline REAM_TARGET::detail

// L-BFGS for one problem, as a state machine: it proposes a `trial` point, and is then told the loss and gradient
// there. So one evaluation of a plan can serve a whole batch of searches.
//
// Without a tolerance, a `minimum_test`, a `newton_probe` and an `lbfgs_escape` decide on convergence. They cost
// evaluations, so they run only when the steps have become negligible, or have run out, or no step helps. A loss that
// only decays has no minimum to test, and is recognised by looking ahead.
#pragma once

#include <cstdint>
#include <limits>
#include <utility>

#include "../../ream/optimise/reports.hpp"
#include "lbfgs_escape.hpp"
#include "lbfgs_history.hpp"
#include "line_search.hpp"
#include "minimum_test.hpp"
#include "newton_probe.hpp"

namespace ream::inline REAM_TARGET::detail {

struct lbfgs_settings {
    std::int64_t steps, memory;
    bool has_tolerance;
    /// 0 unless `has_tolerance`.
    double tolerance;
};

/// R is the real type in which the loss sees the parameters.
template <class R, class Vector>
class lbfgs_search {
public:
    using vector = Vector;
    using index = vectors::index;

    REAM_PORTABLE lbfgs_search(const lbfgs_settings& s, vector start)
        : settings_(s),
          start_(start),
          x_(start),
          trial_(std::move(start)),
          extent_(x_.zeros()),
          history_(s.memory, x_, epsilon) {}

    /// The point at which the loss is wanted next; once finished, the answer.
    [[nodiscard]] REAM_PORTABLE const vector& trial() const noexcept { return trial_; }
    [[nodiscard]] REAM_PORTABLE const vector& best() const noexcept { return x_; }
    [[nodiscard]] REAM_PORTABLE bool finished() const noexcept { return phase_ == phase::finished; }
    [[nodiscard]] REAM_PORTABLE const fit_outcome& outcome() const noexcept { return outcome_; }

    /// The progress of some other problems, with this one's included.
    [[nodiscard]] REAM_PORTABLE fit_progress added_to(const fit_progress& others) const {
        return {lanes::larger(others.step, outcome_.steps), others.value + outcome_.value,
                lanes::larger(others.gradient, outcome_.gradient), others.unfinished + (finished() ? 0 : 1)};
    }

    /// Takes the loss and gradient at `trial()`. Returns true when there is progress to report: once for the start and
    /// once for each step, as soon as any test of that point is over.
    REAM_PORTABLE bool tell(double value, const vector& gradient) {
        const bool finite = lanes::is_finite(value) && lanes::is_finite(vectors::largest_magnitude(gradient)) &&
                            lanes::is_finite(vectors::largest_magnitude(trial_));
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
        // A loop, because `stall` calling `aim` would be recursion, for which a GPU thread has no stack.
        while (restarts_) {
            restarts_ = false;
            aim();
        }
        const bool reports = (phase_ == phase::step || phase_ == phase::leap || finished()) && unreported_;
        unreported_ = unreported_ && !reports;
        return reports;
    }

private:
    /// What the trial point is for. Each `continue_` function handles the loss at one kind of trial point.
    enum class phase { start, step, leap, test, test_of_stall, probe, escape, escape_after_leap, look_ahead, finished };

    static constexpr double epsilon = std::numeric_limits<R>::epsilon();
    /// The relative error of a loss, which has been rounded many times.
    static constexpr double noise = 100 * epsilon;
    static constexpr double infinity = std::numeric_limits<double>::infinity();

    template <class Entry>
    [[nodiscard]] REAM_PORTABLE vector each(const Entry& entry) const {
        return vectors::tabulate(x_, entry);
    }

    /// The step from the current point to the trial point, after the trial was rounded to R.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE vector move() const { return vectors::difference(trial_, x_); }

    [[gnu::noinline]] REAM_PORTABLE void propose(phase next, double length, const vector& direction) {
        phase_ = next;
        trial_ = each([&](index i) { return static_cast<R>(x_[i] + length * direction[i]); });
    }

    [[gnu::noinline]] REAM_PORTABLE void finish(fit_status status) {
        phase_ = phase::finished;
        outcome_.status = status;
        trial_ = x_;
    }

    [[gnu::noinline]] REAM_PORTABLE void move_to_trial(double value, const vector& gradient) {
        x_ = trial_;
        gradient_ = gradient;
        outcome_.value = value;
        outcome_.gradient = vectors::largest_magnitude(gradient);
        for (index i = 0; i < x_.size(); ++i) extent_[i] = lanes::larger(extent_[i], std::abs(x_[i]));
        unreported_ = true;
    }

    [[gnu::noinline]] REAM_PORTABLE void accept(double value, const vector& gradient) {
        history_.remember(move(), vectors::difference(gradient, gradient_), trial_, gradient);
        move_to_trial(value, gradient);
        ++outcome_.steps;
        if (phase_ != phase::leap) return aim();
        // A fall of the loss along one parameter can hide that another parameter has leapt onto a maximum.
        escape(phase::escape_after_leap, each([&](index i) { return vanishes(i) ? x_[i] : 0; }),
               noise * std::abs(value));
    }

    /// Decides what follows at the current point.
    [[gnu::noinline]] REAM_PORTABLE void aim() {
        if (outcome_.gradient <= settings_.tolerance) return finish(fit_status::converged);
        direction_ = history_.empty() ? first_direction() : history_.direction(gradient_);
        slope_ = vectors::dot(gradient_, direction_);
        count_idle_steps();
        // A large constant in the loss can hide real progress along a valley, where the slope falls slowly.
        if (idle_ >= (flattened() ? 10 : 50)) return stall();
        if (settings_.has_tolerance || history_.empty()) return step();
        if (outcome_.steps >= settings_.steps) return flattened() ? test(phase::test) : step();
        if (!vectors::any_of(x_, [&](index i) { return moves(i); }))
            return vectors::any_of(x_, [&](index i) { return vanishes(i); }) ? leap() : test_or_step();
        // A parameter may run on for ever, down a term too small to change the loss.
        if (flattened() && level_steps_ % 5 == 4) return test(phase::test);
        const double small = std::sqrt(epsilon) * lanes::smaller(1.0, fall());
        -slope_ <= lanes::smaller(small, slope_at_look_ahead_ / 30) ? look_ahead() : step();
    }

    [[nodiscard]] REAM_PORTABLE double fall() const { return start_value_ - outcome_.value; }
    /// Whether the next step promises less than the rounding error of the loss's fall since the start.
    [[nodiscard]] REAM_PORTABLE bool flattened() const { return -slope_ <= epsilon * fall(); }

    /// Whether the next step changes parameter i noticeably, relative to its size.
    [[nodiscard]] REAM_PORTABLE bool moves(index i) const {
        return !vanishes(i) && std::abs(direction_[i]) > 0.1 * std::sqrt(epsilon) * std::abs(x_[i]);
    }

    /// Many steps in a row that lower neither the loss nor the slope are only wandering among rounding errors.
    REAM_PORTABLE void count_idle_steps() {
        level_steps_ = outcome_.value < lowest_value_ ? 0 : level_steps_ + 1;
        if (outcome_.value < lowest_value_ || -slope_ < 0.5 * lowest_slope_) {
            idle_ = 0;
            lowest_value_ = lanes::smaller(lowest_value_, outcome_.value);
            lowest_slope_ = lanes::smaller(lowest_slope_, -slope_);
        } else {
            ++idle_;
        }
    }

    /// The most that the loss changes, to first order, per relative change of the parameters.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE double leverage() const {
        return vectors::sum_over(x_, [&](index i) { return std::abs(gradient_[i] * x_[i]); });
    }

    /// The direction when there is no history: down the gradient, with length 1. It is shorter if it would promise more
    /// than an eighth of `leverage()` or, where that is 0, more than the whole loss. A short guess is soon lengthened,
    /// but a long one may leave the basin.
    [[nodiscard]] REAM_PORTABLE vector first_direction() const {
        const vector& units = history_.units();
        vector d = each([&](index i) { return gradient_[i] * units[i]; });
        vectors::divide(d, vectors::largest_magnitude(d));
        d = each([&](index i) { return d[i] * units[i]; });
        vectors::divide(d, vectors::largest_magnitude(d));
        const double most = leverage() > 0 ? leverage() / 8 : std::abs(outcome_.value);
        const double length =
            lanes::smaller(1 / vectors::length(d), most > 0 ? most / vectors::dot(gradient_, d) : infinity);
        return each([&](index i) { return -length * d[i]; });
    }

    /// Starts a line search along `direction_`.
    [[gnu::noinline]] REAM_PORTABLE void step() {
        if (outcome_.steps >= settings_.steps) return finish(fit_status::out_of_steps);
        if (!(slope_ < 0) || !lanes::is_finite(slope_)) return stall();
        // If the loss is a sum that cancels, its terms are about as large as its curvature times the squares of the
        // parameters.
        const vector sizes = each([&](index i) { return extent_[i] / history_.units()[i]; });
        const double terms = history_.empty() ? 0 : vectors::dot(sizes, sizes);
        line_ = line_search(slope_, noise * std::abs(outcome_.value), noise * terms);
        propose(phase::step, line_.length(), direction_);
    }

    REAM_PORTABLE void continue_step(bool finite, double value, const vector& gradient) {
        const auto verdict = line_.tell(value - outcome_.value, finite ? vectors::dot(gradient, direction_) : infinity);
        if (verdict == line_search::verdict::again) return propose(phase::step, line_.length(), direction_);
        if (verdict == line_search::verdict::fail || !vectors::any_of(x_, [&](index i) { return trial_[i] != x_[i]; }))
            return stall();
        accept(value, gradient);
    }

    /// Whether parameter i has shrunk to almost nothing beside the largest size that it has had.
    [[nodiscard]] REAM_PORTABLE bool vanishes(index i) const {
        return x_[i] != 0 && std::abs(x_[i]) <= std::sqrt(epsilon) * extent_[i];
    }

    /// Steps towards a minimum at exactly 0 never become small beside the parameter, so this jumps almost to 0 at once.
    /// It stops short of 0 itself, where a symmetric loss has no gradient even at a maximum.
    REAM_PORTABLE void leap() {
        phase_ = phase::leap;
        trial_ = each([&](index i) { return static_cast<R>(vanishes(i) ? epsilon * epsilon * x_[i] : x_[i]); });
    }

    REAM_PORTABLE void continue_leap(bool finite, double value, const vector& gradient) {
        if (finite && descends(value, gradient)) return accept(value, gradient);
        test_or_step();
    }

    /// Whether the loss is no higher at the trial, and not rising there.
    [[nodiscard]] REAM_PORTABLE bool descends(double value, const vector& gradient) const {
        return value <= outcome_.value && vectors::dot(gradient, move()) <= 0;
    }

    /// Little is left to gain, yet some parameters still move. They are sent further the way they came, twice as far
    /// each time. If the gradient keeps dying away, the loss decays to its infimum and the search has converged. If the
    /// gain only seemed small after a steep start, the gradient turns or persists, and ordinary steps resume.
    REAM_PORTABLE void look_ahead() {
        slope_at_look_ahead_ = -slope_;
        gradient_ahead_ = outcome_.gradient;
        propose(phase::look_ahead, 1, each([&](index i) { return moves(i) ? x_[i] - start_[i] : 0; }));
    }

    REAM_PORTABLE void continue_look_ahead(bool finite, double value, const vector& gradient) {
        const double ahead = vectors::largest_magnitude(gradient);
        if (!finite || !descends(value, gradient) || ahead > 0.45 * gradient_ahead_) return step();
        // A gradient that decays as a power of the distance would not reach 0 before the parameters overflow.
        const bool far = vectors::largest_magnitude(move()) * epsilon > vectors::largest_magnitude(x_);
        if (ahead == 0 || far) return finish(fit_status::converged);
        gradient_ahead_ = ahead;
        propose(phase::look_ahead, 2, move());
    }

    /// A step may be small beside the parameters only because they have a large offset. So the minimum is tested only
    /// if the step also promises a negligible gain.
    REAM_PORTABLE void test_or_step() {
        if (-slope_ <= epsilon * (std::abs(outcome_.value) + leverage())) return test(phase::test);
        step();
    }

    [[gnu::noinline]] REAM_PORTABLE void test(phase kind) {
        const vector spacings = each([&](index i) {
            const double size = std::abs(x_[i] != 0 ? x_[i] : epsilon * direction_[i]);
            return lanes::larger(epsilon * size, double{lanes::smallest_normal<R>});
        });
        test_ = minimum_test<vector>(spacings, std::abs(outcome_.value), epsilon,
                                     {.stalled = kind == phase::test_of_stall, .small_gain = noise * fall()});
        propose(kind, 1, test_.nudge());
    }

    REAM_PORTABLE void continue_test(bool finite, const vector& gradient) {
        const auto verdict = finite ? test_.tell(move(), gradient_, gradient) : minimum_test<vector>::verdict::fail;
        if (verdict == minimum_test<vector>::verdict::again) return propose(phase_, 1, test_.nudge());
        if (verdict == minimum_test<vector>::verdict::pass) {
            probe_ = newton_probe<vector>(gradient_, test_.radii(), test_.changes(),
                                          {.noise = rounding_of_loss(),
                                           .resolution = std::sqrt(epsilon) / 4,
                                           .directions = 100 + outcome_.steps});
            return probe();
        }
        phase_ == phase::test ? step() : finish(fit_status::stalled);
    }

    /// How much the loss rises if each parameter misses the minimum by a relative error of ε.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE double cost_of_rounding() const {
        return vectors::sum_over(
            x_, [&](index i) { return epsilon * x_[i] / test_.radii()[i] * (epsilon * x_[i] * test_.changes()[i]); });
    }

    [[nodiscard]] REAM_PORTABLE double rounding_of_loss() const {
        return noise * std::abs(outcome_.value) + cost_of_rounding() / 16;
    }

    /// Advances the `newton_probe`. When that has finished, takes its Newton step if the step promises a real gain,
    /// unless the last such promise came to nothing.
    [[gnu::noinline]] REAM_PORTABLE void probe() {
        if (!probe_.finished()) return propose(phase::probe, 1, probe_.nudge());
        if (probe_.gave_up()) return finish(fit_status::stalled);
        if (probe_.gain() <= rounding_of_loss()) return conclude();
        if (!(outcome_.value < value_at_probe_)) {
            const bool excused = probe_.gain() <= lanes::smaller(16 * cost_of_rounding(), noise * fall());
            return excused || test_.covers(probe_.step()) ? conclude() : finish(fit_status::stalled);
        }
        // A loss that tends to 0 can always lose a large share of itself, so once the steps have run out, a short
        // Newton step counts as convergence.
        if (outcome_.steps >= settings_.steps && test_.covers(probe_.step())) return conclude();
        value_at_probe_ = outcome_.value - rounding_of_loss();
        direction_ = probe_.step();
        slope_ = -2 * probe_.gain();
        step();
    }

    /// `value` is infinite where the loss failed.
    REAM_PORTABLE void continue_probe(double value, const vector& gradient) {
        const vector s = move();
        const double expected = (vectors::dot(gradient_, s) + vectors::dot(gradient, s)) / 2;
        probe_.tell(s, vectors::difference(gradient, gradient_), value - outcome_.value - expected);
        probe();
    }

    /// Tries an escape before declaring convergence. Its nudges start small, because on a plateau the radii of the test
    /// have grown, and may reach across the whole basin.
    REAM_PORTABLE void conclude() {
        escape(phase::escape, each([&](index i) { return test_.radii()[i] / 256; }), rounding_of_loss());
    }

    [[gnu::noinline]] REAM_PORTABLE void escape(phase kind, const vector& radii, double rounding) {
        escape_ = lbfgs_escape<vector>(radii, gradient_, rounding);
        propose(kind, 1, escape_.direction());
    }

    /// `value` is infinite where the loss failed.
    REAM_PORTABLE void continue_escape(double value, const vector& gradient) {
        const auto verdict = escape_.tell(value - outcome_.value, gradient_, gradient);
        if (verdict == lbfgs_escape<vector>::verdict::again)
            return propose(phase_, escape_.length(), escape_.direction());
        if (verdict == lbfgs_escape<vector>::verdict::none)
            return phase_ == phase::escape ? finish(fit_status::converged) : aim();
        if (!(outcome_.value < value_at_escape_)) return finish(fit_status::stalled);
        value_at_escape_ = outcome_.value;
        direction_ = move();
        slope_ = vectors::dot(gradient_, direction_);
        step();
    }

    /// No step helps. The history may be misleading, so the search restarts without it, for as long as restarts lower
    /// the loss.
    [[gnu::noinline]] REAM_PORTABLE void stall() {
        if (!(outcome_.value < value_at_restart_)) {
            return settings_.has_tolerance ? finish(fit_status::stalled) : test(phase::test_of_stall);
        }
        value_at_restart_ = outcome_.value - noise * std::abs(outcome_.value);
        history_.restart(x_, gradient_);
        lowest_value_ = lowest_slope_ = infinity;
        restarts_ = true;
    }

    lbfgs_settings settings_;
    phase phase_ = phase::start;
    fit_outcome outcome_{fit_status::stopped, 0, 0, 0};
    vector start_, x_, trial_, gradient_, direction_;
    /// The largest magnitude that each parameter has had.
    vector extent_;
    lbfgs_history<vector> history_;
    line_search line_;
    minimum_test<vector> test_;
    newton_probe<vector> probe_;
    lbfgs_escape<vector> escape_;
    /// The derivative of the loss along `direction_`.
    double slope_ = 0;
    double lowest_value_ = infinity, lowest_slope_ = infinity, value_at_restart_ = infinity,
           value_at_escape_ = infinity;
    double start_value_ = 0, value_at_probe_ = infinity, slope_at_look_ahead_ = infinity, gradient_ahead_ = 0;
    /// How many steps in a row have not lowered the loss, and how many have lowered neither the loss nor its slope.
    int level_steps_ = 0, idle_ = 0;
    bool unreported_ = false, restarts_ = false;
};

}  // namespace ream::inline REAM_TARGET::detail

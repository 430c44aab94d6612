// Runs the Levenberg-Marquardt searches of `least_squares` to their ends. A short batch of slots is iterated, and a
// search that ends leaves its slot to the next problem.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <memory>
#include <numeric>
#include <utility>
#include <vector>

#include "../engine/slots.hpp"
#include "../ops/marquardt/state.hpp"
#include "fit.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The usual step treats an ill-conditioned Jacobian as rare, and is several times slower for a pack of problems that
/// includes one. So in a long batch such a search is put aside, and is resumed with the careful step when the others
/// have ended.
template <class R, class Space>
class marquardt_batch {
    using scalar = lanes::marquardt_scalar;

public:
    /// `state` is a placeholder for the states of all problems, and `next(is_careful)` builds the states a step later.
    /// `points` has a row of n parameters for each problem: the starts at first, and in the end the answers.
    marquardt_batch(value state, std::function<value(bool)> next, R* points, std::int64_t n)
        : state_(std::move(state)),
          next_(std::move(next)),
          points_{reinterpret_cast<char*>(points), n * bytes},
          zeros_(make_owned<Space>(result<R>(shape{int{scalar::count}}))),
          outcomes_(static_cast<std::size_t>(batch_size(state_.shape())), {fit_status::stopped, 0, 0, 0}),
          queue_(outcomes_.size()) {
        backend<Space>::zero(storage_of(zeros_).layout.base, bytes_of(zeros_.type()));
        std::iota(queue_.begin(), queue_.end(), std::int64_t{0});
        make_slots();
    }

    [[nodiscard]] std::vector<fit_outcome> run(const fit_callback& callback) && {
        if (callback) survey();
        bool goes_on = !callback || report_progress(callback, progress(0));
        // The callback is due when the searches together have taken as many steps as there were unfinished problems.
        std::int64_t reports = 0, due = unfinished();
        while (goes_on && unfinished() > 0) {
            if (problem_in_.empty() && !is_anyone_waiting()) turn_to_those_put_aside();
            if (problem_in_.empty()) start_in_all_slots();
            due -= advance();
            if (callback && (due <= 0 || unfinished() == 0)) {
                goes_on = report_progress(callback, progress(++reports));
                due = unfinished();
            }
            goes_on ? refill() : deliver_best_points();
        }
        return std::move(outcomes_);
    }

private:
    static constexpr std::int64_t bytes = sizeof(R), idle = -1, trial_offset = scalar::count * bytes;

    [[nodiscard]] std::int64_t unfinished() const noexcept { return std::ssize(outcomes_) - ended_count_; }
    [[nodiscard]] bool is_anyone_waiting() const noexcept { return started_ < std::ssize(queue_); }
    [[nodiscard]] std::int64_t next_in_queue() noexcept { return queue_.data()[started_++]; }
    [[nodiscard]] row_table saved_states() const noexcept {
        return {storage_of(saved_).layout.base, slots_->states().stride};
    }
    [[nodiscard]] row_table best_points() const noexcept {
        return slots_->next_states().from_byte(trial_offset + points_.stride);
    }

    void make_slots() {
        slots_.reset();
        slots_ = std::make_unique<slots<Space>>(state_, next_(is_careful_), scalar::reported);
        reports_.resize(static_cast<std::size_t>(slots_->length() * scalar::reported));
    }

    void turn_to_those_put_aside() {
        queue_ = std::exchange(put_aside_, {});
        started_ = 0;
        is_careful_ = true;
        make_slots();
    }

    /// Evaluates every problem at its start, so that the first progress report covers them all.
    void survey() {
        for (; is_anyone_waiting(); problem_in_.clear()) {
            start_in_all_slots();
            slots_->run(std::ssize(problem_in_), reports_.data());
            for (std::int64_t slot = 0; slot < std::ssize(problem_in_); ++slot) record(slot);
        }
        started_ = 0;
    }

    void start_in_all_slots() {
        fresh_.clear();
        while (std::ssize(problem_in_) < slots_->length() && is_anyone_waiting()) {
            problem_in_.push_back(next_in_queue());
            fresh_.add(std::ssize(problem_in_) - 1, problem_in_.back());
        }
        load_fresh();
    }

    /// Fills the slots in `fresh_` with their problems' data and states. A problem that was put aside resumes its
    /// state.
    void load_fresh() const {
        const row_table states = slots_->states();
        if (is_careful_) {
            slots_->copy(states, saved_states(), states.stride, fresh_);
        } else {
            slots_->copy(states, {storage_of(zeros_).layout.base, 0}, trial_offset, fresh_);
            slots_->copy(states.from_byte(trial_offset), points_, points_.stride, fresh_);
        }
        slots_->load_data(fresh_);
    }

    [[nodiscard]] const R* report_of(std::int64_t slot) const { return reports_.data() + slot * scalar::reported; }

    const fit_outcome& record(std::int64_t slot) {
        // In the order of `lanes::marquardt_status`.
        constexpr fit_status statuses[] = {fit_status::stopped, fit_status::converged, fit_status::stalled,
                                           fit_status::out_of_steps, fit_status::not_finite};
        const R* report = report_of(slot);
        const auto size = static_cast<double>(report[scalar::size]);
        return outcomes_.data()[problem_in_.data()[slot]] = {
                   statuses[static_cast<int>(report[scalar::status])], size * size / 2,
                   static_cast<double>(report[scalar::gradient]),
                   static_cast<std::int64_t>(report[scalar::evaluations]) - 1};
    }

    /// Takes a step in each slot, and copies out the points of the searches that end or are put aside. Returns the
    /// number of steps taken, which leaves out evaluations of a start.
    std::int64_t advance() {
        slots_->run(std::ssize(problem_in_), reports_.data());
        const bool puts_aside = !is_careful_ && slots_->moves_items() && slots_->has_many_items();
        leaving_.clear();
        row_pairs saving;
        std::int64_t steps = 0;
        for (std::int64_t slot = 0; slot < std::ssize(problem_in_); ++slot) {
            std::int64_t& problem = problem_in_.data()[slot];
            if (problem == idle) continue;
            const R* report = report_of(slot);
            steps += report[scalar::evaluations] > 1 ? 1 : 0;
            if (report[scalar::status] != R{lanes::still_searching}) {
                include(record(slot), ended_);
                ++ended_count_;
            } else if (puts_aside && report[scalar::is_delicate] != 0) {
                record(slot);
                saving.add(put_aside_.emplace_back(problem), slot);
            } else {
                continue;
            }
            leaving_.add(std::exchange(problem, idle), slot);
        }
        slots_->copy(points_, best_points(), points_.stride, leaving_);
        if (saving.to.empty()) return steps;
        if (!saved_) saved_ = make_owned<Space>(state_.type());
        slots_->copy(saved_states(), slots_->next_states(), saved_states().stride, saving);
        return steps;
    }

    /// Gives the slots that have fallen free to waiting problems. If none waits, the searches in the last slots move
    /// into them, so that a run covers fewer slots.
    void refill() {
        slots_->keep_next_states(std::ssize(problem_in_));
        if (!slots_->moves_items()) return;
        fresh_.clear();
        row_pairs moved, moved_data;
        for (const std::int64_t slot : leaving_.from) {
            if (is_anyone_waiting()) {
                fresh_.add(slot, problem_in_.data()[slot] = next_in_queue());
                continue;
            }
            while (!problem_in_.empty() && problem_in_.back() == idle) problem_in_.pop_back();
            if (slot >= std::ssize(problem_in_)) break;
            moved.add(slot, std::ssize(problem_in_) - 1);
            moved_data.add(slot, problem_in_.data()[slot] = problem_in_.back());
            problem_in_.pop_back();
        }
        load_fresh();
        slots_->copy(slots_->states(), slots_->next_states(), slots_->states().stride, moved);
        slots_->load_data(moved_data);
    }

    void deliver_best_points() {
        leaving_.clear();
        for (std::int64_t slot = 0; slot < std::ssize(problem_in_); ++slot) {
            if (problem_in_.data()[slot] != idle) leaving_.add(problem_in_.data()[slot], slot);
        }
        slots_->copy(points_, best_points(), points_.stride, leaving_);
    }

    /// A problem that is not finite does not spoil the total of the others.
    static void include(const fit_outcome& outcome, fit_progress& total) noexcept {
        if (outcome.status == fit_status::not_finite) return;
        total.value += outcome.value;
        total.gradient = std::max(total.gradient, outcome.gradient);
    }

    [[nodiscard]] fit_progress progress(std::int64_t step) {
        fit_progress total = ended_;
        for (std::int64_t slot = 0; slot < std::ssize(problem_in_); ++slot) {
            if (problem_in_.data()[slot] != idle) include(record(slot), total);
        }
        const auto include_waiting = [&](std::int64_t problem) { include(outcomes_.data()[problem], total); };
        std::for_each(queue_.begin() + started_, queue_.end(), include_waiting);
        std::for_each(put_aside_.begin(), put_aside_.end(), include_waiting);
        return {step, total.value, total.gradient, unfinished()};
    }

    value state_;
    std::function<value(bool)> next_;
    row_table points_;
    /// `zeros_` holds the scalars of a fresh state. `saved_` has a row for each problem's state, and is allocated when
    /// the first problem is put aside.
    value zeros_, saved_;
    std::vector<fit_outcome> outcomes_;
    /// `queue_` lists the problems for the present kind of step, and the first `started_` of them have had a slot.
    /// `put_aside_` lists those that wait for the careful step.
    std::vector<std::int64_t> queue_, put_aside_;
    std::int64_t started_ = 0, ended_count_ = 0;
    bool is_careful_ = false;
    std::unique_ptr<slots<Space>> slots_;
    std::vector<R> reports_;
    /// The problem in each slot that is in use, or `idle`.
    std::vector<std::int64_t> problem_in_;
    /// The total loss and the largest gradient of the searches that have ended.
    fit_progress ended_{};
    /// `fresh_` pairs slots with the problems that enter them, and `leaving_` problems with the slots that they leave.
    row_pairs fresh_, leaving_;
};

}  // namespace ream::inline REAM_TARGET::detail

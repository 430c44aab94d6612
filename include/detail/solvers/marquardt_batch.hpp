// Runs the Levenberg-Marquardt searches of a batch to their ends. A search that ends leaves its slot to the next.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <utility>
#include <vector>

#include "../engine/slots.hpp"
#include "../ops/marquardt/state.hpp"
#include "fit.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class R, class Space>
class marquardt_batch {
    using scalar = lanes::marquardt_scalar;

public:
    /// `state` stands for the states of all problems, and `next` for those a step later. `points` has a row of n
    /// parameters for each, which go from the starts to the answers.
    marquardt_batch(const value& state, const value& next, R* points, std::int64_t n)
        : slots_(state, next, scalar::reported),
          points_{reinterpret_cast<char*>(points), n * bytes},
          zeros_(make_owned<Space>(result<R>(shape{int{scalar::count}}))),
          outcomes_(static_cast<std::size_t>(batch_size(state.shape())), {fit_status::stopped, 0, 0, 0}),
          reports_(static_cast<std::size_t>(slots_.length() * scalar::reported)) {
        backend<Space>::zero(storage_of(zeros_).layout.base, bytes_of(zeros_.type()));
    }

    [[nodiscard]] std::vector<fit_outcome> run(const fit_callback& callback) && {
        if (callback) survey();
        bool goes_on = !callback || report_progress(callback, progress(0));
        if (goes_on) start_in_all_slots();
        // A report is due when there have been as many steps as there were problems unfinished.
        std::int64_t reports = 0, due = unfinished();
        while (goes_on && unfinished() > 0) {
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

    [[nodiscard]] std::int64_t problems() const noexcept { return std::ssize(outcomes_); }
    [[nodiscard]] std::int64_t unfinished() const noexcept { return problems() - ended_count_; }

    /// Gives every problem the outcome of its start, so that the first report covers them all.
    void survey() {
        for (; started_ < problems(); problem_in_.clear()) {
            start_in_all_slots();
            slots_.run(std::ssize(problem_in_), reports_.data());
            for (std::int64_t slot = 0; slot < std::ssize(problem_in_); ++slot) record(slot);
        }
        started_ = 0;
    }

    void start_in_all_slots() {
        fresh_.clear();
        while (std::ssize(problem_in_) < slots_.length() && started_ < problems()) {
            fresh_.add(std::ssize(problem_in_), started_);
            problem_in_.push_back(started_++);
        }
        load_fresh();
    }

    void load_fresh() const {
        slots_.copy(slots_.states(), {storage_of(zeros_).layout.base, 0}, trial_offset, fresh_);
        slots_.copy(slots_.states().from_byte(trial_offset), points_, points_.stride, fresh_);
        slots_.load_data(fresh_);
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

    /// Takes a step in each slot, and delivers the searches that end. Returns how many went beyond their start.
    std::int64_t advance() {
        slots_.run(std::ssize(problem_in_), reports_.data());
        ending_.clear();
        std::int64_t steps = 0;
        for (std::int64_t slot = 0; slot < std::ssize(problem_in_); ++slot) {
            std::int64_t& problem = problem_in_.data()[slot];
            if (problem == idle) continue;
            steps += report_of(slot)[scalar::evaluations] > 1 ? 1 : 0;
            if (report_of(slot)[scalar::status] == R{lanes::still_searching}) continue;
            include(record(slot), ended_);
            ending_.add(std::exchange(problem, idle), slot);
        }
        ended_count_ += std::ssize(ending_.to);
        slots_.copy(points_, slots_.next_states().from_byte(trial_offset), points_.stride, ending_);
        return steps;
    }

    /// When no problem waits, the last searches move up into the idle slots, so that a run can end sooner.
    void refill() {
        slots_.keep_next_states(std::ssize(problem_in_));
        if (!slots_.moves_items()) return;
        fresh_.clear();
        row_pairs moved, moved_data;
        for (const std::int64_t slot : ending_.from) {
            if (started_ < problems()) {
                fresh_.add(slot, problem_in_.data()[slot] = started_++);
                continue;
            }
            while (!problem_in_.empty() && problem_in_.back() == idle) problem_in_.pop_back();
            if (slot >= std::ssize(problem_in_)) break;
            moved.add(slot, std::ssize(problem_in_) - 1);
            moved_data.add(slot, problem_in_.data()[slot] = problem_in_.back());
            problem_in_.pop_back();
        }
        load_fresh();
        slots_.copy(slots_.states(), slots_.next_states(), slots_.states().stride, moved);
        slots_.load_data(moved_data);
    }

    void deliver_best_points() {
        ending_.clear();
        for (std::int64_t slot = 0; slot < std::ssize(problem_in_); ++slot) {
            if (problem_in_.data()[slot] != idle) ending_.add(problem_in_.data()[slot], slot);
        }
        slots_.copy(points_, slots_.next_states().from_byte(trial_offset + points_.stride), points_.stride, ending_);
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
        for (std::int64_t waiting = started_; waiting < problems(); ++waiting)
            include(outcomes_.data()[waiting], total);
        return {step, total.value, total.gradient, unfinished()};
    }

    slots<Space> slots_;
    row_table points_;
    value zeros_;
    std::vector<fit_outcome> outcomes_;
    std::vector<R> reports_;
    /// Of each slot in use.
    std::vector<std::int64_t> problem_in_;
    std::int64_t started_ = 0, ended_count_ = 0;
    /// The value and the gradient of the searches that have ended.
    fit_progress ended_{};
    /// Slots and the problems that they take up; problems and the slots in which they end.
    row_pairs fresh_, ending_;
};

}  // namespace ream::inline REAM_TARGET::detail

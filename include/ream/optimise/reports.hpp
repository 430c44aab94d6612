// What an optimiser tells its caller, along the way and at the end.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "../../detail/base/errors.hpp"

namespace ream {

/// For a batch of problems, the value is their sum and the gradient the steepest of all.
struct fit_progress {
    std::int64_t step;
    double value;
    /// The largest magnitude in the gradient.
    double gradient;
    std::int64_t unfinished;
};

/// Called at the start and after each step. Returning false stops the fit.
using fit_callback = std::function<bool(const fit_progress&)>;

enum class fit_status {
    converged,
    /// No step lowers the loss any further, although the test of convergence fails.
    stalled,
    out_of_steps,
    /// By the callback.
    stopped,
    /// The loss or its gradient is NaN or infinite.
    not_finite,
};

struct fit_outcome {
    fit_status status;
    double value, gradient;
    std::int64_t steps;
};

template <class Parameters>
struct fit_result {
    /// Evaluated, in the form of the start.
    Parameters parameters;
    /// One for each problem.
    std::vector<fit_outcome> outcomes;

    [[nodiscard]] REAM_PER_TARGET bool converged() const noexcept {
        return std::all_of(outcomes.begin(), outcomes.end(),
                           [](const fit_outcome& o) { return o.status == fit_status::converged; });
    }
    [[nodiscard]] REAM_PER_TARGET double value() const noexcept {
        double total = 0;
        for (const fit_outcome& o : outcomes) total += o.value;
        return total;
    }
};

template <class Parameters, class Covariance>
struct least_squares_result : fit_result<Parameters> {
    /// Empty unless the options asked for it.
    std::optional<Covariance> estimated_covariance;

    /// A matrix for each problem, over the entries of its parameters: member after member, each by rows.
    [[nodiscard]] REAM_PER_TARGET const Covariance& covariance() const {
        if (!estimated_covariance) {
            detail::fail<error>("least_squares",
                                "no covariance was computed; set the option .covariance = fit_covariance::scaled");
        }
        return *estimated_covariance;
    }
};

}  // namespace ream

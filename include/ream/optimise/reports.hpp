// What an optimiser or a least-squares fit tells its caller, along the way and at the end.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "../../detail/base/errors.hpp"

namespace ream {

/// The state of a fit, as its callback sees it.
struct fit_progress {
    /// The number of steps so far, which is 0 at the start. In a batch, `lbfgs` gives the most that any problem has
    /// taken, and `least_squares` counts its calls of the callback.
    std::int64_t step;
    /// The loss, summed over the problems. `least_squares` leaves out those that ended as `fit_status::not_finite`.
    double value;
    /// The largest magnitude of any entry of the gradient, over all the problems.
    double gradient;
    /// How many problems have not ended yet.
    std::int64_t unfinished;
};

/// A function that is told the progress of a fit. It returns true to go on, or false to stop the fit.
using fit_callback = std::function<bool(const fit_progress&)>;

/// Why the search for one problem ended.
enum class fit_status {
    /// The method's test of convergence holds.
    converged,
    /// No step lowers the loss any further, although the test of convergence fails.
    stalled,
    /// The problem has taken all the `steps` that the options allow.
    out_of_steps,
    /// The callback returned false.
    stopped,
    /// The loss or its gradient is NaN or infinite. For `lbfgs` and `least_squares` that can only be at the start,
    /// which is then returned.
    not_finite,
};

/// How the search for one problem ended.
///
/// For `least_squares`, `value` is half the sum of the squares or robust losses, and `gradient` leaves out the
/// parameters that a bound holds back.
struct fit_outcome {
    /// Why the search ended.
    fit_status status;
    double value,  ///< The loss at the returned parameters.
        gradient;  ///< The largest magnitude of any entry of the gradient there.
    /// How many steps the problem took.
    std::int64_t steps;
};

/// The result of `adam` or `lbfgs`: the parameters that were found, and how each problem ended.
template <class Parameters>
struct fit_result {
    /// The parameters at the end, evaluated, in the form of the start: an array, a map or a tuple.
    Parameters parameters;
    /// An outcome for each problem, in row-major order of the batch.
    std::vector<fit_outcome> outcomes;

    /// Whether every problem converged.
    [[nodiscard]] REAM_PER_TARGET bool converged() const noexcept {
        return std::all_of(outcomes.begin(), outcomes.end(),
                           [](const fit_outcome& o) { return o.status == fit_status::converged; });
    }
    /// The loss at the end, summed over the problems.
    [[nodiscard]] REAM_PER_TARGET double value() const noexcept {
        double total = 0;
        for (const fit_outcome& o : outcomes) total += o.value;
        return total;
    }
};

/// The result of `least_squares`: a @ref ream::fit_result that can also hold the covariance of the parameters.
template <class Parameters, class Covariance>
struct least_squares_result : fit_result<Parameters> {
    /// What `covariance()` returns. It is empty unless the options asked for a covariance.
    std::optional<Covariance> estimated_covariance;

    /// The covariance of each problem's parameters, as an array of shape (…, n, n) with the batch of the problems.
    ///
    /// The n real numbers of a problem are ordered member after member of the start, each member by rows, and a complex
    /// member's real parts before its imaginary parts.
    /// @throws error Unless the option `covariance` asked for it.
    [[nodiscard]] REAM_PER_TARGET const Covariance& covariance() const {
        if (!estimated_covariance) {
            detail::fail<error>("least_squares",
                                "no covariance was computed; set the option .covariance = fit_covariance::scaled");
        }
        return *estimated_covariance;
    }
};

}  // namespace ream

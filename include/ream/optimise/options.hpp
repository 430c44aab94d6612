// The settings of the optimisers.
#pragma once

#include <cstdint>
#include <optional>

#include "reports.hpp"

namespace ream {

struct adam_options {
    std::int64_t steps = 1000;
    double rate = 1e-3;
    double beta1 = 0.9;
    double beta2 = 0.999;
    /// The default shrinks to 10⁻⁴ of the largest gradient so far, if that is less. Any other value is used as it is.
    double epsilon = 1e-8;
    /// If positive, stops once no magnitude in the gradient is above this.
    double tolerance = 0;
    /// May refill arrays that f captured, such as a minibatch: the next step reads them again.
    fit_callback progress{};
};

struct lbfgs_options {
    std::int64_t steps = 1000;
    /// If set, a problem has converged once no magnitude in its gradient is above this. The default test depends on no
    /// units: it compares the gradient with its own change when the parameters are nudged.
    std::optional<double> tolerance{};
    /// How many past steps shape the next.
    std::int64_t memory = 10;
    /// The first axes of every parameter count independent problems, and f returns a loss for each.
    int batch_axes = 0;
    fit_callback progress{};
};

}  // namespace ream

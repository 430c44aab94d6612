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

/// How each entry r of a residual counts, where c is the `loss_scale`. All are r² for small r.
enum class fit_loss : std::uint8_t {
    /// r².
    squared,
    /// r² up to c, and then 2 c |r| - c².
    huber,
    /// 2 c² (√(1 + r² / c²) - 1).
    soft_l1,
    /// c² log(1 + r² / c²).
    cauchy,
};

enum class fit_covariance : std::uint8_t {
    none,
    /// s² (JᵀJ)⁻¹, where s² is the sum of squares over the degrees of freedom: the noise is estimated from the fit.
    scaled,
    /// (JᵀJ)⁻¹: each residual has been divided by its known standard deviation.
    absolute,
};

struct least_squares_options {
    /// For each problem. A step evaluates the residual and its Jacobian once, whether or not it is accepted.
    std::int64_t steps = 1000;
    /// A problem has converged once a Gauss-Newton step would change its residual by no more than this share of the
    /// residual's norm. The default is √ε / 2.
    std::optional<double> tolerance{};
    /// The first axes of every parameter, and of the residual, count independent problems.
    int batch_axes = 0;
    fit_loss loss = fit_loss::squared;
    /// The size of a residual, in its own units, from which a robust loss takes it for an outlier.
    double loss_scale = 1;
    fit_covariance covariance = fit_covariance::none;
    fit_callback progress{};
};

/// As `least_squares_options`.
struct find_least_squares_options {
    std::int64_t steps = 1000;
    std::optional<double> tolerance{};
    fit_loss loss = fit_loss::squared;
    double loss_scale = 1;
};

struct find_root_options {
    std::int64_t steps = 1000;
    /// An entry of f that is no larger than this counts as zero. So does one that rounding in x explains.
    double tolerance = 0;
};

/// Each is a number for all parameters, or has the form of the start, with members that broadcast to its members. An
/// infinity is no bound, and equal bounds fix a parameter.
template <class Lower, class Upper>
struct fit_bounds {
    Lower lower;
    Upper upper;
};

template <class Lower, class Upper>
fit_bounds(Lower, Upper) -> fit_bounds<Lower, Upper>;

}  // namespace ream

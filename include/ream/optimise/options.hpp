// The options of the optimisers, the least-squares fits and the root finder.
#pragma once

#include <cstdint>
#include <optional>

#include "reports.hpp"

namespace ream {

/// The options of `adam`.
struct adam_options {
    /// The most steps to take.
    std::int64_t steps = 1000;
    /// The learning rate, in the units of the parameters. It must be positive.
    double rate = 1e-3;
    /// The decay of the running mean of the gradient, in [0, 1).
    double beta1 = 0.9;
    /// The decay of the running mean of the squared gradient, in [0, 1).
    double beta2 = 0.999;
    /// A positive number that is added to the denominator of each step, in the units of the gradient.
    ///
    /// So that a loss in small units still moves, the default of 10⁻⁸ shrinks to 10⁻⁴ of the largest gradient so far,
    /// if that is less. Any other value is used as it is.
    double epsilon = 1e-8;
    /// The fit has converged once no entry of the gradient is larger than this in magnitude.
    ///
    /// If this is 0 and `progress` is set, the fit takes all its steps, since a zero gradient may be that of one
    /// minibatch only.
    double tolerance = 0;
    /// If set, is called at the start and after each step. It may refill arrays that the loss captured, as with the
    /// next minibatch, and the next step reads them again.
    fit_callback progress{};
};

/// The options of `lbfgs`.
struct lbfgs_options {
    /// The most steps for each problem. A step may evaluate the loss several times.
    std::int64_t steps = 1000;
    /// If set, a problem has converged once no entry of its gradient is larger than this in magnitude.
    ///
    /// If unset, `lbfgs` tests for a minimum in a way that depends on no units, and asks for nearly all the accuracy
    /// that rounding allows.
    std::optional<double> tolerance{};
    /// How many past steps are kept to estimate the curvature. It must be positive.
    std::int64_t memory = 10;
    /// How many leading axes of every parameter count independent problems. Each problem has its own history, line
    /// search and outcome.
    int batch_axes = 0;
    /// If set, is called at the start, and then each time that a problem has taken a step.
    fit_callback progress{};
};

/// What a least-squares fit adds up for each entry r of the residual, where c is the `loss_scale`.
///
/// All are close to r² for small r. The robust ones, which are all but `squared`, give outliers less weight. The real
/// and imaginary parts of a complex entry count as two entries.
enum class fit_loss : std::uint8_t {
    /// Ordinary least squares: r².
    squared,
    /// Huber's loss: r² for |r| ≤ c, and 2 c |r| − c² beyond.
    huber,
    /// A smooth form of Huber's loss: 2 c² (√(1 + r² / c²) − 1).
    soft_l1,
    /// The Cauchy loss: c² log(1 + r² / c²).
    cauchy,
};

/// Which covariance of the parameters `least_squares` computes. J is the m×n Jacobian of a problem's residual at the
/// solution.
enum class fit_covariance : std::uint8_t {
    /// No covariance is computed.
    none,
    /// s² (JᵀJ)⁻¹, where s² is the sum of squares divided by m − n. Use it when the noise is unknown, and the same in
    /// every residual.
    scaled,
    /// (JᵀJ)⁻¹. Use it when each residual has been divided by its known standard deviation.
    absolute,
};

/// The options of `least_squares`.
struct least_squares_options {
    /// The most steps for each problem. A step evaluates the residual and its Jacobian once, and counts whether or not
    /// it is accepted.
    std::int64_t steps = 1000;
    /// A problem has converged once a Gauss-Newton step would change its residual by no more than this fraction of the
    /// residual's norm. The default is √ε / 2, where ε is the machine epsilon.
    std::optional<double> tolerance{};
    /// How many leading axes of every parameter, and of the residual, count independent problems.
    int batch_axes = 0;
    /// The function of each entry of the residual that is summed: its square, or a robust loss.
    fit_loss loss = fit_loss::squared;
    /// The size beyond which a robust loss treats an entry as an outlier, in the units of the residual. It must be
    /// positive and finite.
    double loss_scale = 1;
    /// Which covariance of the parameters to compute, if any.
    fit_covariance covariance = fit_covariance::none;
    /// If set, is called at the start, and then each time that the unfinished problems have taken one step each on
    /// average.
    ///
    /// If it stops the fit, each problem keeps its best point so far. It must not change arrays that the residual
    /// captured.
    fit_callback progress{};
};

/// The options of `find_least_squares`. They mean the same as in @ref ream::least_squares_options.
struct find_least_squares_options {
    /// The most steps for each item. An item that has not converged by then fails.
    std::int64_t steps = 1000;
    /// The relative change of the residual at which an item has converged. The default is √ε / 2.
    std::optional<double> tolerance{};
    /// The function of each entry of the residual that is summed: its square, or a robust loss.
    fit_loss loss = fit_loss::squared;
    /// The size beyond which a robust loss treats an entry as an outlier.
    double loss_scale = 1;
};

/// The options of `find_root`.
struct find_root_options {
    /// The most steps for each item. A step evaluates f and its Jacobian once.
    std::int64_t steps = 1000;
    /// How far from zero each entry of f may be at a root, beyond what the rounding of x explains. It decides whether
    /// an item fails, and does not end the search sooner.
    double tolerance = 0;
};

/// Lower and upper bounds on the parameters of a least-squares fit: `fit_bounds{lower, upper}`.
///
/// Each is one number for all the parameters, or has the form of the start, with members that broadcast to the start's
/// members. An infinity, or a key that a map leaves out, is no bound. Equal bounds fix a parameter.
template <class Lower, class Upper>
struct fit_bounds {
    /// The least value of each parameter.
    Lower lower;
    /// The greatest value of each parameter.
    Upper upper;
};

/// Deduces the types of `fit_bounds{lower, upper}`.
template <class Lower, class Upper>
fit_bounds(Lower, Upper) -> fit_bounds<Lower, Upper>;

}  // namespace ream

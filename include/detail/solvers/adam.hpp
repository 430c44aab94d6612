// Adam (Kingma and Ba, "Adam: a method for stochastic optimization", 2015).
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "fit.hpp"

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

inline namespace REAM_TARGET {

/// Minimises the sum of the 1 x 1 matrices that f returns. The parameters are an array, a map or a tuple.
template <class Function, detail::expression_tree Parameters>
[[nodiscard]] auto adam(Function&& f, const Parameters& start, const adam_options& o = {}) {
    using packed = detail::packed_parameters<Parameters>;
    using T = typename packed::T;
    using R = detail::real_t<T>;
    using space = typename packed::space;
    if (!(o.rate > 0 && o.epsilon > 0 && o.beta1 >= 0 && o.beta1 < 1 && o.beta2 >= 0 && o.beta2 < 1) || o.steps < 0) {
        detail::fail("adam", "rate and epsilon must be positive, the betas in [0, 1), and steps not negative");
    }
    packed p("adam", start, 0);
    array<T, dynamic, dynamic, space> m(p.point.shape());
    array<R, dynamic, dynamic, space> root_v(p.point.shape()), factors(shape{3});
    constexpr R tiny = std::numeric_limits<R>::min();
    constexpr double epsilon_share = 1e-4;

    const auto [loss, tracked_gradient] = p.loss_and_gradient(f);
    const detail::masked_traps masked;
    const auto g = stop_gradient(tracked_gradient);
    const auto steepest = maximum(detail::reduce<detail::lanes::maximum_fn, R>(abs(g), detail::matrix_axes), 0);
    const auto next_m = stop_gradient(o.beta1 * m + (1 - o.beta1) * g);
    // The second moment is kept as its root, since the square of a gradient can overflow or vanish.
    const auto unit = stop_gradient(maximum(maximum(root_v, abs(g)), tiny));
    const auto next_root_v =
        stop_gradient(unit * sqrt(o.beta2 * square(root_v / unit) + (1 - o.beta2) * square(abs(g) / unit)));
    const auto epsilon = stop_gradient(maximum(index(factors, 0, 2), minimum(epsilon_share * steepest, o.epsilon)));
    const auto move = index(factors, 0, 0) * (next_m / (index(factors, 0, 1) * next_root_v + epsilon));
    plan step(loss, steepest, p.point - move, next_m, next_root_v);

    // A callback may change the data, so a zero gradient then speaks for one minibatch only. The fit takes all its
    // steps, and has converged if it ends with a long run of zero gradients.
    const bool may_stop_early = o.tolerance > 0 || !o.progress;
    const std::int64_t long_run = std::clamp<std::int64_t>(o.steps, 1, 99) + 1;
    std::int64_t flat_run = 0;
    double least_epsilon = o.epsilon == adam_options{}.epsilon ? tiny : o.epsilon;
    for (std::int64_t t = 0;; ++t) {
        const auto count = static_cast<double>(t + 1);
        const R next_factors[] = {static_cast<R>(o.rate / (1 - std::pow(o.beta1, count))),
                                  static_cast<R>(1 / std::sqrt(1 - std::pow(o.beta2, count))),
                                  static_cast<R>(least_epsilon)};
        detail::backend<space>::upload(factors.data(), next_factors, sizeof next_factors);
        const auto& [value, gradient, point, first_moment, second_moment_root] = step.run();
        fit_outcome now{fit_status::converged, value.item(), gradient.item(), t};
        flat_run = now.gradient <= o.tolerance ? flat_run + 1 : 0;
        const bool converged = may_stop_early ? flat_run > 0 : t == o.steps && flat_run >= long_run;
        const bool goes_on = detail::report_progress(o.progress, {t, now.value, now.gradient, converged ? 0 : 1});
        if (!std::isfinite(now.value) || !std::isfinite(now.gradient)) {
            now.status = fit_status::not_finite;
        } else if (!converged) {
            now.status = goes_on ? fit_status::out_of_steps : fit_status::stopped;
        }
        if (now.status != fit_status::out_of_steps || t == o.steps) return p.result({now});
        least_epsilon = std::max(least_epsilon, std::min(epsilon_share * now.gradient, o.epsilon));
        p.point = point;
        m = first_moment;
        root_v = second_moment_root;
    }
}

}  // namespace REAM_TARGET
}  // namespace ream

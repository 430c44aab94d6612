// The loop behind `adam` (Kingma and Ba, "Adam: a method for stochastic optimization", 2015). Each step runs one plan.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>

#include "../../ream/optimise/options.hpp"
#include "fit.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class Function, expression_tree Parameters>
[[nodiscard]] auto run_adam(Function& f, const Parameters& start, const adam_options& o) {
    using packed = packed_parameters<Parameters>;
    using T = typename packed::T;
    using R = real_t<T>;
    using space = typename packed::space;
    packed p("adam", start, 0);
    array<T, dynamic, dynamic, space> m(p.point.shape());
    array<R, dynamic, dynamic, space> root_v(p.point.shape()), factors(shape{3});
    constexpr R tiny = std::numeric_limits<R>::min();
    constexpr double epsilon_share = 1e-4;

    const auto [loss, tracked_gradient] = p.loss_and_gradient(f);
    const masked_traps masked;
    const auto g = stop_gradient(tracked_gradient);
    const auto steepest = maximum(reduce<lanes::maximum_fn, R>(abs(g), matrix_axes), 0);
    const auto next_m = stop_gradient(o.beta1 * m + (1 - o.beta1) * g);
    // The second moment is kept as its square root, since the square of a gradient can overflow or underflow.
    const auto unit = stop_gradient(maximum(maximum(root_v, abs(g)), tiny));
    const auto next_root_v =
        stop_gradient(unit * sqrt(o.beta2 * square(root_v / unit) + (1 - o.beta2) * square(abs(g) / unit)));
    const auto epsilon = stop_gradient(maximum(index(factors, 0, 2), minimum(epsilon_share * steepest, o.epsilon)));
    const auto move = index(factors, 0, 0) * (next_m / (index(factors, 0, 1) * next_root_v + epsilon));
    plan step(loss, steepest, p.point - move, next_m, next_root_v);

    // A callback may change the data, and then a zero gradient says something about one minibatch only. With a callback
    // and no tolerance, the fit takes all its steps, and has converged if it ends with a long run of zero gradients.
    const bool may_stop_early = o.tolerance > 0 || !o.progress;
    const std::int64_t long_run = std::clamp<std::int64_t>(o.steps, 1, 99) + 1;
    std::int64_t flat_run = 0;
    double least_epsilon = o.epsilon == adam_options{}.epsilon ? tiny : o.epsilon;
    for (std::int64_t t = 0;; ++t) {
        const auto count = static_cast<double>(t + 1);
        const R next_factors[] = {static_cast<R>(o.rate / (1 - std::pow(o.beta1, count))),
                                  static_cast<R>(1 / std::sqrt(1 - std::pow(o.beta2, count))),
                                  static_cast<R>(least_epsilon)};
        backend<space>::upload(factors.data(), next_factors, sizeof next_factors);
        const auto& [value, gradient, point, first_moment, second_moment_root] = step.run();
        fit_outcome now{fit_status::converged, value.item(), gradient.item(), t};
        flat_run = now.gradient <= o.tolerance ? flat_run + 1 : 0;
        const bool converged = may_stop_early ? flat_run > 0 : t == o.steps && flat_run >= long_run;
        const bool goes_on = report_progress(o.progress, {t, now.value, now.gradient, converged ? 0 : 1});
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

}  // namespace ream::inline REAM_TARGET::detail

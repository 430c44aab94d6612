// Adam (Kingma and Ba, "Adam: a method for stochastic optimization", 2015).
#pragma once

#include <cmath>

#include "fit.hpp"

namespace ream {

struct adam_options {
    std::int64_t steps = 1000;
    double rate = 1e-3;
    double beta1 = 0.9;
    double beta2 = 0.999;
    double epsilon = 1e-8;
    /// Stops once no magnitude in the gradient is above this.
    double tolerance = 0;
    /// May refill arrays that f captured, such as a minibatch: the next step reads them again.
    fit_callback progress{};
};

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
    array<R, dynamic, dynamic, space> v(p.point.shape()), corrections(shape{2});

    const auto [loss, tracked_gradient] = p.loss_and_gradient(f);
    const detail::masked_traps masked;
    const auto g = stop_gradient(tracked_gradient);
    const auto next_m = stop_gradient(o.beta1 * m + (1 - o.beta1) * g);
    const auto next_v = stop_gradient(o.beta2 * v + (1 - o.beta2) * square(abs(g)));
    const auto move = index(corrections, 0, 0) * next_m / (sqrt(index(corrections, 0, 1) * next_v) + o.epsilon);
    const auto steepest = maximum(detail::reduce<detail::lanes::maximum_fn, R>(abs(g), detail::matrix_axes), 0);
    plan step(loss, steepest, p.point - move, next_m, next_v);

    for (std::int64_t t = 0;; ++t) {
        const auto count = static_cast<double>(t + 1);
        const R factors[] = {static_cast<R>(o.rate / (1 - std::pow(o.beta1, count))),
                             static_cast<R>(1 / (1 - std::pow(o.beta2, count)))};
        detail::backend<space>::upload(corrections.data(), factors, sizeof factors);
        const auto& [value, gradient, point, first_moment, second_moment] = step.run();
        fit_outcome now{fit_status::converged, value.item(), gradient.item(), t};
        const bool goes_on =
            detail::report_progress(o.progress, {t, now.value, now.gradient, now.gradient <= o.tolerance ? 0 : 1});
        if (!std::isfinite(now.value) || !std::isfinite(now.gradient)) {
            now.status = fit_status::not_finite;
        } else if (now.gradient > o.tolerance) {
            now.status = goes_on ? fit_status::out_of_steps : fit_status::stopped;
        }
        if (now.status != fit_status::out_of_steps || t == o.steps) return p.result({now});
        p.point = point;
        m = first_moment;
        v = second_moment;
    }
}

}  // namespace ream

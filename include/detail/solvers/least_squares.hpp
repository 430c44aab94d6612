// The driver of `least_squares`, which evaluates at once. It builds the graph of one step, runs the searches, and
// estimates the covariance of their answers.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "../../ream/core/status.hpp"
#include "../ops/solve_triangular/op.hpp"
#include "marquardt.hpp"
#include "marquardt_batch.hpp"
#include "real_columns.hpp"

namespace ream::inline REAM_TARGET::detail {

/// (JᵀJ)⁻¹ = R⁻¹ R⁻ᵀ, times the variance of the residuals if `kind` is `scaled`. It is infinite where the residuals do
/// not determine all the parameters, and zero for parameters that their bounds fix.
template <class R, class Space>
[[nodiscard]] value covariance_at(const marquardt<R, Space>& method, const typename marquardt<R, Space>::linearised& at,
                                  fit_covariance kind) {
    using steps = marquardt<R, Space>;
    using numbers = typename steps::numbers;
    const std::int64_t n = cols(at.factor.shape()) - 1;
    const numbers identity(value_as<R, Space>(eye<R>(n)));
    const numbers is_free(method.lower ? stepwise<Space>(where(method.is_fixed(), R(0), R(1)))
                                       : value_as<R, Space>(full<R>({n, 1}, 1)));
    const numbers all_columns = steps::held(block(at.factor, 0, 0, n, n));
    const auto with_fixed_pinned = [&] {
        const numbers pinned = steps::held(identity * (1 - is_free));
        return numbers(method.triangle_of(to_value<Space>(concat(all_columns, pinned, -2))));
    };
    const numbers r = method.lower ? with_fixed_pinned() : all_columns;
    const numbers freedom = steps::held(static_cast<R>(at.residuals) - sum(is_free));
    const numbers noise = kind == fit_covariance::scaled
                              ? steps::held(norm(slice(at.factor, -1, n, n + 1)) / sqrt(freedom))
                              : numbers(value_as<R, Space>(R(1)));
    const numbers inverse = steps::held(substitute_silently(r, identity, upper)),
                  lengths = steps::held(transpose(norm(r, -2)));
    const numbers root = steps::held(inverse * (is_free * noise));
    // The norm of row j of the inverse is one over the distance of column j from the span of the other columns.
    const auto is_dependent =
        steps::held(isfinite(lengths) && !(norm(inverse, -1) * lengths < 1 / lanes::dependent_share<R>));
    const auto is_unknown = steps::held(any(is_dependent) || freedom < R(kind == fit_covariance::scaled ? 1 : 0));
    return stepwise<Space>(where(is_unknown, std::numeric_limits<R>::infinity(), matmul(root, transpose(root))));
}

/// If the graph does not prove that the problems are independent, the Jacobian checks that when it is evaluated, and
/// has a status. This evaluates the status at the start, and throws if any problems are coupled.
template <class Space, class Slopes>
void require_independent_problems(const Slopes& slopes, const value& state, const value& first_state) {
    const value jacobians = value_as<typename Slopes::value_type, Space>(slopes);
    if (!jacobians.producer().has_status()) return;
    const value statuses = status_value(jacobians);
    const auto at_start = untracked<std::int32_t, Space>(subgraph({&state, 1}, {&statuses, 1}).call({first_state})[0]);
    const auto coupled = eval(batch_sum(at_start == std::int32_t{status_no_derivative}));
    std::int64_t count = 0;
    backend<Space>::download(&count, coupled.data(), sizeof count);
    if (count > 0) {
        fail("least_squares", "the residuals of ", count,
             " problems depend on the parameters of others; fit them as one problem, with batch_axes = 0");
    }
}

/// `bounds` is one `fit_bounds`, or nothing.
template <class Function, class Parameters, class... Bounds>
[[nodiscard]] auto run_least_squares(Function& f, const Parameters& start, const least_squares_options& o,
                                     const Bounds&... bounds) {
    using R = typename real_columns<Parameters>::R;
    using space = tree_space<Parameters>;
    using steps = marquardt<R, space>;
    using columns = typename steps::columns;
    using matrices = array<R, dynamic, dynamic, space>;
    constexpr const char* function = "least_squares";
    find_least_squares_options search{.steps = o.steps, .loss = o.loss, .loss_scale = o.loss_scale};
    // GCC 12 takes the copy of an empty optional for a read of uninitialised memory, and warns.
    if (o.tolerance) search.tolerance = *o.tolerance;
    steps method(function, search);
    const real_columns<Parameters> form(function, start, o.batch_axes);
    [[maybe_unused]] constexpr R infinity = std::numeric_limits<R>::infinity();
    ((method.lower = value_as<R, space>(form.joined_bound(bounds.lower, -infinity))), ...);
    ((method.upper = value_as<R, space>(form.joined_bound(bounds.upper, infinity))), ...);
    matrices point = method.feasible(value_as<R, space>(form.joined("a parameter", start)));
    const std::int64_t n = rows(point.shape());
    if (n == 0) fail(function, "there are no parameters");

    const value state = make_placeholder(result<R>(steps::state_shape(point.shape())),
                                         "the parameters of a fit, whose residual is traced once for all steps; the "
                                         "result has their values");
    // Nothing differentiates the search.
    state_of(state).open = false;
    const auto residual = [&](const columns& x) {
        auto parameters = form.split(x);
        return form.joined("the residual", f(parameters));
    };
    const std::pair<columns, columns> traced =
        steps::with_jacobian(residual, steps::trial_in(untracked<R, space>(state), n));
    for (const value& read : {value_as<R, space>(traced.first), method.lower, method.upper}) {
        if (!read || !depends_on_variable(read)) continue;
        fail<error>(function, "the residual or a bound depends on an argument of grad, whose gradient would be cut; ",
                    "use find_least_squares, which has derivatives, or stop_gradient(x)");
    }
    const auto linearised = [&](bool is_careful) { return method.linearise(traced.first, traced.second, is_careful); };
    const auto next = [&](bool is_careful) {
        return to_value<space>(method.next_state(untracked<R, space>(state), linearised(is_careful)));
    };
    const value at_point = to_value<space>(steps::first_state(untracked<R, space>(value_as<R, space>(point))));

    const masked_traps masked;
    const errstate quiet(on_failure::nan);
    std::vector<fit_outcome> outcomes;
    if (point.size() > 0) {
        require_independent_problems<space>(traced.second, state, at_point);
        outcomes = marquardt_batch<R, space>(state, next, point.data(), n).run(o.progress);
    }
    std::optional<matrices> covariance;
    if (o.covariance != fit_covariance::none) {
        const value estimate = covariance_at(method, linearised(true), o.covariance);
        covariance.emplace(untracked<R, space>(subgraph({&state, 1}, {&estimate, 1}).call({at_point})[0]));
    }
    auto parameters = eval(form.split(point));
    return least_squares_result<decltype(parameters), matrices>{{std::move(parameters), std::move(outcomes)},
                                                                std::move(covariance)};
}

}  // namespace ream::inline REAM_TARGET::detail

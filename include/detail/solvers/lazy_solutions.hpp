// `find_least_squares` and `find_root` as expressions. Each is a loop of Levenberg-Marquardt steps. Its derivative
// comes from the equations that the solution satisfies, and not from the loop.
#pragma once

#include <cmath>
#include <limits>
#include <memory>

#include "../autodiff/implicit_function.hpp"
#include "../ops/scan/adjoint.hpp"
#include "../ops/scan/while_op.hpp"
#include "item_problem.hpp"
#include "marquardt.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class R, class Space>
class lazy_solutions {
    using steps = marquardt<R, Space>;
    using columns = typename steps::columns;
    using numbers = typename steps::numbers;
    using flags = term<bool, Space, false>;
    using scalar = lanes::marquardt_scalar;

public:
    /// The equations that define a fit: the gradient is zero in each parameter that is not on a bound, and every other
    /// parameter equals its bound.
    [[nodiscard]] static value fit(const char* function, const item_problem<R, Space>& problem, const steps& method) {
        const numbers start = method.feasible(make_constant(problem.start()));
        const numbers last = search([&](const columns& x) { return problem.silently(x); }, method, start);
        const numbers x = steps::held(steps::best_in(last, rows(start.shape())));
        const value checked = check(function, last, steps::held(status_in(last) != R{lanes::has_converged}), x);

        const columns unknown(problem.unknown());
        const auto slopes_at = [&](const columns& at) -> columns {
            return grad([&](const columns& v) { return method.cost(problem(v)); }, at);
        };
        columns conditions = slopes_at(unknown);
        if (method.lower) {
            // If both bounds are equal, a parameter follows the one that the gradient pushes it against.
            const flags is_pushed_down =
                steps::held(steps::constant(value_as<R, Space>(slopes_at(numbers(checked)))) > R(0));
            const flags is_low = steps::held(x == steps::constant(method.lower)),
                        is_high = steps::held(x == steps::constant(method.upper));
            const auto bound =
                where(is_low && (is_pushed_down || !is_high), columns(method.lower), columns(method.upper));
            conditions = columns(stepwise<Space>(where(is_low || is_high, unknown - bound, conditions)));
        }
        const value equations = value_as<R, Space>(conditions);
        const implicit_op op{std::make_shared<const subgraph>(std::span<const value>{&problem.unknown(), 1},
                                                              std::span<const value>{&equations, 1}),
                             {function,
                              "has a Hessian that is singular to working precision at its solution, and so no "
                              "derivative; leave out redundant parameters, and centre large abscissae"}};
        return problem.as_matrices(make_implicit<R, Space>(checked, to_value<Space>(start), op), checked);
    }

    [[nodiscard]] static value root(const char* function, const item_problem<R, Space>& problem,
                                    const find_root_options& o) {
        const steps method(function, {.steps = o.steps, .tolerance = 0});
        const numbers start = steps::constant(problem.start());
        const std::int64_t n = rows(start.shape());
        if (!(o.tolerance >= 0)) fail(function, "tolerance must not be negative");
        if (problem.result_count() != n) {
            fail(function, "f must give as many entries as x has, which is ", n, ", but gave ", problem.result_count(),
                 "; find_least_squares takes any number");
        }
        const auto f = [&](const columns& x) { return problem.silently(x); };
        const columns weights = equation_weights(f, start);
        const numbers last =
            search([&](const columns& x) { return columns(stepwise<Space>(weights * f(x))); }, method, start);

        const numbers x = steps::held(steps::best_in(last, n));
        const std::pair<numbers, numbers> here = linearised(f, x);
        const numbers &residual = here.first, &slopes = here.second;
        const auto at = [&](const numbers& point) { return steps::constant(value_as<R, Space>(f(point))); };
        const numbers step = steps::held(matmul(invert_as({.caller = function, .silent = true}, slopes), residual));
        const numbers sizes = steps::held(abs(slopes));
        const numbers rounding =
            steps::held(rounding_in_equations(sizes, x, start, steps::constant(value_as<R, Space>(weights))) +
                        static_cast<R>(o.tolerance));

        // Rounding inside f may leave a larger residual than the rounding of x explains. But if f is linear far beyond
        // Newton's step, then that step ends at a root, and x is accepted.
        const numbers slack = steps::held(abs(residual) / 2 + matmul(sizes, steps::held(abs(step))) / 64 + rounding);
        const auto is_linear_for = [&](R length) {
            return steps::held(
                all(steps::held(abs(at(steps::held(x - length * step)) + (length - 1) * residual) / length <= slack)));
        };
        const flags is_beside_root =
            steps::held(status_in(last) != R{lanes::is_out_of_steps} && all(isfinite(slack)) &&
                        (is_linear_for(0x1p8) || is_linear_for(sizeof(R) == 4 ? 0x1p16 : 0x1p24)));
        const flags failed = steps::held(!(is_beside_root || all(steps::held(abs(residual) <= rounding))));

        // Newton's step does not depend on the weights, so it gives the last digits to equations that had little
        // weight.
        const numbers polished = steps::held(x - step);
        const auto error_of = [&](const numbers& y) {
            return steps::held(norm(steps::held(y / (rounding + abs(residual)))));
        };
        const flags polishes = steps::held(all(isfinite(polished)) && error_of(at(polished)) < error_of(residual));
        const value checked = check(function, last, failed, steps::held(where(polishes, polished, x)));
        const implicit_op op{problem.graph(), {function, "has a singular Jacobian at its root, and so no derivative"}};
        return problem.as_matrices(make_implicit<R, Space>(checked, to_value<Space>(start), op), checked);
    }

private:
    [[nodiscard]] static numbers status_in(const numbers& state) {
        return view_of(state, slice_recipe(state.shape(), row_axis, scalar::status, 1));
    }

    /// The state in which each search ends. A search counts its own steps, so the loop's limit is never reached.
    template <class Residual>
    [[nodiscard]] static numbers search(const Residual& residual, const steps& method, const numbers& start) {
        pooled_vector<loop_operand> first, next;
        first.push_back(loop_operand::of<Space>(steps::first_state(start)));
        while_traces traces(std::move(first), method.most_steps() + 1);
        traces.add_type<R, Space>();
        const numbers state(*traces.begin_trace());
        // Nothing differentiates the search.
        state_of(to_value<Space>(state)).open = false;
        const auto [r, slopes] = steps::with_jacobian(residual, steps::trial_in(state, rows(start.shape())));
        next.push_back(loop_operand::of<Space>(method.next_state(state, method.linearise(r, slopes))));
        (void)traces.end_trace(stepwise<Space>(status_in(state) == R{lanes::still_searching}), std::move(next));
        return steps::constant(traces.build<Space>()[0]);
    }

    /// Returns x, but fails the items that have `failed`, with a special message if their start was not finite.
    [[nodiscard]] static value check(const char* function, const numbers& state, const flags& failed,
                                     const numbers& x) {
        const flags is_not_finite = steps::held(failed && status_in(state) == R{lanes::started_not_finite});
        const failure_label label{function, "has a function or a Jacobian that is not finite at its start"};
        return to_value<Space>(fail_where(failed, {function}, fail_where(is_not_finite, label, x, status_undefined),
                                          status_not_converged));
    }

    template <class Function>
    [[nodiscard]] static std::pair<numbers, numbers> linearised(const Function& f, const numbers& x) {
        const auto [y, slopes] = steps::with_jacobian(f, x);
        return {steps::constant(value_as<R, Space>(y)), steps::constant(value_as<R, Space>(slopes))};
    }

    /// One over the size of each equation's terms at the start, which cancels the equation's units. An unknown that
    /// starts at zero is given the size of a step that would change f by its own norm.
    template <class Function>
    [[nodiscard]] static columns equation_weights(const Function& f, const numbers& start) {
        const auto [y, slopes] = linearised(f, start);
        const numbers step = steps::held(norm(y) / transpose(norm(slopes, -2)));
        const numbers sizes = steps::held(where(start == R(0) && isfinite(step), step, abs(start)));
        const numbers weights = steps::held(1 / (abs(y) + matmul(steps::held(abs(slopes)), sizes)));
        return columns(make_constant(stepwise<Space>(where(isfinite(weights) && weights > R(0), weights, R(1)))));
    }

    /// How much rounding x changes each equation, where `sizes` is |J|. That vanishes at a multiple root at 0. So the
    /// rounding of the start counts too, for an equation that has fallen far below its size at the start.
    [[nodiscard]] static numbers rounding_in_equations(const numbers& sizes, const numbers& x, const numbers& start,
                                                       const numbers& weights) {
        constexpr R epsilon = std::numeric_limits<R>::epsilon();
        const auto change = [&](const numbers& by) {
            const numbers found = steps::held(matmul(sizes, steps::held(epsilon * abs(by))));
            return steps::held(where(isfinite(found), found, R(0)));
        };
        const numbers fallen = steps::held(minimum(64 * change(start), epsilon * std::sqrt(epsilon) / weights));
        return steps::held(4 * change(x) + fallen + 2 * lanes::vanishing_size<R> / weights);
    }
};

/// `bounds` is one `fit_bounds`, or nothing.
template <class Function, class Start, class... Bounds>
[[nodiscard]] auto lazy_least_squares(Function& residual, const Start& start, const find_least_squares_options& o,
                                      const Bounds&... bounds) {
    using R = typename Start::value_type;
    using space = space_of<Start>;
    constexpr const char* function = "find_least_squares";
    const item_problem<R, space> problem(function, residual, start);
    marquardt<R, space> method(function, o);
    ((method.lower = problem.column_of(function, "a bound", bounds.lower)), ...);
    ((method.upper = problem.column_of(function, "a bound", bounds.upper)), ...);
    return lazy_for<space, Start>(lazy_solutions<R, space>::fit(function, problem, method));
}

}  // namespace ream::inline REAM_TARGET::detail

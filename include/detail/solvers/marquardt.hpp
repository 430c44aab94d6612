// Builds a step of Levenberg-Marquardt as a graph: the residual and its Jacobian, a robust loss, their QR, and the next
// state. ops/marquardt has the kernels. `least_squares` and the lazy solvers both use it.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <optional>
#include <utility>

#include "../../ream/core/jacobian.hpp"
#include "../../ream/optimise/options.hpp"
#include "../expr/stepwise.hpp"
#include "../ops/marquardt/op.hpp"
#include "../ops/qr/op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Points and residuals are real columns, one for each problem of the batch. `columns` can be differentiated, and
/// `numbers` cannot.
template <class R, class Space>
class marquardt {
public:
    using columns = lazy<R, dynamic, dynamic, Space>;
    using numbers = term<R, Space, false>;
    using scalar = lanes::marquardt_scalar;

    /// `factor` is the R of the QR of [J r], with each row weighted for the loss. `size` is the root of the sum of the
    /// losses, and `residuals` the number of rows of J.
    struct linearised {
        numbers factor, size;
        std::int64_t residuals;
        bool is_careful;
    };

    marquardt(const char* function, const find_least_squares_options& o) : function_(function), options_(o) {
        if (o.steps < 0) fail(function, "steps must not be negative, but is ", o.steps);
        if (!(o.tolerance.value_or(0) >= 0)) fail(function, "tolerance must not be negative");
        if (!(scale() > 0 && std::isfinite(scale()))) fail(function, "loss_scale must be positive and finite");
    }

    /// The bounds, which broadcast to the points. They are empty if there are none.
    value lower, upper;

    /// The start, moved within the bounds. A problem whose bounds cross fails.
    [[nodiscard]] numbers feasible(const value& start) const {
        if (!lower) return numbers(start);
        const numbers low = constant(lower), high = constant(upper);
        const auto crossed = reduce<lanes::maximum_fn, bool>(held(!(low <= high)), matrix_axes);
        const failure_label label{function_, "has a lower bound above its upper bound, or a bound that is NaN"};
        return held(fail_where(crossed, label, held(minimum(maximum(numbers(start), low), high)), status_undefined));
    }

    /// The parameters whose two bounds are equal. There must be bounds.
    [[nodiscard]] auto is_fixed() const { return held(constant(lower) == constant(upper)); }

    /// The state counts steps in a real number, so the limit must be one that R holds exactly.
    [[nodiscard]] std::int64_t most_steps() const noexcept {
        return std::min(options_.steps, std::int64_t{1} << (std::numeric_limits<R>::digits - 1));
    }

    [[nodiscard]] static shape state_shape(const shape& points) {
        return with_matrix(points, lanes::marquardt_state<R>::length(rows(points)), 1);
    }

    [[nodiscard]] static numbers first_state(const numbers& start) {
        const shape s = state_shape(start.shape());
        const piece trial{to_value<Space>(start), slice_recipe(s, row_axis, scalar::count, rows(start.shape())).map};
        return numbers(scatter_value<R, Space, false>(s, {true, false}, {&trial, 1}));
    }

    [[nodiscard]] static numbers trial_in(const numbers& state, std::int64_t n) {
        return view_of(state, slice_recipe(state.shape(), row_axis, scalar::count, n));
    }

    [[nodiscard]] static numbers best_in(const numbers& state, std::int64_t n) {
        return view_of(state, slice_recipe(state.shape(), row_axis, scalar::count + n, n));
    }

    /// The residual at x, and its Jacobian.
    template <class Residual>
    [[nodiscard]] static std::pair<columns, columns> with_jacobian(const Residual& residual, const columns& x) {
        columns r;
        columns j = jacobian([&](const columns& at) { return r = residual(at); }, x);
        return {std::move(r), std::move(j)};
    }

    /// Reweighted least squares: with the weights √ρ′, the sum of squares has the gradient of the loss ρ and lies above
    /// it, so its steps descend. Unless `is_careful` is set, the factor may have fewer digits, which later steps make
    /// up for.
    [[nodiscard]] linearised linearise(const columns& residual, const columns& slopes, bool is_careful = false) const {
        const std::int64_t m = rows(residual.shape()), n = cols(slopes.shape());
        const derivative_scope derivative(takes_liberties(m, n));
        const numbers r = constant(value_as<R, Space>(residual));
        const numbers all = constant(value_as<R, Space>(slopes));
        // The slope in a fixed parameter need not even be finite.
        value both = to_value<Space>(concat(lower ? held(where(transpose(is_fixed()), R(0), all)) : all, r, -1));
        const bool is_robust = options_.loss != fit_loss::squared;
        if (is_robust) both = stepwise<Space>(numbers(both) * weight_of(held(r / scale())));
        // The quick factor needs more residuals than parameters.
        is_careful = is_careful || m <= n;
        const numbers factor(m <= n       ? padded_triangle_of(both)
                             : is_careful ? triangle_of(both)
                                          : quick_triangle_of(both));
        return {
            factor,
            is_robust ? held(sqrt(sum(loss_of(held(r / scale())))) * scale()) : held(norm(slice(factor, -1, n, n + 1))),
            m, is_careful};
    }

    [[nodiscard]] numbers next_state(const numbers& state, const linearised& at_trial) const {
        using limits = std::numeric_limits<R>;
        const shape s = state.shape();
        const std::int64_t n = cols(at_trial.factor.shape()) - 1;
        const derivative_scope derivative(takes_liberties(at_trial.residuals, n));
        // For a robust loss, the size to which the tolerance applies is capped: an outlier says nothing of how well the
        // other residuals determine the parameters.
        const R largest_size = options_.loss == fit_loss::squared
                                   ? limits::infinity()
                                   : scale() * std::sqrt(static_cast<R>(at_trial.residuals));
        const auto tolerance = static_cast<R>(options_.tolerance.value_or(std::sqrt(double{limits::epsilon()}) / 2));
        const auto limit = [&](const value& bound) {
            return bound ? broadcast_value(make_constant(bound), with_matrix(s, n, 1))
                         : make_zeros(result<R>(with_matrix(s, 0, 1)));
        };
        return numbers(make_matrix_node<Space, false>(
            marquardt_op<R>{{}, {tolerance, largest_size, static_cast<R>(most_steps()), at_trial.is_careful}},
            {to_value<Space>(state), to_value<Space>(at_trial.factor), to_value<Space>(at_trial.size), limit(lower),
             limit(upper)},
            {result<R>(s)}, {result<R>(with_matrix(s, n + 1, 2 * n))}));
    }

    /// A constant multiple of the loss that is minimised, as an expression that can be differentiated.
    [[nodiscard]] columns cost(const columns& r) const {
        return sum(loss_of(options_.loss == fit_loss::squared ? r : columns(r / scale())));
    }

    /// The R of the QR of a. It is NaN, and raises no error, if a is not finite.
    [[nodiscard]] value triangle_of(const value& a) const {
        return qr_value<R, Space, false>({.caller = function_, .silent = true}, a, {qr_form::r_only})
            .sibling(qr_op<R>::r);
    }

    /// Makes x a node of its own, which is not differentiated.
    template <class X>
    [[nodiscard]] static auto held(const X& x) {
        return untracked<typename X::value_type, Space>(stepwise<Space>(x));
    }
    [[nodiscard]] static numbers constant(const value& x) { return numbers(make_constant(x)); }

private:
    [[nodiscard]] R scale() const noexcept { return static_cast<R>(options_.loss_scale); }

    /// Whether compiled code may fold zeros and share reciprocals, as it does in derivatives. It then doubts an item
    /// whose residual is exactly zero, and runs it again. That is common unless there are more residuals than
    /// parameters.
    [[nodiscard]] static bool takes_liberties(std::int64_t residuals, std::int64_t n) noexcept { return residuals > n; }

    /// The R of a wide matrix, padded to a square with rows of zeros. Padding before the QR would make the matrix
    /// singular, which is slow in compiled code.
    [[nodiscard]] value padded_triangle_of(const value& a) const {
        const shape s = a.shape();
        const numbers zeros(make_zeros(result<R>(shape{cols(s) - rows(s), cols(s)})));
        return to_value<Space>(concat(numbers(triangle_of(a)), zeros, -2));
    }

    [[nodiscard]] value quick_triangle_of(const value& a) const {
        const shape s = a.shape();
        // The Gram matrix's long sums would lose accuracy, and a library is faster on large matrices.
        if (cols(s) > 16 || rows(s) > 256) return triangle_of(a);
        const result_type square = result<R>(with_matrix(s, cols(s), cols(s)));
        return make_matrix_node<Space, false>(
            small_triangle_op<R>{}, {a}, {square},
            {square, result<R>(with_matrix(s, cols(s), 1)), result<R>(with_matrix(s, cols(s), rows(s)))});
    }

    /// Beyond this t, 1 + t² is t² to rounding. The losses avoid t² there, because it could overflow.
    static constexpr R far = 1 / std::numeric_limits<R>::epsilon();

    /// ρ(t²), for residuals t in units of the scale.
    template <class X>
    [[nodiscard]] X loss_of(const X& t) const {
        const auto made = [](const auto& x) { return X(stepwise<Space>(x)); };
        if (options_.loss == fit_loss::squared) return made(t * t);
        const X size = made(where(t < 0, -t, t));
        const auto is_far = held(size > (options_.loss == fit_loss::huber ? 1 : far));
        const X near = made(where(is_far, 0, t)), z = made(near * near);
        switch (options_.loss) {
            case fit_loss::huber: return made(where(is_far, 2 * size - 1, z));
            case fit_loss::soft_l1: return made(where(is_far, 2 * size - 2, 2 * z / (1 + sqrt(1 + z))));
            default: return made(where(is_far, R(2), R(1)) * log1p(where(is_far, size, z)));
        }
    }

    /// √ρ′(t²), for a robust loss.
    [[nodiscard]] numbers weight_of(const numbers& t) const {
        const numbers size = held(abs(t));
        if (options_.loss == fit_loss::huber) return held(1 / sqrt(maximum(size, 1)));
        const numbers root = held(where(size > far, size, sqrt(1 + t * t)));
        return options_.loss == fit_loss::soft_l1 ? held(1 / sqrt(root)) : held(1 / root);
    }

    const char* function_;
    find_least_squares_options options_;
};

}  // namespace ream::inline REAM_TARGET::detail

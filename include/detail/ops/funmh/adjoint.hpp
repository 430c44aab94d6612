// Builds and differentiates `funmh`, a user's function f of a Hermitian matrix. The adjoint is that of the built-in
// functions (hermitian_function/adjoint.hpp), with the divided differences Γ made from f and its derivative. The
// captures of f get their gradient through f(w), whose cotangent is Re diag(Vᴴ Ȳ V).
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <limits>
#include <vector>

#include "../../../ream/core/constants.hpp"
#include "../../autodiff/pieces.hpp"
#include "../../graph/fingerprints.hpp"
#include "../eigh/adjoint.hpp"
#include "../hermitian_function/adjoint.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// y = f(x) for an elementwise f. x is a new variable, so that f can be differentiated apart from the rest of the
/// graph.
template <class R, class Space>
struct elementwise_call {
    using reals = lazy<R, dynamic, dynamic, Space>;
    using function = std::function<reals(const reals&)>;

    value x, y;

    elementwise_call(const function& f, const reals& points)
        : x(make_variable(value_as<R, Space>(points), &identity_rule<R, Space>::apply)) {
        const reals made = f(reals(x));
        state_of(x).open = false;
        y = value_as<R, Space>(broadcast_to(made, broadcast("funmh", made.shape(), x.shape())));
    }

    /// The cotangent of x, given the cotangent of `output`.
    [[nodiscard]] static reals pull(const value& x, const value& output, const value& cotangent) {
        const seed start{output, cotangent, &cotangents_of<R, Space>::algebra};
        const value gradient = sided_derivatives::of({&start, 1}, {&x, 1}, true).joined().front();
        return gradient ? reals(gradient) : reals(zeros<R>(x.shape()));
    }

    [[nodiscard]] reals derivative_of(const reals& output) const {
        return pull(x, value_as<R, Space>(output), value_as<R, Space>(full<R>(x.shape(), 1)));
    }

    [[nodiscard]] bool has_kinks() const {
        met_kinks kinks;
        const seed start{y, y, &cotangents_of<R, Space>::algebra};
        static_cast<void>(sweep_back({&start, 1}, {&x, 1}, {.kinks = &kinks}));
        return kinks.sweep_pieces != nullptr;
    }

    /// Whether each entry of y reads only its own entry of x.
    [[nodiscard]] bool is_elementwise() const {
        const value roots[] = {x, y};
        const graph_walk walk({roots, 2}, evaluated_inputs, x.producer().birth());
        std::vector<bool> reads_x(static_cast<std::size_t>(walk.value_count()));
        const auto reads = [&](int id) { return static_cast<bool>(reads_x[static_cast<std::size_t>(id)]); };
        for (const auto& entry : walk.entries()) {
            const auto inputs = walk.inputs(entry);
            if (entry.n != &x.producer() && std::none_of(inputs.begin(), inputs.end(), reads)) continue;
            if (entry.n->kind() > node_kind::map || (entry.n->kind() == node_kind::view && !only_broadcasts(*entry.n)))
                return false;
            std::fill_n(reads_x.begin() + entry.first_value, std::ssize(entry.n->outputs()), true);
        }
        return true;
    }
};

/// Γ, the divided differences of f, from its values and slopes by the formulas of kernel.hpp. `checked_values` and
/// `fixed_values` both hold f(w), but only the latter passes gradients to the captures of f.
template <class R, class Space>
[[nodiscard]] value sampled_differences(const typename elementwise_call<R, Space>::function& f,
                                        const value& eigenvalues, const value& checked_values,
                                        const value& fixed_values, const value& slopes) {
    using reals = lazy<R, dynamic, dynamic, Space>;
    const auto w = untracked<R, Space>(eigenvalues);
    const elementwise_call<R, Space> inner(f, transpose(w) + static_cast<R>(lanes::lobatto_point) * (w - transpose(w)));
    const reals inner_slopes = inner.derivative_of(reals(inner.y));
    const result_type square = result<R>(inner.x.shape());
    const value weights = make_matrix_node<Space, false>(
        difference_weights_op<R>{}, {eigenvalues, checked_values, slopes, value_as<R, Space>(inner_slopes)},
        {square, square});
    const reals of_values(make_constant(weights));
    const reals of_slopes(make_constant(weights.sibling(difference_weights_op<R>::of_slopes)));
    // Each step is a separate node, so that differentiating Γ needs no kernels but the common ones.
    const reals all_slopes = reals(slopes) + reals(reals(5) * inner_slopes);
    const reals half = reals(scaled(of_values, reals(fixed_values))) + reals(scaled(of_slopes, all_slopes));
    return value_as<R, Space>(half + transpose(half));
}

/// Marks the matrices with an eigenvalue at a kink of f. At a kink, f′ changes about as much across the rounding error
/// of the eigenvalue as across a thousand times that distance.
template <class R, class Space>
[[nodiscard]] value find_kinks(const typename elementwise_call<R, Space>::function& f, const value& eigenvalues,
                               const value& slopes_there) {
    using reals = lazy<R, dynamic, dynamic, Space>;
    using limits = std::numeric_limits<R>;
    const auto w = untracked<R, Space>(eigenvalues);
    const auto change_over = [&](R steps) {
        const auto slopes = [&](R signed_steps) {
            const auto step = signed_steps * limits::epsilon() * (abs(w) + limits::epsilon() * limits::epsilon());
            const elementwise_call<R, Space> near(f, reals(stepwise<Space>(w + step)));
            return untracked<R, Space>(value_as<R, Space>(near.derivative_of(reals(near.y))));
        };
        const auto above = slopes(steps), below = slopes(-steps), at = untracked<R, Space>(slopes_there);
        return untracked<R, Space>(
            stepwise<Space>(abs(above - at) + abs(at - below) - 256 * limits::epsilon() * abs(above)));
    };
    const auto narrow = change_over(2);
    return stepwise<Space>(
        any(untracked<bool, Space>(stepwise<Space>(narrow > R(0) && narrow + narrow > change_over(2048)))));
}

/// Builds f(A) = V f(w) Vᴴ, as a `funmh_op` composite that also holds everything its adjoint needs.
template <class T, class Space>
[[nodiscard]] value make_funmh_node(const value& a, const typename elementwise_call<real_t<T>, Space>::function& f) {
    using R = real_t<T>;
    using call = elementwise_call<R, Space>;
    using reals = typename call::reals;
    const value w = make_eigh_node<T, Space, true>("funmh", a), v = w.sibling(eigh_op<T>::vectors);
    const shape probed = call(f, zeros<R>(with_matrix(a.shape(), 1, 1))).y.shape();
    // What f captures may have a larger batch than A.
    const reals spread = broadcast_to(reals(w), with_matrix(probed, rows(a.shape()), 1));
    const value fixed_w = make_constant(value_as<R, Space>(spread), hidden_argument_operation);
    const call fixed(f, reals(fixed_w)), moving(f, spread);
    if (rows(probed) != 1 || cols(probed) != 1 || !fixed.is_elementwise()) {
        fail("funmh",
             "f must apply one elementwise function to every eigenvalue; what it captures must be 1 x 1 for "
             "each matrix, and it may not reduce or rearrange its argument");
    }
    const value values = map_eigenvalues<R, Space>({"funmh", "has an eigenvalue at which f is not finite"},
                                                   {lanes::function_kind::given}, w, fixed.y);
    const reals slopes = fixed.derivative_of(reals(fixed.y));
    const value gamma = sampled_differences<R, Space>(f, fixed_w, values, fixed.y, value_as<R, Space>(slopes));
    const value curvature = value_as<R, Space>(fixed.derivative_of(slopes));
    const bool has_kinks = fixed.has_kinks();
    const value at_kink =
        has_kinks ? find_kinks<R, Space>(f, fixed_w, value_as<R, Space>(slopes)) : value_as<bool, Space>(false);
    return make_composite_node<Space, true>(funmh_op<T>{{}, has_kinks},
                                            {from_eigenpairs<T, Space>(v, values), status_value(values)},
                                            {a, v, fixed.x, gamma, curvature, fixed.y, moving.x, moving.y, at_kink});
}

template <class T, class Space>
struct rule<funmh_op<T>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        using R = real_t<T>;
        using op = funmh_op<T>;
        const backward<T, Space> b(step);
        if (b.template op<op>().has_kinks) note_kink(step, &without_slope_at_kink);
        const hermitian_derivative<T, Space> derivative{
            "funmh",           {lanes::function_kind::given}, step.input(op::a),        step.input(op::v),
            step.input(op::w), step.input(op::gamma),         step.input(op::curvature)};
        if (b.wants(op::a)) b.add(op::a, derivative({step.cotangents.data(), 1}));
        if (!b.wants(op::fixed_values)) return;

        const auto v = b.input(op::v), y_bar = b.cotangent(op::y);
        const term<T, Space, true> turned = zero_guard(matmul(conj_transpose(v), y_bar, v), y_bar);
        const value values_bar = value_as<R, Space>(real(diagonal(turned)));
        // The captures get their gradient through `moving_values`, so that a mixed second derivative sees w change with
        // A. That path also sends a term on to A, which the derivative above already includes, so the term is
        // subtracted again.
        b.add(op::moving_values, term<R, Space, true>(values_bar));
        if (!b.wants(op::moving_w)) return;
        b.add(op::moving_w,
              -elementwise_call<R, Space>::pull(step.input(op::moving_w), step.input(op::moving_values), values_bar));
    }

    /// Makes the tangent NaN in the matrices that are at a kink. Which side of the kink an eigenvalue moves to depends
    /// on the whole matrix, so there are no smooth pieces to choose between.
    static void without_slope_at_kink(const node& n, std::span<const sided_value> inputs, sided_value& y) {
        using op = funmh_op<T>;
        if (!n.parameters<op>().has_kinks) return;
        const sided_value* arguments = inputs.data() + std::ssize(n.outputs());
        const auto& algebra = cotangents_of<T, Space>::algebra;
        for (std::size_t side = 0; side < sided_value::sides; ++side) {
            const value poison = value_as<T, Space>(
                poisoned_tangent<T, Space>(arguments[op::a].as[side], arguments[op::at_kink].as[side]));
            y.as[side] = make_equivalent(&algebra, y.as[side], algebra.add(y.as[side], poison));
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail

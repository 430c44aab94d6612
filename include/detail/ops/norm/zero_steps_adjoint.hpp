// The first derivatives of the functions with a pole at zero: norms, complex moduli and roots. Each is wrapped in a
// `zero_step_op`, by which the next sweep recognises the pole: see zero_adjoint.hpp.
#pragma once

#include <cstddef>
#include <cstdint>

#include "../../autodiff/poles.hpp"
#include "approach_adjoint.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// The kinds of function with a pole at zero. For `root` and for an `inverse` such as acos, the "slope" is dx / dy,
/// such as 2 y, and it divides the cotangent. For the others the slope is dy / dx, and it multiplies the cotangent.
enum class zero_pole : std::uint8_t { norm, modulus, root, power, inverse };

[[nodiscard]] constexpr bool slope_divides(zero_pole form) noexcept {
    return form == zero_pole::root || form == zero_pole::inverse;
}

/// An alias of a first derivative. It is x̄, computed from the `given` ȳ. Or, if it `pushes`, it is the tangent of y,
/// computed from the `given` tangent of x. Each of the two is the transpose of the other.
template <class T>
struct zero_step_op : composite_op<T> {
    static constexpr const char* name = "zero_step";
    enum slot : int { given, x, y, slope, result };
    zero_pole form;
    bool pushes;
};

[[nodiscard]] constexpr failure_label at_zero_pole(zero_pole form) noexcept {
    if (form == zero_pole::inverse) {
        return {"grad",
                "has asin, acos or acosh of 1 or -1, or cbrt of 0, where this form has no second derivative; write an "
                "angle as atan2 of its sine and cosine"};
    }
    if (form == zero_pole::root || form == zero_pole::power) {
        return {form == zero_pole::root ? "sqrt" : "pow",
                "has a zero, where this form has no second derivative; write norm(x) for the root of a sum of squares, "
                "or use the sum of squares itself"};
    }
    return {form == zero_pole::norm ? "norm" : "abs",
            "has a zero, where this form has no second derivative; write the function of sum(square(x)), leave out the "
            "norm of a square, and use a norm inside the step of scan that takes it"};
}

/// One function y of x with a pole at zero, and the builders of its first derivatives.
template <class T, class Space>
struct zero_steps {
    using R = real_t<T>;
    using op = zero_step_op<T>;
    using tests = pole_tests<R, Space>;
    using numbers = typename tests::numbers;
    using flags = typename tests::flags;
    using reals = term<R, Space, true>;
    using entries = term<T, Space, true>;
    /// The blanks of a question. All but the first are masks.
    /// - limit: c = ∂ȳ / ∂y.
    /// - by_limit: c replaces the quotient ȳ / y.
    /// - undefined: there is no second derivative, so the matrix fails.
    /// - leaves_step: y is at its pole, and ȳ comes from outside this step of a loop.
    /// - lacks_third, lacks_fourth: a third or a fourth derivative must fail.
    enum blank : std::size_t { limit, by_limit, undefined, leaves_step, lacks_third, lacks_fourth };

    zero_pole form;
    value x, y, slope;

    [[nodiscard]] static zero_steps of(const node& n) {
        const auto inputs = differentiated_inputs(n);
        return {n.parameters<op>().form, inputs[op::x], inputs[op::y], inputs[op::slope]};
    }

    [[nodiscard]] value direction_of_approach() const {
        return is_root() ? value() : noted_on<T>(x, approach_op<T>::direction);
    }
    [[nodiscard]] zero_steps with_slope_at_pole(const value& direction) const {
        return {form, x, y, stepwise<Space>(where(is_at_pole(), entries(direction), entries(slope)))};
    }

    /// The adjoint of the function itself. `compute` gives x̄ from ȳ, as `pull` does.
    template <class Compute>
    void apply(backward_step& step, const Compute& compute) const {
        value y_bar = step.cotangents[0];
        if (step.sweep.finds_any_change && !is_root())
            return step.sums[0]->add(cotangents_of<T, Space>::algebra, pull_along(make_generic(x.type(), 1), y_bar));
        if (step.sweep.sites != nullptr) add_site(*step.sweep.sites, y_bar);
        if (may_get_poison_back(step.sweep)) {
            const value returned = stepwise<Space>(isnan(numbers(y_bar)) && numbers(y) == R(0));
            y_bar = to_value<Space>(fail_where_any<R, Space>(returned, at_zero_pole(form), y_bar));
        }
        // The sweep of a probe ignores the direction. A probe raises each norm itself, and a slope at zero would also
        // raise one norm through another.
        const value direction = step.sweep.sites == nullptr ? direction_of_approach() : value();
        step.sums[0]->add(cotangents_of<T, Space>::algebra,
                          direction ? pull_along(direction, y_bar) : marked(compute(y_bar), y_bar, false));
    }
    void apply(backward_step& step) const {
        apply(step, [&](const value& y_bar) { return pull(y_bar); });
    }

    /// Wraps a `computed` first derivative in its `zero_step_op`.
    [[nodiscard]] value marked(const value& computed, const value& given, bool pushes) const {
        return make_composite_node<Space, true>(op{{}, form, pushes}, {computed}, {given, x, y, slope});
    }

    /// x̄ from ȳ.
    [[nodiscard]] value pull(const value& y_bar) const {
        const auto g = cast<T>(numbers(y_bar));
        const auto d = untracked<T, Space>(slope);
        return slope_divides(form) ? to_value<Space>(divided(g, d)) : to_value<Space>(scaled(g, d));
    }

    /// x̄ from ȳ, with `direction` as the slope at the pole.
    [[nodiscard]] value pull_along(const value& direction, const value& y_bar) const {
        const zero_steps f = with_slope_at_pole(direction);
        return f.marked(f.pull(y_bar), y_bar, false);
    }

    /// The tangent of y from that of x, with `by` as the slope.
    [[nodiscard]] value push(const value& tangent, const value& by) const {
        const auto h = untracked<T, Space>(tangent), d = untracked<T, Space>(by);
        const value terms =
            slope_divides(form) ? to_value<Space>(real(divided(h, d))) : to_value<Space>(real(scaled(h, conj(d))));
        return cotangents_of<R, Space>::sum_to(terms, y.shape());
    }

    [[nodiscard]] bool is_root() const noexcept { return slope_divides(form) || form == zero_pole::power; }

    [[nodiscard]] flags is_at_pole() const {
        const flags zero = tests::held(numbers(y) == R(0));
        return form == zero_pole::power ? tests::held(zero && !isfinite(untracked<T, Space>(slope))) : zero;
    }
    /// Where 0 < y < √ε. There terms of size 1 / y cancel in a third derivative, and half its digits would be lost.
    [[nodiscard]] flags is_beside_zero() const {
        return tests::held(numbers(y) > R(0) && numbers(y) < tests::widest_gap * tests::widest_gap);
    }
    /// Where the probes move y. That includes small y too, since in the term across u, ȳ / y can lose digits near zero.
    [[nodiscard]] flags is_probed() const {
        if (form == zero_pole::root) return tests::held(is_at_pole() || is_beside_zero());
        return is_root() ? is_at_pole() : tests::held(numbers(y) <= tests::widest_gap);
    }

    void add_site(pooled_vector<probe_site>& sites, const value& y_bar) const {
        probe_site& site = sites.emplace_back(probe_site{x, y_bar, &cotangents_of<R, Space>::algebra});
        site.step(probe::moduli) = site.step(probe::moduli_check) = stepwise<Space>(where(is_probed(), R(1), R(0)));
        site.step(probe::reach) = stepwise<Space>(where(is_probed(), tests::nan, R(0)));
        site.step(probe::spectra_check) = stepwise<Space>(where(is_at_pole(), R(1), R(0)));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

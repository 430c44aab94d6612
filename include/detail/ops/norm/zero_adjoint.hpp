// The functions with a pole at zero: norms, moduli and roots. For y = ‖x‖ and u = x / y, a tangent h of x adds
// (ȳ / y) (h - u uᴴ h) to x̄. If ȳ vanishes with y, the quotient tends to c = ∂ȳ / ∂y. Two forms
// hide the curvature of x behind a gradient of zero, and fail: a root whose cotangent vanishes with it, and the norm of
// what only touches zero.
#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>

#include "../../autodiff/poles.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A root has the slope 2 y, which divides. The slope of the others multiplies.
enum class zero_pole : std::uint8_t { norm, modulus, root, power };

/// x̄ from the `given` ȳ, or, if it `pushes`, the tangent of y from that of x. Each is the other's transpose.
template <class T>
struct zero_step_op : composite_op<T> {
    static constexpr const char* name = "zero_step";
    enum slot : int { given, x, y, slope, result };
    zero_pole form;
    bool pushes;
};

[[nodiscard]] constexpr failure_label at_zero_pole(zero_pole form) noexcept {
    if (form == zero_pole::root || form == zero_pole::power) {
        return {form == zero_pole::root ? "sqrt" : "pow",
                "has a zero, where this form has no second derivative; write norm(x) for the root of a sum of squares, "
                "or use the sum of squares itself"};
    }
    return {form == zero_pole::norm ? "norm" : "abs",
            "has a zero, where this form has no second derivative; write the function of sum(square(x)), leave out the "
            "modulus of a square, and use a norm inside the step of scan that takes it"};
}

template <class T, class Space>
struct zero_steps {
    using R = real_t<T>;
    using op = zero_step_op<T>;
    using tests = pole_tests<R, Space>;
    using numbers = typename tests::numbers;
    using flags = typename tests::flags;
    using reals = term<R, Space, true>;
    using entries = term<T, Space, true>;
    enum blank : std::size_t { limit, by_limit, undefined, leaves_step };

    zero_pole form;
    value x, y, slope;

    [[nodiscard]] static zero_steps of(const node& n) {
        const auto inputs = differentiated_inputs(n);
        return {n.parameters<op>().form, inputs[op::x], inputs[op::y], inputs[op::slope]};
    }

    /// The first-order rule. `compute` gives x̄ from ȳ, as `pull` does.
    template <class Compute>
    void apply(backward_step& step, const Compute& compute) const {
        value y_bar = step.cotangents[0];
        if (step.sweep.finds_any_change && !is_root()) {
            const entries opened(
                to_value<Space>(where(is_at_pole(), entries(make_generic(x.type(), 1)), entries(slope))));
            const zero_steps f{form, x, y, to_value<Space>(opened)};
            return step.sums[0]->add(cotangents_of<T, Space>::algebra, f.marked(f.pull(y_bar), y_bar, false));
        }
        if (step.sweep.sites != nullptr) add_site(*step.sweep.sites, y_bar);
        if (may_get_poison_back(step.sweep)) {
            const value returned = to_value<Space>(isnan(numbers(y_bar)) && numbers(y) == R(0));
            y_bar = to_value<Space>(fail_where_any<R, Space>(returned, at_zero_pole(form), y_bar));
        }
        step.sums[0]->add(cotangents_of<T, Space>::algebra, marked(compute(y_bar), y_bar, false));
    }
    void apply(backward_step& step) const {
        apply(step, [&](const value& y_bar) { return pull(y_bar); });
    }

    [[nodiscard]] value marked(const value& computed, const value& given, bool pushes) const {
        return make_composite_node<Space, true>(op{{}, form, pushes}, {computed}, {given, x, y, slope});
    }

    [[nodiscard]] value pull(const value& y_bar) const {
        const auto g = cast<T>(numbers(y_bar));
        const auto d = untracked<T, Space>(slope);
        return form == zero_pole::root ? to_value<Space>(divided(g, d)) : to_value<Space>(scaled(g, d));
    }

    [[nodiscard]] value push(const value& tangent, const value& by) const {
        const auto h = untracked<T, Space>(tangent), d = untracked<T, Space>(by);
        const value terms =
            form == zero_pole::root ? to_value<Space>(real(divided(h, d))) : to_value<Space>(real(scaled(h, conj(d))));
        return cotangents_of<R, Space>::sum_to(terms, y.shape());
    }

    [[nodiscard]] bool is_root() const noexcept { return form == zero_pole::root || form == zero_pole::power; }
    /// Whether x has a direction across u, in which ȳ / y could cancel near zero too.
    [[nodiscard]] bool can_turn() const noexcept { return form == zero_pole::norm || is_complex<T>; }

    [[nodiscard]] flags is_at_pole() const {
        const flags zero = tests::held(numbers(y) == R(0));
        return form == zero_pole::power ? tests::held(zero && !isfinite(untracked<T, Space>(slope))) : zero;
    }
    [[nodiscard]] flags is_probed() const {
        return can_turn() ? tests::held(numbers(y) <= tests::widest_gap) : is_at_pole();
    }

    void add_site(pooled_vector<probe_site>& sites, const value& y_bar) const {
        probe_site& site = sites.emplace_back(probe_site{x, y_bar, &cotangents_of<R, Space>::algebra});
        site.step(probe::moduli) = site.step(probe::moduli_check) = to_value<Space>(where(is_probed(), R(1), R(0)));
        site.step(probe::spectra_check) = to_value<Space>(where(is_at_pole(), R(1), R(0)));
    }

    /// Whether x, where it is `needed`, has no slope in any direction, and whether it has a curvature.
    [[nodiscard]] std::pair<flags, flags> path_of_x(pole_inquiry& inquiry, const flags& needed) const {
        const path_question path = ask_for_path<T, Space>(inquiry, x, to_value<Space>(needed));
        const auto is_anywhere = [&](const auto& mask) {
            return reduce<lanes::maximum_fn, bool>(mask, ~long_axes(y.shape()));
        };
        const numbers slopes = tests::held(abs(untracked<T, Space>(path.slope))),
                      bends = tests::held(abs(untracked<T, Space>(path.bend)));
        return {tests::held(!is_anywhere(slopes > 64 * tests::epsilon * bends)), is_anywhere(bends != R(0))};
    }

    [[nodiscard]] static pooled_vector<value> answer(const pole_question& question, pole_inquiry& inquiry) {
        const node& asker = question.asker.producer();
        const zero_steps f = of(asker);
        const numbers y(f.y), y_bar(inquiry.cotangent());
        const auto touches = [&](const flags& has_kink) {
            const auto [is_still, bends] = f.path_of_x(inquiry, has_kink);
            return tests::held(has_kink && is_still && bends);
        };
        const auto spread = [&](const auto& mask) {
            return view_value<bool, Space, false>(to_value<Space>(mask), {{}, question.watched.tangent.shape()});
        };
        if (f.is_root() && !inquiry.may_fail()) return {};
        const bool has_twin = to_value<Space>(y_bar) != question.watched.cotangent;
        if (!inquiry.response(probe::moduli) && !inquiry.response(probe::handed_in) && !has_twin) {
            if (f.is_root() || !inquiry.may_fail()) return {};
            return {question.blanks[limit], question.blanks[by_limit],
                    spread(touches(tests::held(y == R(0) && y_bar != R(0))))};
        }
        const value c = tests::own_slope(inquiry, probe::moduli);
        const numbers bend = tests::response(inquiry, probe::moduli), size = tests::held(abs(bend));
        const numbers terms = f.can_turn() ? tests::size_of_terms(inquiry) : tests::held(abs(y_bar));
        const flags explained =
            tests::held(f.is_probed() && tests::explains(bend, y_bar, y, tests::held(terms + y * size), size));
        // Where the cotangent is not zero there is a kink, which never fails.
        const flags is_flat = tests::held(f.is_at_pole() && (explained || y_bar == R(0)));
        value is_alone = value_as<bool, Space>(true);
        if (inquiry.is_checked()) {
            const numbers step(inquiry.probed.factors_of(inquiry.question, probe::moduli_check, f.y.type()));
            is_alone =
                to_value<Space>(tests::confirms(bend, tests::response(inquiry, probe::moduli_check), step, size));
        }
        const flags leaves = tests::held(is_flat && tests::response(inquiry, probe::handed_in) != R(0));
        const flags moves = tests::held(untracked<T, Space>(question.watched.tangent) != T(0));
        const flags is_broken = tests::held(is_flat && !(explained && flags(is_alone)));

        if (f.is_root()) {
            const flags matters = tests::held(is_broken || leaves || (is_flat && bend != R(0)));
            // A loop may have carried x in, and then its curvature cannot be seen.
            const flags shows = inquiry.is_in_loop()
                                    ? matters
                                    : tests::held(matters && (moves || f.path_of_x(inquiry, matters).second));
            return {question.blanks[limit], question.blanks[by_limit], to_value<Space>(shows)};
        }
        // At the kink of a modulus c is the mean of the curvatures on either side, which is right if another cancels
        // it.
        const flags at_kink =
            tests::held(f.is_at_pole() && f.form == zero_pole::modulus && flags(is_alone) && isfinite(bend));
        pooled_vector<value> found{to_value<Space>(where(is_broken, tests::nan, reals(c))),
                                   to_value<Space>(explained || is_broken || at_kink)};
        if (!inquiry.may_fail()) return found;
        // Only a tangent can take NaN out of the step.
        const flags is_lost = asker.parameters<op>().pushes ? tests::held(is_broken || leaves) : is_broken;
        found.push_back(to_value<Space>((is_lost && moves) || touches(tests::held(f.is_at_pole() && !is_flat))));
        found.push_back(to_value<Space>(leaves));
        return found;
    }
};

template <class T, class Space>
struct rule<zero_step_op<T>, Space> {
    static void apply(backward_step& step);
};

template <class T, class Space>
void rule<zero_step_op<T>, Space>::apply(backward_step& step) {
    using R = real_t<T>;
    using op = zero_step_op<T>;
    using steps = zero_steps<T, Space>;
    using reals = typename steps::reals;
    using entries = typename steps::entries;
    using flags = typename steps::flags;
    const backward<T, Space> b(step);
    const steps f = steps::of(step.n);
    const bool pushes = b.template op<op>().pushes;
    const value &given = step.input(op::given), &cotangent = step.cotangents[0];
    const value &y_bar = pushes ? cotangent : given, &h = pushes ? given : cotangent;

    const bool asks = b.wants(op::x) && (pushes || b.wants(op::given) || !f.is_root());
    pooled_vector<value> blanks;
    if (asks) {
        const shape s = f.y.shape();
        blanks = {make_blank<R>(s), make_blank<bool>(s), make_blank<bool>(h.shape()), make_blank<bool>(s)};
        pole_questions::ask(step.sweep, {{f.x, h, y_bar, &cotangents_of<R, Space>::algebra, static_cast<int>(f.form)},
                                         blanks,
                                         value(step.n, 0),
                                         &steps::answer});
    }
    const value y_dot = pushes ? value(step.n, 0) : f.marked(f.push(h, f.slope), h, true);
    if (pushes) {
        b.add(op::given, entries(f.marked(f.pull(y_bar), y_bar, false)));
    } else if (step.sweep.finds_any_change && f.is_root()) {
        // The root of x⁴ has a curvature that the first two derivatives of x⁴ do not show.
        b.add(op::given, reals(y_dot) + reals(to_value<Space>(where(f.is_at_pole(), steps::tests::nan, R(0)))));
    } else if (asks && may_get_poison_back(step.sweep)) {
        const value poisoned = to_value<Space>(
            where(flags(blanks[steps::leaves_step]), T(steps::tests::nan), untracked<T, Space>(f.slope)));
        b.add(op::given, reals(f.marked(f.push(h, poisoned), h, true)));
    } else {
        b.add(op::given, reals(y_dot));
    }

    const auto add_checked = [&](int input, const value& term) {
        const bool may_fail = asks && step.sweep.depth == 0;
        b.add(input, may_fail ? fail_where_any<T, Space>(blanks[steps::undefined], at_zero_pole(f.form), term)
                              : entries(term));
    };
    const auto node_of = [](const auto& x) { return entries(value_as<T, Space>(x)); };
    const entries slope(f.slope), g = node_of(reals(y_bar));
    if (f.is_root()) {
        if (!b.wants(op::slope)) return;
        const entries factor =
            f.form == zero_pole::root ? node_of(-node_of(divided(node_of(divided(g, slope)), slope))) : g;
        return add_checked(op::slope, to_value<Space>(crossed(entries(h), factor)));
    }
    if (!asks) return;
    const auto held_as_reals = [](const auto& x) { return reals(to_value<Space>(x)); };
    const reals quotient =
        f.can_turn() ? held_as_reals(divided(reals(y_bar), reals(f.y))) : held_as_reals(zeros<R>({}));
    const reals zero = held_as_reals(zeros<R>({}));
    const reals apart =
        f.form == zero_pole::modulus && f.can_turn() ? held_as_reals(where(f.is_at_pole(), zero, quotient)) : quotient;
    const reals weight = held_as_reals(where(flags(blanks[steps::by_limit]), reals(blanks[steps::limit]), apart));
    const entries across =
        f.can_turn() ? node_of(entries(h) - node_of(scaled(node_of(reals(y_dot)), slope))) : entries(h);
    add_checked(op::x, to_value<Space>(crossed(across, node_of(weight))));
}

}  // namespace ream::inline REAM_TARGET::detail

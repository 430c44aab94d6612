// The second derivatives of the functions with a pole at zero: norms, complex moduli and roots. autodiff/poles.hpp
// explains blanks and probes.
//
// For y = ‖x‖ and u = x / y, a tangent h of x adds (ȳ / y) (h - u Re(uᴴ h)) to x̄. If ȳ vanishes with y, the quotient ȳ
// / y tends to the limit c = ∂ȳ / ∂y.
//
// Two cases fail, because a gradient of zero hides the curvature of x. One is a root whose cotangent vanishes with the
// root, as in cos(sqrt(x)). The other is the norm of an x that only touches zero, as in norm(x * x).
#pragma once

#include <utility>

#include "zero_steps_adjoint.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// Answers the question of one `zero_step_op`: gives the values of the blanks that `zero_steps::blank` lists.
template <class T, class Space>
struct zero_limit {
    using R = real_t<T>;
    using steps = zero_steps<T, Space>;
    using tests = typename steps::tests;
    using numbers = typename steps::numbers;
    using flags = typename steps::flags;
    using reals = typename steps::reals;

    /// Two masks, valid where they are `needed`: x has no slope in any direction, and x has a curvature.
    [[nodiscard]] static std::pair<flags, flags> path_of_x(const steps& f, pole_inquiry& inquiry, const flags& needed) {
        const path_question path = ask_for_path<T, Space>(inquiry, f.x, stepwise<Space>(needed));
        const auto is_anywhere = [&](const auto& mask) {
            return reduce<lanes::maximum_fn, bool>(tests::held(mask), ~long_axes(f.y.shape()));
        };
        const numbers slopes = tests::held(abs(untracked<T, Space>(path.slope))),
                      bends = tests::held(abs(untracked<T, Space>(path.bend)));
        return {tests::held(!is_anywhere(slopes > 64 * tests::epsilon * bends)), is_anywhere(bends != R(0))};
    }

    [[nodiscard]] static pooled_vector<value> answer(const pole_question& question, pole_inquiry& inquiry) {
        const node& asker = question.asker.producer();
        const steps f = steps::of(asker);
        const numbers y(f.y), y_bar(inquiry.cotangent());
        const auto touches = [&](const flags& has_kink) {
            const auto [is_still, bends] = path_of_x(f, inquiry, has_kink);
            const value noted = inquiry.sweep.is_in_loop() ? noted_on<T>(f.x, approach_op<T>::touches) : value();
            const flags seen = tests::held(is_still && bends);
            return tests::held(has_kink && (noted ? tests::held(seen || flags(noted)) : seen));
        };
        const auto spread = [&](const auto& mask) {
            return view_value<bool, Space, false>(stepwise<Space>(mask), {{}, question.watched.tangent.shape()});
        };
        if (f.is_root() && !inquiry.may_fail()) return {};
        pooled_vector<value> found = question.blanks;
        const bool has_twin = stepwise<Space>(y_bar) != question.watched.cotangent;
        // If no probe reaches ȳ, it does not depend on y, and there is no limit to take.
        if (!inquiry.response(probe::moduli) && !inquiry.response(probe::moduli_check) &&
            !inquiry.response(probe::handed_in) && !has_twin) {
            if (f.form == zero_pole::modulus) found[steps::by_limit] = stepwise<Space>(f.is_at_pole());
            if (!f.is_root() && inquiry.may_fail())
                found[steps::undefined] = spread(touches(tests::held(y == R(0) && y_bar != R(0))));
            return found;
        }
        // `bend` is the limit c, and `explained` marks where ȳ = c y up to rounding.
        const numbers bend = tests::response(inquiry, probe::moduli), size = tests::held(abs(bend));
        const numbers terms = f.is_root() ? tests::held(abs(y_bar)) : tests::size_of_terms(inquiry);
        const flags explained =
            tests::held(f.is_probed() && tests::explains(bend, y_bar, y, tests::held(terms + y * size), size));
        // The loss is flat at the pole if ȳ is zero there. Otherwise it has a kink, which fails only if x just touches
        // zero, as in norm(x * x).
        const flags is_flat = tests::held(f.is_at_pole() && (explained || y_bar == R(0)));
        // `is_alone`: the check finds the same c, so ȳ does not depend on another norm at zero.
        value is_alone = value_as<bool, Space>(true);
        if (inquiry.is_checked()) {
            const numbers step(inquiry.probed.factors_of(inquiry.question, probe::moduli_check, f.y.type()));
            is_alone =
                stepwise<Space>(tests::confirms(bend, tests::response(inquiry, probe::moduli_check), step, size));
        }
        const flags leaves = tests::held(is_flat && tests::response(inquiry, probe::handed_in) != R(0));
        const flags moves = tests::held(untracked<T, Space>(question.watched.tangent) != T(0));
        // The sweep of a probe sends no NaN out of a loop, so it cannot learn whether y is dropped outside. It must
        // count a y that `leaves` the step as broken.
        const flags is_unexplained = tests::held(is_flat && !(explained && flags(is_alone)));
        const flags is_broken = inquiry.may_fail() ? is_unexplained : tests::held(is_unexplained || leaves);
        const auto is_used = [&] { return tests::held(isnan(tests::response(inquiry, probe::reach))); };
        if (inquiry.sweep.has_next_order) {
            found[steps::lacks_fourth] = spread(explained && is_used());
            found[steps::lacks_third] = spread(explained && f.is_beside_zero() && is_used());
        }

        if (f.is_root()) {
            const flags matters = tests::held(is_broken || leaves || (is_flat && bend != R(0)));
            const auto [is_still, bends] = path_of_x(f, inquiry, matters);
            // If a loop carried x in, the curvature of x cannot be seen, so a slope is enough to fail. A root that the
            // loss uses also fails wherever x moves: its fourth power is x², and no probe finds a fourth derivative.
            found[steps::undefined] =
                stepwise<Space>((matters && (moves || bends || (!is_still && inquiry.sweep.is_in_loop()))) ||
                                (is_flat && moves && is_used()));
            return found;
        }
        // At the kink of a complex modulus, c is the curvature along every ray. It is used there too, as twins need it.
        const flags at_kink =
            tests::held(f.is_at_pole() && f.form == zero_pole::modulus && flags(is_alone) && isfinite(bend));
        found[steps::limit] =
            stepwise<Space>(where(is_broken, tests::nan, reals(tests::own_slope(inquiry, probe::moduli))));
        found[steps::by_limit] = stepwise<Space>(explained || is_broken || at_kink);
        if (!inquiry.may_fail()) return found;
        // Only a tangent can take NaN out of the step of a loop. A node that `pushes` sends none, so it fails now.
        const flags is_lost = asker.parameters<zero_step_op<T>>().pushes ? tests::held(is_broken || leaves) : is_broken;
        found[steps::undefined] =
            stepwise<Space>((is_lost && moves) || touches(tests::held(f.is_at_pole() && !is_flat)));
        found[steps::leaves_step] = stepwise<Space>(leaves);
        return found;
    }
};

/// Zeros that seem to depend on x. Their derivative of the given `order` fails where they are `marked`.
template <class T>
struct failing_order_op : composite_op<T> {
    static constexpr const char* name = "failing_order";
    enum slot : int { x, marked, y };
    int order;
};

/// A term of zeros for the cotangent of x. It fails where it is `marked` after `order` more differentiations, or at
/// once if `order` is 0.
template <class T, class Space>
[[nodiscard]] value with_failing_order(const value& cotangent, int order, const value& x, const value& marked) {
    const value zeros = make_zeros(x.type());
    const value factor =
        order == 0 ? zeros : make_composite_node<Space, true>(failing_order_op<T>{{}, order}, {zeros}, {x, marked});
    const value product = cotangents_of<T, Space>::scale(cotangent, factor);
    const failure_label label{"grad",
                              "has a norm or root at zero, where derivatives end at the third, or beside zero, "
                              "where they end at the second; write the function of sum(square(x))"};
    return order > 0 ? product : stepwise<Space>(fail_where_any<T, Space>(marked, label, product));
}

template <class T, class Space>
struct rule<failing_order_op<T>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        using op = failing_order_op<T>;
        if (step.sweep.depth > 0 || !step.wants(op::x)) return;
        const int order = step.n.parameters<op>().order - 1;
        step.sums[op::x]->add(
            cotangents_of<T, Space>::algebra,
            with_failing_order<T, Space>(step.cotangents[0], order, step.input(op::x), step.input(op::marked)));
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
    steps f = steps::of(step.n);
    if (step.sweep.sites != nullptr && f.direction_of_approach()) f = f.with_slope_at_pole(value_as<T, Space>(0));
    const bool pushes = b.template op<op>().pushes;
    const value &given = step.input(op::given), &cotangent = step.cotangents[0];
    const value &y_bar = pushes ? cotangent : given, &h = pushes ? given : cotangent;

    const bool asks = b.wants(op::x) && (pushes || b.wants(op::given) || !f.is_root());
    pooled_vector<value> blanks;
    if (asks) {
        const shape s = f.y.shape();
        // In the order of `zero_steps::blank`.
        blanks = {make_blank<R>(s),    make_blank<bool>(s),         make_blank<bool>(h.shape()),
                  make_blank<bool>(s), make_blank<bool>(h.shape()), make_blank<bool>(h.shape())};
        const watched_cotangent watched{f.x, h, y_bar, &cotangents_of<R, Space>::algebra, static_cast<int>(f.form)};
        pole_questions::ask(step.sweep,
                            pole_question{watched, blanks, value(step.n, 0), &zero_limit<T, Space>::answer});
    }
    if (asks && step.sweep.has_next_order) {
        b.add(op::x, entries(with_failing_order<T, Space>(h, 1, f.x, blanks[steps::lacks_third])));
        b.add(op::x, entries(with_failing_order<T, Space>(h, 2, f.x, blanks[steps::lacks_fourth])));
    }
    const value y_dot = pushes ? value(step.n, 0) : f.marked(f.push(h, f.slope), h, true);
    if (pushes) {
        b.add(op::given, entries(f.marked(f.pull(y_bar), y_bar, false)));
    } else if (step.sweep.finds_any_change && f.is_root()) {
        // The root of x⁴ has a curvature that the first two derivatives of x⁴ do not show. So NaN reports a change.
        b.add(op::given, reals(y_dot) + reals(stepwise<Space>(where(f.is_at_pole(), steps::tests::nan, R(0)))));
    } else if (asks && may_get_poison_back(step.sweep)) {
        const value poisoned = stepwise<Space>(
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
            slope_divides(f.form) ? node_of(-node_of(divided(node_of(divided(g, slope)), slope))) : g;
        return add_checked(op::slope, stepwise<Space>(crossed(entries(h), factor)));
    }
    if (!asks) return;
    // The weight is ȳ / y, or its limit. It stays infinite only at the kink of a norm, or of a modulus that is coupled
    // to another.
    const reals apart(stepwise<Space>(divided(reals(y_bar), reals(f.y))));
    const reals weight(stepwise<Space>(where(flags(blanks[steps::by_limit]), reals(blanks[steps::limit]), apart)));
    value across = to_value<Space>(entries(h) - node_of(scaled(node_of(reals(y_dot)), slope)));
    // h - u Re(uᴴ h) cancels if h is nearly along u. A second projection removes the rounding error of the first.
    if (f.form == zero_pole::norm) {
        const value terms = stepwise<Space>(real(scaled(entries(across), conj(slope))));
        const reals rest(
            reduce_value<lanes::add_fn, R, Space, true>(terms, ~long_axes(f.y.shape()) & long_axes(f.x.shape())));
        across = to_value<Space>(entries(across) - node_of(scaled(node_of(rest), slope)));
    }
    if constexpr (is_complex<T>) {
        // In the complex plane, the part of h across u is simply its part along i u.
        if (f.form == zero_pole::modulus) {
            const entries normal = node_of(fuse<lanes::times_i_fn>(slope));
            const reals along(stepwise<Space>(real(scaled(entries(h), conj(normal)))));
            across = stepwise<Space>(where(f.is_at_pole(), entries(across), scaled(node_of(along), normal)));
        }
    }
    add_checked(op::x, stepwise<Space>(crossed(entries(across), node_of(weight))));
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

// The adjoints of the elementwise functions with a pole, as single operations: the complex `abs`, the real `sqrt` and
// `pow`, and inverses such as `acos`. They use the partials of autodiff/partials.hpp, but wrap them in the nodes of
// ops/norm/zero_steps_adjoint.hpp, so that the next order can take its limit at the pole.
#pragma once

#include "../norm/zero_adjoint.hpp"
#include "adjoint.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class Slope, class Space, class Y, class T, class... Others>
void apply_with_pole(backward_step& step, zero_pole form) {
    value given[3 + sizeof...(Others)] = {step.cotangents[0], value(step.n, 0)};
    std::copy_n(step.n.inputs().begin(), 1 + sizeof...(Others), given + 2);
    const value slope = partial_nodes<Slope, Space, Y, Y, T, Others...>::make(given);
    // `zero_steps` puts the pole where its y is zero. An inverse's pole is where da / dy is zero, so that serves as y.
    zero_steps<T, Space>{form, given[2], form == zero_pole::inverse ? slope : given[1], slope}.apply(step);
}

template <class R, class T, class Space>
requires is_complex<T>
struct rule<map_op<call<lanes::abs_fn, R, leaf<T>>>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        note_kinks_of<call<lanes::abs_fn, R, leaf<T>>, Space>(step);
        apply_with_pole<calculus::of<lanes::sign_fn, calculus::a>, Space, R, T>(step, zero_pole::modulus);
    }
};

template <class R, class Space>
requires is_real<R>
struct rule<map_op<call<lanes::sqrt_fn, R, leaf<R>>>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        apply_with_pole<calculus::add<calculus::y, calculus::y>, Space, R, R>(step, zero_pole::root);
    }
};

template <calculus::is_steep_inverse Function, class R, class Space>
requires is_real<R>
struct rule<map_op<call<Function, R, leaf<R>>>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        apply_with_pole<typename calculus::inverse_slope<Function>::type, Space, R, R>(step, zero_pole::inverse);
    }
};

template <class R, class Space>
requires is_real<R>
struct rule<map_op<call<lanes::pow_fn, R, leaf<R>, leaf<R>>>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        using plain = single_rule<Space, lanes::pow_fn, R, R, R>;
        if (step.wants(0)) apply_with_pole<calculus::power_slope, Space, R, R, R>(step, zero_pole::power);
        const value given[] = {step.cotangents[0], value(step.n, 0), step.input(0), step.input(1)};
        plain::template send<1, typename plain::partials::second>(step, given);
    }
};

}  // namespace ream::inline REAM_TARGET::detail

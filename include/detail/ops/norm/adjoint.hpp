// The adjoint of a norm n = ‖x‖: x̄ = n̄ x / n, and 0 at x = 0. Its second derivative there is in zero_adjoint.hpp.
#pragma once

#include <array>
#include <cstddef>

#include "op.hpp"
#include "zero_adjoint.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<norm_op<T>, Space> {
    using op = norm_op<T>;
    using R = real_t<T>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        note_norm(step, &resolve);
        const backward<R, Space> b(step);
        const value &x = step.input(op::x), n = to_value<Space>(b.output(op::y));
        const value direction = to_value<Space>(divided(b.template input<T>(op::x), b.output(op::y)));
        zero_steps<T, Space>{zero_pole::norm, x, n, direction}.apply(step, [&](const value& n_bar) {
            return to_value<Space>(
                scaled(untracked<R, Space>(n_bar), divided(untracked<T, Space>(x), untracked<R, Space>(n))));
        });
    }

    /// The `kink_rule::resolve` of a norm: on each side, takes the norm of x with its approach noted on it.
    static void resolve(const node& n, std::span<const sided_value> inputs, sided_value& y) {
        const auto noted = with_approach<T, Space>(inputs[1], y);
        for (std::size_t side = 0; side < sided_value::sides; ++side)
            y.as[side] = n.with_inputs(std::array{inputs[0].as[side], noted[side]});
    }
};

}  // namespace ream::inline REAM_TARGET::detail

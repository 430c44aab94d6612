// The adjoint of (σ, l) = slogdet A: Ā = (l̄ + i Im(conj(σ) σ̄)) A⁻ᴴ (Giles 2008). A singular matrix has no derivative.
#pragma once

#include "../../../ream/core/constants.hpp"
#include "../solve/adjoint.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<slogdet_op<T>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        using op = slogdet_op<T>;
        const auto sign = b.output(op::sign);
        lazy<T, dynamic, dynamic, Space> weight = zeros<T>(sign.shape());
        if (b.has_cotangent(op::logarithm)) weight = cast<T>(b.template cotangent<real_t<T>>(op::logarithm));
        if constexpr (is_complex<T>) {
            if (b.has_cotangent(op::sign)) weight = weight + T(0, 1) * imag(scaled(b.cotangent(op::sign), conj(sign)));
        }
        const value right = value_as<T, Space>(weight * eye<T>(rows(step.input(op::a).shape())));
        const term<T, Space, true> a_bar(solve_factored<true>(
            step.input(op::a), balanced_lu<T, Space>::around(step.input(op::lu)), right, system_side::conj_transposed));
        b.add(op::a, fail_where(sign == T(0) && weight != T(0), {"slogdet", "is singular and has no derivative"},
                                zero_guard(a_bar, weight)));
    }
};

}  // namespace ream::inline REAM_TARGET::detail

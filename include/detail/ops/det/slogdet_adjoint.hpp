// (σ, l) = slogdet A: Ā = (l̄ + i Im(conj(σ) σ̄)) A⁻ᴴ (Giles 2008). A singular matrix has no derivative.
#pragma once

#include "../../../ream/core/constants.hpp"
#include "../../../ream/solve.hpp"
#include "../solve/adjoint.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<slogdet_op<T>, Space> {
    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const auto sign = b.output(0);
        lazy<T, dynamic, dynamic, Space> weight = zeros<T>(sign.shape());
        if (b.has_cotangent(1)) weight = cast<T>(b.template cotangent<real_t<T>>(1));
        if constexpr (is_complex<T>) {
            if (b.has_cotangent(0)) weight = weight + T(0, 1) * imag(scaled(b.cotangent(0), conj(sign)));
        }
        const value right = value_as<T, Space>(weight * eye<T>(rows(step.input(0).shape())));
        const term<T, Space, true> a_bar(
            solve_factored<true>(step.input(0), balanced_lu<T, Space>{step.input(1)}, right, system_side::adjoint));
        b.add(0, fail_where(sign == T(0) && weight != T(0), {"slogdet", "is singular and has no derivative"},
                            zero_guard(a_bar, weight)));
    }
};

}  // namespace ream::inline REAM_TARGET::detail

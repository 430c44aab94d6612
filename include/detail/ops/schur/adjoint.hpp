// The adjoint of `schur`, which only throws. The order of the eigenvalues and the signs of the vectors are whatever the
// iteration leaves. They can jump even if the eigenvalues are well separated, so the factors are not a differentiable
// function of A.
#pragma once

#include "../../autodiff/rule.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<schur_factor_op<T>, Space> {
    static void apply(backward_step& step) {
        if (!step.wants(schur_factor_op<T>::a)) return;
        fail<error>("schur",
                    "its factors are not unique, and have no derivative; differentiate eigvals, eig, expm, sqrtm, "
                    "logm or solve_sylvester, or hold the factors constant with stop_gradient");
    }
};

}  // namespace ream::inline REAM_TARGET::detail

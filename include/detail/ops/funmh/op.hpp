// The nodes of a user's function of a Hermitian matrix. `funmh` differentiates f, so it is in adjoint/funmh.hpp.
#pragma once

#include "kernel.hpp"
#include "../hermitian_function/op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Operands: the four of `sampled_function`; then the weights of the values and of the slopes.
template <class R>
struct difference_weights_op : matrix_op<R> {
    static constexpr const char* name = "difference_weights";

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::difference_weights<V>({m[0], m[1], m[2], m[3]}, m[4], m[5]);
    }
};

template <class T>
struct funmh_op : composite_op<T, true> {
    static constexpr const char* name = "funmh";

    /// `fixed_values` is f at eigenvalues that have no gradient, so it depends only on what f captures.
    /// `moving_values` is f at the variable `moving_w`, whose gradient flows on to A.
    enum argument : int { a, v, w, gamma, curvature, fixed_values, moving_w, moving_values };
};

}  // namespace ream::inline REAM_TARGET::detail

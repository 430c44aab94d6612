// The nodes of `funmh`, a user's function f of a Hermitian matrix. They are built in adjoint.hpp, because building them
// differentiates f.
#pragma once

#include "../hermitian_function/op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The node of `lanes::difference_weights`. Its inputs are the members of `sampled_function`.
template <class R>
struct difference_weights_op : matrix_op<R> {
    static constexpr const char* name = "difference_weights";
    static constexpr bool takes_team = true;
    enum slot : int { w, values, slopes, inner_slopes, of_values, of_slopes };

    template <class V, class Team = lanes::alone>
    REAM_INLINE void operator()(const lanes::frame<V>& m, Team team = {}) const {
        lanes::difference_weights<V>({m[w], m[values], m[slopes], m[inner_slopes]}, m[of_values], m[of_slopes], team);
    }
};

template <class T>
struct funmh_op : composite_op<T, true> {
    static constexpr const char* name = "funmh";

    /// `fixed_values` is f at eigenvalues that have no gradient, so it depends only on what f captures.
    /// `moving_values` is f at the variable `moving_w`, whose gradient flows on to A.
    /// `at_kink` marks the matrices with an eigenvalue at which the slope of f jumps, if f `has_kinks`.
    enum slot : int { a, v, w, gamma, curvature, fixed_values, moving_w, moving_values, at_kink, y };
    bool has_kinks;
};

}  // namespace ream::inline REAM_TARGET::detail

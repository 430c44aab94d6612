// The nodes of the LDL factorisation of a Hermitian matrix that need not be definite, or of a complex symmetric one.
#pragma once

#include "../matrix_op.hpp"
#include "lanes_kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, bool Hermitian = true>
struct ldl_op : matrix_op<T, true> {
    static constexpr const char* name = "ldl";
    enum slot : int { a, p, l, d };

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        if constexpr (lanes::width_of<V> != 1 && is_real<T>) {
            return lanes::ldl_in_lanes(m[a], m[p], m[l], m[d]);
        } else {
            return lanes::each_lane(
                m, [](const auto& one) { return lanes::ldl<Hermitian>(one[a], one[p], one[l], one[d]); });
        }
    }
};

/// For the adjoint: marks the matrices that have no derivative, by `lanes::ldl_lacks_derivative`.
template <class T>
struct ldl_verdict_op : matrix_op<T> {
    static constexpr const char* name = "ldl_verdict";
    enum slot : int { d, l_bar, d_bar, failed };

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        m.template as<lanes::mask_of<V>>(failed).set(0, 0, lanes::ldl_lacks_derivative(m[d], m[l_bar], m[d_bar]));
    }
};

}  // namespace ream::inline REAM_TARGET::detail

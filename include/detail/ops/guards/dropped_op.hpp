// Operations on the matrices whose cotangent is zero, which the adjoints of the guards and of implicit functions build.
#pragma once

#include "../matrix_op.hpp"
#include "dropped_kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct find_dropped_op : matrix_op<T> {
    static constexpr const char* name = "find_dropped";
    static constexpr bool traces = true;

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::find_dropped(m);
    }
};

/// The cotangents of x and of each gₖ in y = zero_guard(x, g₁, g₂, …), as one composite so that they have an adjoint of
/// their own. Its arguments are ȳ and the gₖ.
template <class T>
struct guard_adjoint_op : composite_op<T> {
    static constexpr const char* name = "guard_adjoint";
    bool is_linear;
};

template <class T>
struct unless_zero_op : matrix_op<T> {
    static constexpr const char* name = "unless_zero";
    static constexpr bool traces = true;
    enum slot : int { cotangent, marked, still_marked };

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        using mask = lanes::mask_of<V>;
        const mask given = m.template as<mask>(marked)(0, 0);
        m.template as<mask>(still_marked).set(0, 0, given && !lanes::all_zero(m[cotangent], given));
    }
};

/// Returns `mask`, which is 1 x 1 for each matrix, but false for the matrices whose cotangent is all zero.
template <class T, class Space>
[[nodiscard]] auto unless_zero(const term<T, Space, true>& cotangent, const value& mask) {
    return untracked<bool, Space>(make_matrix_node<Space, false>(
        unless_zero_op<T>{}, {to_value<Space>(cotangent), mask}, {result<bool>(with_matrix(cotangent.shape(), 1, 1))}));
}

}  // namespace ream::inline REAM_TARGET::detail

// The steps from the cotangent of packed LU factors to that of their product.
#pragma once

#include "kernel.hpp"
#include "../matrix_op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Operands: the cotangent, the packed factors, the result. A zero pivot counts as 1.
template <class T>
struct reverse_elimination_op : matrix_op<T> {
    static constexpr const char* name = "reverse_elimination";

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::copy(m[0], m[2]);
        lanes::eliminate_backwards(m[1], m[2]);
    }
};

/// Operands: x, the packed factors, their cotangent, and x again, but failed where a zero pivot leaves no derivative.
template <class T>
struct pivot_guard_op : matrix_op<T, true> {
    static constexpr const char* name = "pivot_guard";
    static constexpr bool may_overwrite = true;

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        if (m.data[0] != m.data[3]) lanes::copy(m[0], m[3]);
        const auto status = lanes::pivot_without_derivative(m[1], m[2]);
        const auto failed = status != lanes::real_of<V>(0);
        using lanes::any;
        if (any(failed)) lanes::fill_lanes(m[3], failed, lanes::poison<V>());
        return status;
    }
};

/// The whole step, however it was computed. Arguments: the packed factors and their cotangent.
template <class T>
struct lu_adjoint_op : composite_op<T> {
    static constexpr const char* name = "lu_adjoint";
    const char* caller;
};

}  // namespace ream::inline REAM_TARGET::detail

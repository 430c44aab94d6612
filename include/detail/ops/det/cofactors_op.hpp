// The gradient of the determinant: the cofactor matrix, conjugated.
#pragma once

#include "cofactors_kernel.hpp"
#include "../inv/op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct adjugate_op : matrix_op<T> {
    static constexpr const char* name = "adjugate";

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::cofactors(m);
    }
};

/// Arguments: A, its differentiable inverse, and the kernel's mark on matrices whose inverse is poor.
template <class T>
struct cofactors_op : composite_op<T> {
    static constexpr const char* name = "cofactors";
};

template <class T, class Space>
[[nodiscard]] auto cofactors(const value& a, const balanced_lu<T, Space>& factors, const value& det) {
    const shape s = a.shape();
    const value inverse = invert_factored<true>(a, factors);
    const value c = make_matrix_node<Space, false>(
        adjugate_op<T>{}, {inverse, det, factors.balanced(), factors.scales()},
        {result<T>(s), result<T>(det.shape()), result<T>(s), result<real_t<T>>(with_matrix(s, rows(s), 2))});
    return term<T, Space, true>(make_composite_node<Space, true>(cofactors_op<T>{}, {c}, {a, inverse, c.sibling(1)}));
}

}  // namespace ream::inline REAM_TARGET::detail

// The gradient of the determinant: the cofactor matrix, conjugated.
#pragma once

#include "../inv/op.hpp"
#include "cofactors_kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct adjugate_op : matrix_op<T> {
    static constexpr const char* name = "adjugate";
    static constexpr bool traces = true;
    enum slot : int { inverse, det, balanced, scales, cofactors, poor, square_work, column_work };

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        using R = lanes::real_of<V>;
        const lanes::cofactor_sources<V> from{m[inverse], m[balanced], m.template as<R>(scales), m[det](0, 0)};
        m[poor].set(0, 0, lanes::cofactors(from, m[cofactors], m[square_work], m.template as<R>(column_work)));
    }
};

template <class T>
struct cofactors_op : composite_op<T> {
    static constexpr const char* name = "cofactors";
    /// The inverse is differentiable, and `poor` marks the matrices in which it is not to be trusted.
    enum slot : int { a, inverse, poor, cofactors };
};

template <class T, class Space>
[[nodiscard]] auto cofactors(const value& a, const balanced_lu<T, Space>& factors, const value& det) {
    const shape s = a.shape();
    const value inverse = invert_factored<true>(a, factors);
    const value c = make_matrix_node<Space, false>(adjugate_op<T>{}, {inverse, det, factors.balanced(), factors.scales},
                                                   {result<T>(s), result<T>(det.shape())},
                                                   {result<T>(s), result<real_t<T>>(with_matrix(s, rows(s), 2))});
    return term<T, Space, true>(
        make_composite_node<Space, true>(cofactors_op<T>{}, {c}, {a, inverse, c.sibling(adjugate_op<T>::poor)}));
}

}  // namespace ream::inline REAM_TARGET::detail

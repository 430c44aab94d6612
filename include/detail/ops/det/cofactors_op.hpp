// The nodes of the conjugated cofactor matrix, which is the gradient of the determinant.
#pragma once

#include "../inv/op.hpp"
#include "cofactors_kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct adjugate_op : matrix_op<T> {
    static constexpr const char* name = "adjugate";
    static constexpr bool traces = true;
    static constexpr bool takes_team = true;
    enum slot : int { inverse, det, balanced, scales, cofactors, square_work, column_work };

    template <class V, class Team = lanes::alone>
    REAM_INLINE void operator()(const lanes::frame<V>& m, Team team = {}) const {
        using R = lanes::real_of<V>;
        const lanes::cofactor_sources<V> from{m[inverse], m[balanced], m.template as<R>(scales), m[det](0, 0)};
        lanes::cofactors(from, m[cofactors], m[square_work], m.template as<R>(column_work), team);
    }
};

/// A composite for the cofactors, or for their derivative along the directions in the slots from `first_direction` on.
/// The adjoint reuses the packed factors in `lu`.
template <class T>
struct cofactors_op : composite_op<T> {
    static constexpr const char* name = "cofactors";
    enum slot : int { a, lu, first_direction };
};

template <class T, class Space>
[[nodiscard]] auto cofactors(const value& a, const balanced_lu<T, Space>& factors, const value& det) {
    const shape s = a.shape();
    const value c =
        make_matrix_node<Space, false>(adjugate_op<T>{}, {inverse_of(factors), det, factors.balanced(), factors.scales},
                                       {result<T>(s)}, {result<T>(s), result<real_t<T>>(with_matrix(s, rows(s), 2))});
    return term<T, Space, true>(make_composite_node<Space, true>(cofactors_op<T>{}, {c}, {a, factors.lu}));
}

}  // namespace ream::inline REAM_TARGET::detail

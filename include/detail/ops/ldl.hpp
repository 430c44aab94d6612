// The factorisation of a Hermitian matrix that need not be definite.
#pragma once

#include <tuple>

#include "ldl/lanes_kernel.hpp"
#include "matrix_op.hpp"

namespace ream {

/// a = p l d lᴴ pᵀ.
template <class P, class L, class D>
struct ldl_result {
    P p;
    L l;
    D d;

    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(p, l, d); }
};

inline namespace REAM_TARGET {
namespace detail {

/// Operands: A, then P, L and D.
template <class T>
struct ldl_op : matrix_op<T, true> {
    static constexpr const char* name = "ldl";

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        if constexpr (lanes::width_of<V> != 1 && is_real<T>) {
            return lanes::ldl_in_lanes(m[0], m[1], m[2], m[3]);
        } else {
            return lanes::each_lane(m, [](const auto& one) { return lanes::ldl(one[0], one[1], one[2], one[3]); });
        }
    }
};

/// Operands: D, L̄ and D̄, then the mask of the matrices that have no derivative.
template <class T>
struct ldl_verdict_op : matrix_op<T> {
    static constexpr const char* name = "ldl_verdict";

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        m.template as<lanes::mask_of<V>>(3).set(0, 0, lanes::ldl_lacks_derivative(m[0], m[1], m[2]));
    }
};

}  // namespace detail

/// A = P L D Lᴴ Pᵀ, with P a permutation, L unit lower triangular, and D Hermitian with 1 x 1 and 2 x 2 blocks.
/// Reads the lower triangle of a, and the real part of its diagonal. A singular matrix has factors too.
template <matrix_expression A>
auto ldl(const A& a) {
    using T = detail::inexact_t<typename A::value_type>;
    using space = detail::space_of<A>;
    static_assert(detail::may_equal(A::static_rows, A::static_cols), "ream::ldl: a must be square");
    constexpr auto n = detail::known_of(A::static_rows, A::static_cols);
    using factor = detail::term<T, space, A::tracked, n, n>;
    detail::require_square("ldl", "a", a.shape());
    const auto square = detail::result<T>(a.shape());
    const detail::value p =
        detail::make_matrix_node<space, A::tracked>(detail::ldl_op<T>{{{"ldl", "has factors that overflow"}}},
                                                    {detail::value_as<T, space>(a)}, {square, square, square});
    return ldl_result<factor, factor, factor>{factor(p), factor(p.sibling(1)), factor(p.sibling(2))};
}

}  // namespace REAM_TARGET
}  // namespace ream

// The inverse of a square matrix.
#pragma once

#include "kernel.hpp"
#include "../balanced_lu/op.hpp"
#include "../../../ream/core/constants.hpp"
#include "../small_lu/op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

template <class T>
struct inv_op : composite_op<T, true> {
    static constexpr const char* name = "inv";
};

/// Operands: the packed factors, the pivots, the row scales and the inverse.
template <class T>
struct invert_factors_op : matrix_op<T> {
    static constexpr const char* name = "invert_factors";
    /// Beyond this, two calls of `trsm` are faster.
    static constexpr std::int64_t largest = 192;

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::invert_factors(m[0], m.template as<lanes::lanes_like<V, std::int64_t>>(1), m[2], m[3]);
    }
};

template <bool Tracked, class T, class Space>
[[nodiscard]] value invert_factored(const value& a, const balanced_lu<T, Space>& factors) {
    value inverse;
    if constexpr (is_real<T> && std::is_same_v<Space, host_space>) {
        if (rows(a.shape()) <= invert_factors_op<T>::largest) {
            inverse = make_matrix_node<Space, false>(
                invert_factors_op<T>{}, {factors.lu, factors.pivots(), factors.scales()}, {result<T>(a.shape())});
        }
    }
    if (!inverse) inverse = factors.solve(value_as<T, Space>(eye<T>(rows(a.shape()))), system_side::plain);
    return make_composite_node<Space, Tracked>(inv_op<T>{}, {inverse, factors.status()}, {a});
}

/// `inv`, for a function that reports failures under its own name.
template <class A>
[[nodiscard]] auto invert_as(const failure_label& label, const A& a) {
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    static_assert(may_equal(A::static_rows, A::static_cols), "ream::inv: a must be square");
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    const value matrix = value_as<T, space>(a);
    if (const value x = small_lu_value<T, space, true>(label, matrix)) {
        return term<T, space, A::tracked, n, n>(
            make_composite_node<space, A::tracked>(inv_op<T>{}, {x, status_value(x)}, {matrix}));
    }
    return term<T, space, A::tracked, n, n>(
        invert_factored<A::tracked>(matrix, balanced_lu<T, space>::of(label, matrix)));
}

}  // namespace detail

/// A⁻¹. Fails as `solve` does.
template <matrix_expression A>
auto inv(const A& a) {
    return detail::invert_as({"inv", "is singular"}, a);
}

}  // namespace ream::inline REAM_TARGET

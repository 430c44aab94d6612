// The nodes of the inverse of a square matrix.
#pragma once

#include <cstdint>

#include "../../../ream/core/constants.hpp"
#include "../balanced_lu/op.hpp"
#include "../small_lu/op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct inv_op : composite_op<T, true> {
    static constexpr const char* name = "inv";
    enum slot : int { a, inverse };
};

/// A shortcut that computes A⁻¹ from the LU factors of a real matrix.
template <class T>
struct invert_factors_op : matrix_op<T> {
    static constexpr const char* name = "invert_factors";
    static constexpr bool traces = true;
    static constexpr bool is_shortcut = true;
    enum slot : int { lu, pivots, scales, inverse };

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::invert_factors(m[lu], m.template as<lanes::lanes_like<V, std::int64_t>>(pivots), m[scales], m[inverse]);
    }
};

template <class T, class Space>
[[nodiscard]] value inverse_by_solving(const balanced_lu<T, Space>& factors) {
    return factors.solve(value_as<T, Space>(eye<T>(rows(factors.lu.shape()))), system_side::plain);
}

template <class T, class Space>
[[nodiscard]] value inverse_of(const balanced_lu<T, Space>& factors) {
    if constexpr (is_real<T>) {
        return make_matrix_node<Space, false>(invert_factors_op<T>{}, {factors.lu, factors.pivots, factors.scales},
                                              {result<T>(factors.lu.shape())});
    } else {
        return inverse_by_solving(factors);
    }
}

template <bool Tracked, class T, class Space>
[[nodiscard]] value invert_factored(const value& a, const balanced_lu<T, Space>& factors) {
    return make_composite_node<Space, Tracked>(inv_op<T>{}, {inverse_of(factors), factors.status()}, {a});
}

/// `inv`, for a function that reports failures under its own name.
template <class A>
[[nodiscard]] auto invert_as(const failure_label& label, const A& a) {
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    const value matrix = value_as<T, space>(a);
    if (const value x = small_lu_value<T, space, true>(label, matrix)) {
        return term<T, space, A::tracked, n, n>(
            make_composite_node<space, A::tracked>(inv_op<T>{}, {x, status_value(x)}, {matrix}));
    }
    return term<T, space, A::tracked, n, n>(
        invert_factored<A::tracked>(matrix, balanced_lu<T, space>::of(label, matrix)));
}

}  // namespace ream::inline REAM_TARGET::detail

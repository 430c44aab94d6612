// The inverse of a square matrix.
#pragma once

#include "balanced_lu.hpp"
#include "constants.hpp"

namespace ream {
namespace detail {

template <class T>
struct inv_op : composite_op<T, true> {
    static constexpr const char* name = "inv";
};

template <bool Tracked, class T, class Space>
[[nodiscard]] value invert_factored(const value& a, const balanced_lu<T, Space>& factors) {
    const value inverse = factors.solve(value_as<T, Space>(eye<T>(rows(a.shape()))), system_side::plain);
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
    return term<T, space, A::tracked, n, n>(
        invert_factored<A::tracked>(matrix, balanced_lu<T, space>::of(label, matrix)));
}

}  // namespace detail

/// A⁻¹. Fails as `solve` does.
template <matrix_expression A>
auto inv(const A& a) {
    return detail::invert_as({"inv", "is singular"}, a);
}

}  // namespace ream

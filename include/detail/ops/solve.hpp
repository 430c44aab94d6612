// Square linear systems.
#pragma once

#include "balanced_lu.hpp"

namespace ream {
namespace detail {

/// Arguments: A, B, and the factors for the rule to reuse.
template <class T>
struct solve_op : composite_op<T, true> {
    static constexpr const char* name = "solve";
    system_side side;
};

template <bool Tracked, class T, class Space>
[[nodiscard]] value solve_factored(const value& a, const balanced_lu<T, Space>& factors, const value& b,
                                   system_side side) {
    const value x = factors.solve(b, side);
    const value status = view_value<std::int32_t, Space, false>(factors.status(), {{}, with_matrix(x.shape(), 1, 1)});
    return make_composite_node<Space, Tracked>(solve_op<T>{{}, side}, {x, status}, {a, b, factors.lu});
}

/// `solve`, for a function that reports failures under its own name.
template <class A, class B>
[[nodiscard]] auto solve_as(const failure_label& label, const A& a, const B& b) {
    using T = inexact_t<common_t<A, B>>;
    using space = space_of<A, B>;
    constexpr bool tracked = any_tracked<A, B>;
    static_assert(may_equal(A::static_rows, A::static_cols), "ream::solve: a must be square");
    static_assert(may_equal(A::static_rows, B::static_rows), "ream::solve: b must have the rows of a");
    const value matrix = value_as<T, space>(a);
    const auto factors = balanced_lu<T, space>::of(label, matrix);
    (void)solution_shape(label.caller, "a", a.shape(), b.shape());
    return term<T, space, tracked, known_of(A::static_rows, B::static_rows), B::static_cols>(
        solve_factored<tracked>(matrix, factors, value_as<T, space>(b), system_side::plain));
}

}  // namespace detail

/// The x with a x = b, by LU with partial pivoting. b is always a matrix; `as_vectors` makes columns.
/// An exactly zero pivot fails, as does NaN or infinity in a; in b they only propagate.
template <matrix_expression A, matrix_expression B>
auto solve(const A& a, const B& b) {
    return detail::solve_as({"solve", "is singular"}, a, b);
}

}  // namespace ream

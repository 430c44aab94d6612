// Solves with a Cholesky factor.
#pragma once

#include "solve_triangular/op.hpp"
#include "view/op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

template <class T>
struct cholesky_solve_op : composite_op<T, true> {
    static constexpr const char* name = "cholesky_solve";
};

}  // namespace detail

/// The x with L Lᴴ x = b. Reads the lower triangle of l, and fails as `solve_triangular` does.
template <matrix_expression L, matrix_expression B>
auto cholesky_solve(const L& l, const B& b) {
    using namespace detail;
    using T = inexact_t<common_t<L, B>>;
    using space = space_of<L, B>;
    constexpr bool tracked = any_tracked<L, B>;
    const value factor = value_as<T, space>(l), right = value_as<T, space>(b);
    const term<T, space, false, L::static_rows, L::static_cols> t(factor);
    const auto y = substitute({"cholesky_solve", "is singular"}, "l", t,
                              term<T, space, false, B::static_rows, B::static_cols>(right), lower);
    const auto x = substitute_silently(conj_transpose(t), y, upper);
    return term<T, space, tracked, decltype(x)::static_rows, B::static_cols>(make_composite_node<space, tracked>(
        cholesky_solve_op<T>{}, {to_value<space>(x), status_value(to_value<space>(y))}, {factor, right}));
}

}  // namespace ream::inline REAM_TARGET

// Solves with packed LU factors. The swaps and the two triangular solves bring their own rules.
#pragma once

#include "lu.hpp"
#include "solve_triangular/op.hpp"
#include "view/op.hpp"

namespace ream::inline REAM_TARGET {

/// The x with P L U x = b, for square factors. A zero pivot fails, as does a swap that is out of range.
template <matrix_expression Packed, matrix_expression Pivots, matrix_expression B>
auto lu_solve(const lu_factors<Packed, Pivots>& factors, const B& b) {
    using namespace detail;
    using T = inexact_t<common_t<Packed, B>>;
    using space = space_of<Packed, Pivots, B>;
    constexpr bool tracked = any_tracked<Packed, B>;
    static_assert(may_equal(Packed::static_rows, Packed::static_cols), "ream::lu_solve: the factors must be square");
    static_assert(may_equal(Packed::static_rows, B::static_rows),
                  "ream::lu_solve: b must have the rows of the factors");
    require_square("lu_solve", "lu", factors.lu.shape());
    const value pivots = checked_pivots<T, space>("lu_solve", factors);
    const shape s = solution_shape("lu_solve", "lu", factors.lu.shape(), b.shape());

    const term<T, space, tracked> packed(value_as<T, space>(factors.lu));
    const term<T, space, tracked> right(view_value<T, space, tracked>(value_as<T, space>(b), {{}, s}));
    constexpr failure_label singular{"lu_solve", "is singular"};
    const auto swapped = swap_rows({"lu_solve", bad_swap_reason}, right, pivots, swap_order::apply);
    const auto y = substitute(singular, "lu", packed, swapped, unit_lower);
    const auto x = substitute(singular, "lu", packed, y, upper);

    const auto status_of = [](const auto& e) {
        return untracked<std::int32_t, space>(status_value(to_value<space>(e)));
    };
    const auto of_l = status_of(y), of_u = status_of(x);
    const auto first = where(of_l != 0, of_l, where(of_u != 0, of_u, status_of(swapped)));
    return term<T, space, tracked, known_of(Packed::static_rows, B::static_rows), B::static_cols>(
        with_status<T, space, tracked>(to_value<space>(x), value_as<std::int32_t, space>(first)));
}

}  // namespace ream::inline REAM_TARGET

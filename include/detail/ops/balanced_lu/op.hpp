// The factors behind solve, inv, det and slogdet: diag(s) A = P L U, where s tames the rows of extreme size.
#pragma once

#include "kernel.hpp"
#include "../lu/op.hpp"
#include "../row_swaps/op.hpp"
#include "../solve_triangular/op.hpp"
#include "../view/op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Operands: A, diag(s) A, s.
template <class T>
struct balance_rows_op : matrix_op<T> {
    static constexpr const char* name = "balance_rows";
    static constexpr bool may_overwrite = true;

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::balance_rows(m[0], m[1], m.template as<lanes::real_of<V>>(2));
    }
};

/// Whether a system has the matrix A or Aᴴ.
enum class system_side : std::uint8_t { plain, adjoint };

/// No gradient flows through these values: what is made from them gets a rule with respect to A.
template <class T, class Space>
struct balanced_lu {
    /// The packed factors, from which the rest is found.
    value lu;

    /// Without a reason in the label, a singular matrix does not fail.
    [[nodiscard]] static balanced_lu of(const failure_label& label, const value& a) {
        require_square(label.caller, "a", a.shape());
        const value balanced = make_matrix_node<Space, false>(
            balance_rows_op<T>{}, {a},
            {result<T>(a.shape()), result<real_t<T>>(with_matrix(a.shape(), rows(a.shape()), 1))});
        return {make_lu_node<Space, false>(lu_factor_op<T>{{label}, true, *label.reason != '\0'}, balanced)};
    }

    [[nodiscard]] const value& balanced() const noexcept { return lu.producer().inputs()[0]; }
    [[nodiscard]] value scales() const noexcept { return balanced().sibling(1); }
    [[nodiscard]] value pivots() const noexcept { return lu.sibling(1); }
    [[nodiscard]] value status() const { return status_value(lu); }

    /// A⁻¹ b or A⁻ᴴ b, and NaN for a singular A.
    [[nodiscard]] value solve(const value& b, system_side side) const {
        using matrices = term<T, Space, false>;
        const auto scale = [&](const matrices& x) {
            return matrices(to_value<Space>(x * untracked<real_t<T>, Space>(scales())));
        };
        if (side == system_side::plain) {
            const auto swapped = swap_rows(trusted_swaps, scale(matrices(b)), pivots(), swap_order::apply);
            const auto y = substitute_silently(matrices(lu), swapped, unit_lower);
            return to_value<Space>(substitute_silently(matrices(lu), y, upper));
        }
        const matrices h(to_value<Space>(conj_transpose(matrices(lu))));
        const auto y = substitute_silently(h, substitute_silently(h, matrices(b), lower), unit_upper);
        return to_value<Space>(scale(swap_rows(trusted_swaps, y, pivots(), swap_order::undo)));
    }
};

}  // namespace ream::inline REAM_TARGET::detail

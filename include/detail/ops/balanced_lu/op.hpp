// The factorisation behind solve, inv, det and slogdet: diag(s) A = P L U, where s rescales the rows of extreme size.
#pragma once

#include "../../../ream/core/views.hpp"
#include "../lu/op.hpp"
#include "../row_swaps/op.hpp"
#include "../solve_triangular/op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct balance_rows_op : matrix_op<T> {
    static constexpr const char* name = "balance_rows";
    static constexpr bool traces = true;
    static constexpr bool may_overwrite = true;
    enum slot : int { a, balanced, scales };

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::balance_rows(m[a], m[balanced], m.template as<lanes::real_of<V>>(scales));
    }
};

/// A base for the `rewrites_of` a shortcut that factors a small matrix in its own kernel. If another node factors the
/// same matrix anyway, the shortcut is spelled out, so that the two can share one factorisation.
template <class T, class Shortcut>
struct unless_factored {
    static bool is_served_by(const node& /*n*/, const node& other) { return other.as<balance_rows_op<T>>() != nullptr; }

    /// Spelling out repeats the factorisation, and `share_equal_nodes` then merges the two copies.
    static replacement finish_from(const node& n, std::span<const value> inputs, const value& /*other*/) {
        return Shortcut::spell_out(n, inputs);
    }
};

/// Whether to solve with A or with Aᴴ.
enum class system_side : std::uint8_t { plain, conj_transposed };

/// The factors of diag(s) A. No gradient flows through them: a result that is computed from them is wrapped in a
/// composite, whose adjoint goes straight to A.
template <class T, class Space>
struct balanced_lu {
    value lu, pivots, scales;

    /// Factors `a`. A singular matrix fails only if `label` has a reason.
    [[nodiscard]] static balanced_lu of(const failure_label& label, const value& a) {
        require_square(label.caller, "a", a.shape());
        const value balanced = make_matrix_node<Space, false>(
            balance_rows_op<T>{}, {a},
            {result<T>(a.shape()), result<real_t<T>>(with_matrix(a.shape(), rows(a.shape()), 1))});
        return around(make_lu_node<Space, false>(lu_factor_op<T>{{label}, true, *label.reason != '\0'}, balanced));
    }

    /// Recovers all the factors from the `lu` member, so that an adjoint needs to keep only that value.
    [[nodiscard]] static balanced_lu around(const value& packed) {
        const value& balanced = packed.producer().inputs()[0];
        return {packed, packed.sibling(lu_factor_op<T>::pivots), balanced.sibling(balance_rows_op<T>::scales)};
    }

    [[nodiscard]] const value& balanced() const noexcept { return lu.producer().inputs()[0]; }
    [[nodiscard]] value status() const { return status_value(lu); }

    /// A⁻¹ b or A⁻ᴴ b, and NaN for a singular A.
    [[nodiscard]] value solve(const value& b, system_side side) const {
        using matrices = term<T, Space, false>;
        const auto scale = [&](const matrices& x) {
            return matrices(to_value<Space>(x * untracked<real_t<T>, Space>(scales)));
        };
        if (side == system_side::plain) {
            const auto swapped = swap_rows(trusted_swaps, scale(matrices(b)), pivots, swap_order::apply);
            const auto y = substitute_silently(matrices(lu), swapped, unit_lower);
            return to_value<Space>(substitute_silently(matrices(lu), y, upper));
        }
        const matrices h(to_value<Space>(conj_transpose(matrices(lu))));
        const auto y = substitute_silently(h, substitute_silently(h, matrices(b), lower), unit_upper);
        return to_value<Space>(scale(swap_rows(trusted_swaps, y, pivots, swap_order::undo)));
    }
};

}  // namespace ream::inline REAM_TARGET::detail

// Builds all the nodes of a Sylvester equation, from its coefficients to its solution.
#pragma once

#include "coefficient_op.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// If `exchanged`, solves the equation with a and b swapped, as the adjoint needs. They are swapped only after the test
/// of singularity, so the adjoint's equation is judged singular exactly when the original is.
template <class T, class Space, bool Tracked>
[[nodiscard]] value solve_equation(const sylvester_form& form, const value& a, const value& b, const value& c,
                                   bool exchanged = false) {
    using coefficient = sylvester_coefficient<T, Space>;
    const auto direct = direct_solution::of<T, Space>(form.equation, exchanged ? b : a, exchanged ? a : b, c);
    const auto left = coefficient::of(form.label.caller, form.equation, a, direct.is_solved);
    const auto right = form.lyapunov ? left.conjugate_transposed(b)
                                     : coefficient::of(form.label.caller, form.equation, b, direct.is_solved);
    const value status = left.status_with(right, form.label.caller, form.equation, form.lyapunov, direct.is_solved);
    return solve_by_schur<T, Space, Tracked>(form, (exchanged ? right : left).factors,
                                             (exchanged ? left : right).factors, status, c, direct);
}

}  // namespace ream::inline REAM_TARGET::detail

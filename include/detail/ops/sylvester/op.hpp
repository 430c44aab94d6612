// Solves a Sylvester equation, given the Schur forms of its coefficients.
#pragma once

#include <cstdint>
#include <tuple>

#include "../../lanes/each_lane.hpp"
#include "../schur/basis_op.hpp"
#include "direct_op.hpp"
#include "graded.hpp"
#include "refinement.hpp"
#include "schur_op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Solves the equation whose coefficients a and b are Schur forms. `carried` is a workspace.
template <class T>
struct triangular_sylvester_op : matrix_op<T, true> {
    using V = lanes::lane<T, 1>;
    static constexpr const char* name = "triangular_sylvester";
    enum slot : int { a, b, c, status_so_far, x, carried };
    lanes::sylvester_kind equation;

    [[nodiscard]] auto key() const noexcept { return std::tuple(equation); }

    template <class Lanes>
    REAM_INLINE auto operator()(const lanes::frame<Lanes>& m) const {
        return lanes::each_lane(m, [form = equation](const lanes::lane_operands<Lanes>& one) {
            const lanes::triangular_sylvester<V> system{form, one[a], one[b], one[c], one[x], one[carried]};
            return system.solve(one.template as<std::int32_t>(status_so_far)(0, 0));
        });
    }
};

/// The last node of an equation. It refines `rough_x`, the solution from the Schur forms, or rescues a stiff equation,
/// or copies `direct_x` if the equation was solved directly. `work` and `probe` are workspaces.
template <class T>
struct refine_sylvester_op : matrix_op<T, true> {
    using V = lanes::lane<T, 1>;
    static constexpr const char* name = "refine_sylvester";
    enum slot : int {
        a,
        a_triangle,
        a_vectors,
        a_inverse,
        b,
        b_triangle,
        b_vectors,
        b_inverse,
        c,
        rough_x,
        direct_x,
        status_so_far,
        x,
        work,
        probe
    };
    lanes::sylvester_kind equation;

    [[nodiscard]] auto key() const noexcept { return std::tuple(equation); }

    template <class Lanes>
    REAM_INLINE auto operator()(const lanes::frame<Lanes>& m) const {
        lanes::copy(m[rough_x], m[x]);
        return lanes::each_lane(m, [form = equation](const lanes::lane_operands<Lanes>& one) {
            int status = one.template as<std::int32_t>(status_so_far)(0, 0);
            if (status == status_solved_directly) {
                lanes::copy(one[direct_x], one[x]);
                return 0;
            }
            if (one[x].rows == 0 || one[x].cols == 0) return status;
            const lanes::sylvester_refinement<V> system(
                form, {one[a], {one[a_triangle], one[a_vectors], one[a_inverse]}},
                {one[b], {one[b_triangle], one[b_vectors], one[b_inverse]}}, one[c], one[x], one.workspace(work));
            status = status == status_undefined ? lanes::solve_if_graded(system, one.workspace(probe))
                                                : system.improve(status);
            if (status != 0) lanes::fill(one[x], lanes::poison<V>());
            return status;
        });
    }
};

/// Which equation is solved, and how its failures are reported.
struct sylvester_form {
    failure_label label;
    lanes::sylvester_kind equation;
    /// True if B is Aᴴ.
    bool lyapunov;
};

/// Gives the solution its adjoint. It keeps the `schur_factors` of A and B, which the adjoint reuses unless
/// `skips_factors` says that some matrices may lack them.
template <class T>
struct sylvester_op : composite_op<T, true> {
    static constexpr const char* name = "sylvester";
    enum slot : int {
        c,
        coefficient_status,
        a,
        a_triangle,
        a_vectors,
        a_inverse,
        b,
        b_triangle,
        b_vectors,
        b_inverse,
        x
    };
    sylvester_form form;
    bool skips_factors;
};

/// Takes C to the Schur bases of A and B, solves the triangular equation, transforms back, and refines the solution.
template <class T, class Space, bool Tracked>
[[nodiscard]] value solve_by_schur(const sylvester_form& form, const schur_factors& a, const schur_factors& b,
                                   const value& status, const value& c, const direct_solution& direct) {
    const value turned = product_between<T, Space>(a.inverse, c, b.vectors);
    const shape s = turned.shape();
    const value y = make_matrix_node<Space, false>(
        triangular_sylvester_op<T>{{{.caller = form.label.caller, .silent = true}}, form.equation},
        {a.triangle, b.triangle, turned, status}, {result<T>(s)}, {result<T>(with_matrix(s, rows(s), 2))});
    const value x = make_matrix_node<Space, false>(
        refine_sylvester_op<T>{{form.label}, form.equation},
        {a.matrix, a.triangle, a.vectors, a.inverse, b.matrix, b.triangle, b.vectors, b.inverse, c,
         product_between<T, Space>(a.vectors, y, b.inverse), direct.x, status_value(y)},
        {result<T>(s)}, {result<T>(with_matrix(s, 2 * rows(s) + 2, cols(s) + 4)), result<T>(s)});
    return make_composite_node<Space, Tracked>(
        sylvester_op<T>{{}, form, direct.was_tried}, {x, status_value(x)},
        {c, status, a.matrix, a.triangle, a.vectors, a.inverse, b.matrix, b.triangle, b.vectors, b.inverse});
}

}  // namespace ream::inline REAM_TARGET::detail

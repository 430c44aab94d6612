// The adjoint of the factor W in the polar decomposition A = W H:
// Ā = W Ω + (I - W Wᴴ) W̄ H⁻¹, where H Ω + Ω H = M - Mᴴ and M = Wᴴ W̄ (Gawlik and Leok, "Iterative computation of the
// Fréchet derivative of the polar decomposition", 2017). It divides by sums of singular values, never by their
// differences. The nearest rotation has the same adjoint, with an H whose last eigenvalue may be negative (Brégier,
// "Deep regression on manifolds", 2021).
#pragma once

#include "../../autodiff/hidden_failure.hpp"
#include "../matmul/adjoint.hpp"
#include "../mirror_lower/adjoint.hpp"
#include "../svd/rank_op.hpp"
#include "../with_status/adjoint.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A composite for the two solves with H, the "modulus" of A. With `weighing::skew` it gives Ω from x = M, and with
/// `weighing::columns` it gives x H⁻¹. The operands h, v and weights are the members of `modulus_solver`.
template <class T>
struct modulus_solve_op : composite_op<T> {
    static constexpr const char* name = "modulus_solve";
    enum slot : int { x, h, v, weights, y };
    failure_label label;
    lanes::weighing how;
};

template <class T, class Space>
struct modulus_solver {
    using matrices = term<T, Space, true>;

    failure_label label;
    /// h is H. It is never evaluated, and is here only to receive the gradient. v holds the eigenvectors of H, and
    /// `weights` its `polar_weights`; no gradient flows through those two.
    value h, v, weights;

    [[nodiscard]] matrices operator()(lanes::weighing how, const matrices& right_side) const {
        const value x = to_value<Space>(right_side);
        return matrices(make_composite_node<Space, true>(modulus_solve_op<T>{{}, label, how},
                                                         {weigh_in_basis<T, Space>(label, how, v, weights, x)},
                                                         {x, h, v, weights}));
    }
};

// Each solve is a self-adjoint linear map, so x̄ is the same solve applied to ȳ. Only the Hermitian part of H̄ counts,
// since H is Hermitian for every A.
template <class T, class Space>
struct rule<modulus_solve_op<T>, Space> {
    using op = modulus_solve_op<T>;

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const op& options = b.template op<op>();
        const modulus_solver<T, Space> solver{options.label, step.input(op::h), step.input(op::v),
                                              step.input(op::weights)};
        const auto x_bar = unless_dropped<T, Space>(step, op::x, solver.weights,
                                                    [&](const auto& z) { return solver(options.how, z); });
        b.add(op::x, zero_guard(x_bar, b.cotangent(op::y)));
        if (!b.wants(op::h)) return;
        const auto h_bar = product(conj_transpose(b.output(op::y)), x_bar, {true});
        b.add(op::h, zero_guard(zero_guard(h_bar, b.cotangent(op::y)), b.input(op::x)));
    }
};

template <class T, class Space>
struct rule<polar_op<T>, Space> {
    using op = polar_op<T>;
    using R = real_t<T>;
    using matrices = lazy<T, dynamic, dynamic, Space>;

    static constexpr failure_label at_lost_rank{"polar", "lacks full rank, so its factors have no gradient"};
    static constexpr failure_label at_several_rotations{"nearest_rotation",
                                                        "has several nearest rotations, and so no gradient"};

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const bool rotation = b.template op<op>().rotation;
        const auto a = b.input(op::a), w = b.output(op::w), w_bar = b.cotangent(op::w);
        const std::int64_t n = cols(a.shape());
        const auto rounding = static_cast<R>(4 * default_rcond<T>(a.shape()));
        const matrices wh = conj_transpose(w);
        const modulus_solver<T, Space> solver{
            rotation ? at_several_rotations : at_lost_rank, to_value<Space>(matmul(wh, a)),
            to_value<Space>(conj_transpose(untracked<T, Space>(step.input(op::vh)))),
            make_matrix_node<Space, false>(polar_weights_op<R>{{}, rounding, rotation}, {step.input(op::s)},
                                           {result<R>(with_matrix(a.shape(), n, n))})};
        const auto m = matmul(wh, w_bar);
        matrices a_bar = matmul(w, solver(lanes::weighing::skew, m));
        if (rows(a.shape()) > n) {
            const matrices outside = w_bar - matmul(w, m);
            a_bar = a_bar + solver(lanes::weighing::columns, outside.as_expression());
        }
        b.add(op::a, zero_guard(a_bar, w_bar));
    }
};

}  // namespace ream::inline REAM_TARGET::detail

// The adjoint of the principal square root and logarithm, Y = f(A):
// Ā = L(A, Ȳᴴ)ᴴ, where L is the Fréchet derivative (Higham, "Functions of Matrices", 2008, chapter 3).
// Higher derivatives need the adjoint of Y = L(A, E). As for the exponential, Ē = L(A, Ȳᴴ)ᴴ, and Āᴴ is the top right
// block of L([A E; 0 A], [Ȳᴴ 0; 0 Ȳᴴ]). With A = W T W⁻¹, that larger matrix has the Schur form [T, W⁻¹ E W; 0, T], so
// no derivative needs a new factorisation.
#pragma once

#include "../../autodiff/rule.hpp"
#include "../expm/block_triangle_op.hpp"
#include "../guards/dropped_op.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<principal_function_op<T>, Space> {
    using op = principal_function_op<T>;
    using matrices = lazy<T, dynamic, dynamic, Space>;

    static value joined(const value& diagonal, const matrices& corner) {
        return value_as<T, Space>(block_triangle<matrices>(matrices(diagonal), corner));
    }

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const op& given = b.template op<op>();
        const auto derivative = [&](const settled_schur& at, const value& e) {
            return matrices(apply_principal_function<T, Space, true>(
                {given.caller}, {given.options.function, given.options.order, true}, at, e));
        };
        const settled_schur a{
            step.input(op::a),     step.input(op::triangle), step.input(op::vectors),      step.input(op::inverse),
            step.input(op::noise), step.input(op::singular), step.input(op::status_so_far)};
        const auto y_bar = b.cotangent(op::y);
        const value direction = to_value<Space>(conj_transpose(y_bar));
        const auto first = zero_guard(conj_transpose(derivative(a, direction)), y_bar);
        if (!given.options.derivative) {
            const failure_label label{given.caller, "is singular, and so has no derivative"};
            return b.add(op::a, fail_where(unless_zero(y_bar, a.singular), label, first));
        }
        b.add(op::e, first);
        if (!b.wants(op::a)) return;
        const value& e = step.input(op::e);
        const matrices zero = zeros<T>(y_bar.shape()), turned(product_between<T, Space>(a.inverse, e, a.vectors));
        const settled_schur doubled{joined(a.matrix, matrices(e)),
                                    joined(a.triangle, turned),
                                    joined(a.vectors, zero),
                                    joined(a.inverse, zero),
                                    a.noise,
                                    a.singular,
                                    a.status};
        const std::int64_t n = rows(y_bar.shape());
        const matrices corner = block(derivative(doubled, joined(direction, zero)), 0, n, n, n);
        b.add(op::a, zero_guard(zero_guard(conj_transpose(corner), y_bar), matrices(e)));
    }
};

}  // namespace ream::inline REAM_TARGET::detail

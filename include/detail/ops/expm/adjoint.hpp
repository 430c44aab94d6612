// The adjoint of the matrix exponential Y = exp(A):
// Ā = L(Aᴴ, Ȳ), where L is the Fréchet derivative (Higham, "Functions of Matrices", 2008, chapter 10).
// Higher derivatives need the adjoint of L(A, E) itself, which is the top right block of exp([A E; 0 A]) (Mathias, "A
// chain rule for matrix functions", 1996). If Z is the cotangent of L(A, E), then Ē = L(Aᴴ, Z), and Ā is the top right
// block of L([Aᴴ Eᴴ; 0 Aᴴ], [Z 0; 0 Z]).
#pragma once

#include "../../../ream/core/constants.hpp"
#include "../../autodiff/rule.hpp"
#include "../scatter/op.hpp"
#include "block_triangle_op.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<expm_op<T>, Space> {
    using op = expm_op<T>;
    using matrices = lazy<T, dynamic, dynamic, Space>;

    static matrices derivative(const failure_label& label, const matrices& a, const matrices& e) {
        return matrices(make_expm_node<T, Space, true>({{label}, true}, value_as<T, Space>(a), value_as<T, Space>(e)));
    }

    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const op& options = b.template op<op>();
        const matrices ah = conj_transpose(b.input(op::a)), z = b.cotangent(op::y);
        b.add(options.derivative ? op::e : op::a, zero_guard(derivative(options, ah, z), z));
        if (!options.derivative || !b.wants(op::a)) return;
        const matrices eh = conj_transpose(b.input(op::e));
        // Silent, because this matrix contains a cotangent, whose NaN must propagate without a failure.
        const matrices whole = derivative({.caller = "expm", .silent = true}, block_triangle<matrices>(ah, eh),
                                          block_triangle<matrices>(z, zeros<T>(z.shape())));
        const std::int64_t n = rows(z.shape());
        b.add(op::a, zero_guard(zero_guard(block(whole, 0, n, n, n), z), eh));
    }
};

}  // namespace ream::inline REAM_TARGET::detail

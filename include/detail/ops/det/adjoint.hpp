// The adjoints of the determinant and of its derivatives.
// For d = det A: Ā = d̄ C, where C is the conjugated cofactor matrix, which exists at every rank.
#pragma once

#include "../matmul/adjoint.hpp"
#include "cofactors_op.hpp"
#include "minors_op.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<det_op<T>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        using op = det_op<T>;
        const auto c = cofactors(step.input(op::a), balanced_lu<T, Space>::around(step.input(op::lu)),
                                 to_value<Space>(b.output()));
        b.add(op::a, scaled(b.cotangent(), c));
    }
};

// Higher derivatives of det are symmetric in their directions. So the cotangent of A is the next derivative, with the
// incoming cotangent as one more direction. The cotangent of a direction is the same derivative, with the incoming
// cotangent in place of that direction.
template <class T, class Space>
struct rule<cofactors_op<T>, Space> {
    static void apply(backward_step& step);
};

template <class T, class Space>
void rule<cofactors_op<T>, Space>::apply(backward_step& step) {
    using op = cofactors_op<T>;
    const backward<T, Space> b(step);
    const value &a = step.input(op::a), &lu = step.input(op::lu);
    for (int i = 0; i < std::ssize(step.sums); ++i) {
        pooled_vector<value> directions{step.cotangents[0]};
        for (int k = op::first_direction; k < std::ssize(step.sums); ++k) {
            if (k != i) directions.push_back(step.input(k));
        }
        if (i == op::lu || !b.wants(i) || std::ssize(directions) >= rows(a.shape())) continue;
        const value computed = cofactor_derivative(a, balanced_lu<T, Space>::around(lu), directions);
        b.add(i, make_derivative_along<Space>(op{}, {computed, a, lu}, directions));
    }
}

}  // namespace ream::inline REAM_TARGET::detail

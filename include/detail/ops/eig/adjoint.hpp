// Ā = V⁻ᴴ (diag(Λ̄) + (Vᴴ G) / conj(E)) Vᴴ, with E(i, j) = λⱼ - λᵢ and the quotient zero on the diagonal (Giles 2008).
// G is V̄ less what normalising undoes (after Boeddeker et al. 2017): with c = vᴴ v̄, and k the entry of v that is kept
// real, g = v̄ - v Re c - i eₖ Im c / vₖ. The order of the values, and each k, are held constant.
#pragma once

#include "../../autodiff/equivalent.hpp"
#include "../../autodiff/hidden_failure.hpp"
#include "../inv/op.hpp"
#include "../matmul/adjoint.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The rule in complex arithmetic, which real input shares.
template <class C, class Space>
struct eig_adjoint {
    static value of(const value& input, backward_step& step);
};

template <class C, class Space>
value eig_adjoint<C, Space>::of(const value& input, backward_step& step) {
    using matrices = lazy<C, dynamic, dynamic, Space>;
    using op = eig_op<C>;
    const backward<C, Space> b(step);
    const auto values = b.output(op::values), v = b.output(op::vectors);
    const matrices vh = conj_transpose(v), y = invert_as({.caller = "eig", .silent = true}, v);
    const matrices values_bar =
        b.has_cotangent(op::values) ? matrices(b.cotangent(op::values)) : matrices(zeros<C>(values.shape()));
    const matrices v_bar =
        b.has_cotangent(op::vectors) ? matrices(b.cotangent(op::vectors)) : matrices(zeros<C>(v.shape()));

    const auto a = untracked<C, Space>(input), fixed_v = untracked<C, Space>(to_value<Space>(v));
    const result_type flag = result<bool>(with_matrix(v.shape(), 1, 1));
    const value ties = make_matrix_node<Space, false>(
        eig_ties_op<C>{},
        {to_value<Space>(values), to_value<Space>(v), value_as<C, Space>(y), to_value<Space>(matmul(a, fixed_v)),
         to_value<Space>(matmul(abs(a), abs(fixed_v))), value_as<C, Space>(values_bar), value_as<C, Space>(v_bar),
         input},
        {result<bool>(v.shape()), flag, result<C>(v.shape()), flag},
        {result<real_t<C>>(values.shape()), result<C>(v.shape()), result<C>(values.shape()),
         result<real_t<C>>(with_matrix(v.shape(), rows(v.shape()), 2))});
    const auto tied = untracked<bool, Space>(ties),
               failed = untracked<bool, Space>(ties.sibling(eig_ties_op<C>::failed));

    // Each step is a node of its own, so that both terms and every order share a few small kernels.
    matrices right = values_bar * vh;
    if (b.has_cotangent(op::vectors)) {
        const auto anchors = untracked<bool, Space>(to_value<Space>(b.template output<bool>(op::anchors)));
        const matrices c = sum(matrices(transpose(vh) * v_bar), -2), along = real(c), across = c - along;
        const matrices turned = where(anchors, matrices(divided(across, v)), 0), stretched = v * along;
        const matrices g = matrices(v_bar - stretched) - turned;
        const matrices conjugates = conj(values), gaps = transpose(conjugates) - conjugates;
        right = right + matmul(where(tied, 0, matrices(divided(matmul(vh, g), gaps))), vh);
    }
    const auto defective = untracked<bool, Space>(ties.sibling(eig_ties_op<C>::defective));
    const auto left = differentiated_as<C, Space>(
        ties.sibling(eig_ties_op<C>::left),
        to_value<Space>(
            fail_where(defective, {"eig", "is defective, where a simple eigenvalue has only a first derivative"}, y)));
    const value a_bar =
        to_value<Space>(fail_where(failed, {"eig", "has repeated or defective eigenvalues, and so no derivative"},
                                   zero_guard(matmul(conj_transpose(left), right), values_bar, v_bar)));
    const value undefined = to_value<Space>(defective || any(tied && !eye<bool>(rows(v.shape())), -1));
    return with_undefined_entries<C, Space>(a_bar, to_value<Space>(v), value_as<C, Space>(values_bar), undefined);
}

template <class T, class Space>
struct rule<eig_op<T>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        using C = std::complex<real_t<T>>;
        const backward<T, Space> b(step);
        const value a = value_as<C, Space>(untracked<T, Space>(step.input(eig_op<T>::a)));
        const term<C, Space, true> a_bar(eig_adjoint<C, Space>::of(a, step));
        if constexpr (is_complex<T>) {
            b.add(eig_op<T>::a, a_bar);
        } else {
            b.add(eig_op<T>::a, real(a_bar));
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail

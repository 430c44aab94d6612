// The adjoint of the general eigendecomposition:
// Ā = V⁻ᴴ (diag(Λ̄) + (Vᴴ G) / conj(E)) Vᴴ, with E(i, j) = λⱼ - λᵢ and the quotient zero on the diagonal (Giles 2008).
// G is V̄ corrected for the fixed norm and phase of each vector (after Boeddeker et al. 2017): with c = vᴴ v̄, and k
// the entry of v that is kept real, g = v̄ - v Re c - i eₖ Im c / vₖ. The order of the values, and each k, are held
// constant.
#pragma once

#include "../../autodiff/equivalent.hpp"
#include "../../autodiff/hidden_failure.hpp"
#include "../inv/op.hpp"
#include "../matmul/adjoint.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The adjoint in complex arithmetic, which also serves real input.
template <class C, class Space>
struct eig_adjoint {
    using op = eig_op<C>;

    /// Returns Ā. `pairs` is any output of the `eig_op` node. The cotangent `of_values` or `of_vectors` is empty if the
    /// loss does not use that result.
    static value of(const value& input, const value& pairs, const value& of_values, const value& of_vectors);
    /// Ā for `eigvals`. Its `values` were computed apart from `pairs`, so rounding may have sorted them differently.
    static value of_values_alone(const value& input, const value& pairs, const value& values, const value& cotangent);
};

template <class C, class Space>
value eig_adjoint<C, Space>::of(const value& input, const value& pairs, const value& of_values,
                                const value& of_vectors) {
    using matrices = lazy<C, dynamic, dynamic, Space>;
    const char* const caller = pairs.producer().parameters<failure_label>().caller;
    const term<C, Space, true> values(pairs.sibling(op::values)), v(pairs.sibling(op::vectors));
    const matrices vh = conj_transpose(v), y = invert_as({.caller = caller, .silent = true}, v);
    const matrices values_bar = of_values ? matrices(of_values) : matrices(zeros<C>(values.shape()));
    const matrices v_bar = of_vectors ? matrices(of_vectors) : matrices(zeros<C>(v.shape()));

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

    // Each step is a separate node, so that both terms, and derivatives of every order, share a few small kernels.
    matrices right = values_bar * vh;
    if (of_vectors) {
        const auto anchors = untracked<bool, Space>(pairs.sibling(op::anchors));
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
            fail_where(defective, {caller, "is defective, where a simple eigenvalue has only a first derivative"}, y)));
    const value a_bar =
        to_value<Space>(fail_where(failed, {caller, "has repeated or defective eigenvalues, and so no derivative"},
                                   zero_guard(matmul(conj_transpose(left), right), values_bar, v_bar)));
    const value undefined = to_value<Space>(defective || any(tied && !eye<bool>(rows(v.shape())), -1));
    return with_undefined_entries<C, Space>(a_bar, to_value<Space>(v), value_as<C, Space>(values_bar), undefined);
}

template <class C, class Space>
value eig_adjoint<C, Space>::of_values_alone(const value& input, const value& pairs, const value& values,
                                             const value& cotangent) {
    const value order = make_matrix_node<Space, false>(match_values_op<C>{}, {values, pairs.sibling(op::values)},
                                                       {result<C>(input.shape())});
    return of(input, pairs,
              to_value<Space>(matmul(term<C, Space, true>(make_constant(order)), term<C, Space, true>(cotangent))), {});
}

template <class T, class Space>
struct rule<eig_op<T>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        using C = std::complex<real_t<T>>;
        const backward<T, Space> b(step);
        using op = eig_op<T>;
        using adjoint = eig_adjoint<C, Space>;
        const op& options = b.template op<op>();
        const value a = value_as<C, Space>(untracked<T, Space>(step.input(op::a)));
        const value values(step.n, step.n.output_at(op::values));
        const value& values_bar = step.cotangents[values.output()];
        const term<C, Space, true> a_bar(
            options.values_only
                ? adjoint::of_values_alone(a, make_eig_node<T, Space, true>({{{options.caller}}}, step.input(op::a)),
                                           values, values_bar)
                : adjoint::of(a, values, values_bar, step.cotangents[step.n.output_at(op::vectors)]));
        if constexpr (is_complex<T>) {
            b.add(op::a, a_bar);
        } else {
            b.add(op::a, real(a_bar));
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail

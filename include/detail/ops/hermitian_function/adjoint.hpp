// Y = V f(w) Vᴴ: Ā = L(Ȳ), where L(E) = V (Γ ∘ (Vᴴ herm(E) V)) Vᴴ and Γ holds the divided differences of f (Daleckii
// and Krein 1965; Higham, "Functions of Matrices", 2008, chapter 3). The next order has second divided differences.
// Neither goes through the derivative of V, so both hold at equal eigenvalues.
#pragma once

#include "../matmul/adjoint.hpp"
#include "../mirror_lower/adjoint.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// L(E). The other arguments are the members of `hermitian_derivative`.
template <class T>
struct hermitian_derivative_op : composite_op<T> {
    static constexpr const char* name = "hermitian_derivative";
    enum slot : int { e, a, v, w, gamma, curvature, y };
    const char* caller;
};

/// The V in a second derivative, which a third would have to differentiate.
template <class T>
struct last_basis_op : composite_op<T> {
    static constexpr const char* name = "last_basis";
    enum slot : int { a, v };
    const char* caller;
};

[[noreturn]] inline void refuse_third_derivative(const char* caller) {
    fail<error>("grad", caller, " has first and second derivatives, but no third");
}

[[nodiscard]] constexpr failure_label at_infinite_derivative(const char* caller) noexcept {
    return {caller, "has an eigenvalue at which the derivative is not finite"};
}

template <class T, class Space>
struct hermitian_derivative {
    const char* caller;
    /// No gradient flows through v, w or the curvature f″(w), and through Γ only to what a user's f captures.
    value a, v, w, gamma, curvature;

    [[nodiscard]] term<T, Space, true> operator()(const value& e) const {
        const value l =
            weigh_in_basis<T, Space>(at_infinite_derivative(caller), lanes::weighing::hermitian, v, gamma, e);
        const term<T, Space, true> derivative(make_composite_node<Space, true>(hermitian_derivative_op<T>{{}, caller},
                                                                               {l}, {e, a, v, w, gamma, curvature}));
        return zero_guard(derivative, term<T, Space, true>(e));
    }
};

template <class T, class Space>
struct rule<hermitian_function_op<T>, Space> {
    using op = hermitian_function_op<T>;

    static void apply(backward_step& step) {
        using R = real_t<T>;
        const backward<T, Space> b(step);
        const op& options = b.template op<op>();
        const value &a = step.input(op::a), &v = step.input(op::v), &w = step.input(op::w);
        const value gamma =
            make_matrix_node<Space, false>(divided_differences_op<R>{{}, options.function}, {w, step.input(op::values)},
                                           {result<R>(a.shape()), result<R>(w.shape())});
        const value curvature = gamma.sibling(divided_differences_op<R>::curvature);
        const hermitian_derivative<T, Space> derivative{options.caller, a, v, w, make_constant(gamma), curvature};
        b.add(op::a, derivative(to_value<Space>(b.cotangent(op::y))));
    }
};

// L is its own adjoint, and tr(W D²f(E, Z)) is symmetric in W, E and Z. So with Z = L̄, Ē = L(Z) and Ā = D²f(E, Z).
template <class T, class Space>
struct rule<hermitian_derivative_op<T>, Space> {
    using op = hermitian_derivative_op<T>;
    using matrices = term<T, Space, true>;

    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        const char* caller = b.template op<op>().caller;
        const hermitian_derivative<T, Space> f{caller,
                                               step.input(op::a),
                                               step.input(op::v),
                                               step.input(op::w),
                                               step.input(op::gamma),
                                               step.input(op::curvature)};
        if (b.wants(op::e)) b.add(op::e, f(to_value<Space>(cotangent_unless_dropped<T, Space>(step))));
        if (!b.wants(op::a) && !b.wants(op::gamma)) return;

        const matrices v(make_composite_node<Space, true>(last_basis_op<T>{{}, caller}, {f.v}, {f.a}));
        const matrices vh(to_value<Space>(conj_transpose(v))), e = b.input(op::e), z = b.cotangent(op::y);
        const matrices turned_e = matmul(vh, e, v), turned_z = matmul(vh, z, v);
        const auto guarded = [&](const matrices& x) { return zero_guard(zero_guard(x, z), e); };
        if (b.wants(op::a)) {
            const matrices m(make_matrix_node<Space, true>(
                weigh_pair_op<T>{{at_infinite_derivative(caller)}},
                {to_value<Space>(turned_e), to_value<Space>(turned_z), f.w, f.gamma, f.curvature},
                {result<T>(z.shape())}));
            b.add(op::a, guarded(mirror_lower(matmul(v, m, vh))));
        }
        if (b.wants(op::gamma)) {
            const matrices left(to_value<Space>(hermitian_part(turned_e)));
            const matrices right(to_value<Space>(hermitian_part(turned_z)));
            b.add(op::gamma, real(guarded(matrices(to_value<Space>(transpose(left) * right)))));
        }
    }
};

template <class T, class Space>
struct rule<weigh_pair_op<T>, Space> {
    using op = weigh_pair_op<T>;

    static void apply(backward_step& step) {
        const backward<T, Space> b(step);
        if (b.wants(op::gamma)) refuse_third_derivative(b.template op<op>().caller);
        for (const int side : {op::e, op::z}) {
            if (!b.wants(side)) continue;
            const int other = side == op::e ? op::z : op::e;
            const value inputs[] = {to_value<Space>(b.cotangent(op::y)), step.input(other), step.input(op::w),
                                    step.input(op::gamma), step.input(op::curvature)};
            const term<T, Space, true> weighed(step.n.with_inputs({inputs, 5}));
            b.add(side, zero_guard(zero_guard(weighed, b.cotangent(op::y)), b.input(other)));
        }
    }
};

template <class T, class Space>
struct rule<last_basis_op<T>, Space> {
    static void apply(backward_step& step) { refuse_third_derivative(step.n.parameters<last_basis_op<T>>().caller); }
};

}  // namespace ream::inline REAM_TARGET::detail

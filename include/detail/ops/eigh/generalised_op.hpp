// The generalised Hermitian eigenproblem A V = B V diag(w), reduced by B = L Lᴴ to the standard one for L⁻¹ A L⁻ᴴ. The
// reduction is smooth and needs no adjoint of its own. The only pole is that of `eigh`, at a tie.
#pragma once

#include "../../../ream/core/elementwise.hpp"
#include "../../../ream/core/views.hpp"
#include "../cholesky/op.hpp"
#include "../mirror_lower/op.hpp"
#include "../solve_triangular/op.hpp"
#include "../with_status/op.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The Cholesky factor `l` of B, and the `standard` matrix L⁻¹ A L⁻ᴴ.
template <class A, class B>
struct reduced_pencil {
    using T = inexact_t<common_t<A, B>>;
    using space = space_of<A, B>;
    static constexpr bool tracked = any_tracked<A, B>;
    static constexpr auto n = known_of(known_of(A::static_rows, A::static_cols), B::static_rows);
    using matrices = term<T, space, tracked>;
    using values = term<real_t<T>, space, tracked, n, 1>;

    matrices l, standard;

    reduced_pencil(const char* caller, const A& a, const B& b)
        : l(factor(caller, a.shape(), b)), standard(reduce(matrices(value_as<T, space>(a)))) {}

    /// The status of B's factorisation if that failed, and otherwise that of the eigenvalues w.
    template <class W>
    [[nodiscard]] value status_with(const W& w) const {
        return first_failure<space>(l, w);
    }

private:
    static value factor(const char* caller, const shape& a, const B& b) {
        require_square(caller, "a", a);
        require_square(caller, "b", b.shape());
        (void)solution_shape(caller, "a", a, b.shape());
        const cholesky_op<T> op{{{caller, "is not positive definite, as b must be"}}};
        return make_matrix_node<space, tracked>(op, {value_as<T, space>(b)}, {result<T>(b.shape())});
    }

    [[nodiscard]] matrices reduce(const matrices& a) const {
        return substitute_silently(l, conj_transpose(substitute_silently(l, mirror_lower(a), lower)), lower);
    }
};

}  // namespace ream::inline REAM_TARGET::detail

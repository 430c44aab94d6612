// The generalised Hermitian eigenproblem A V = B V diag(w), reduced by B = L Lᴴ to that of L⁻¹ A L⁻ᴴ.
// The reduction is smooth, so the rules of its steps have no pole but that of `eigh` at a tie.
#pragma once

#include "../cholesky/op.hpp"
#include "../eigh.hpp"
#include "../../../ream/core/elementwise.hpp"
#include "../mirror_lower/op.hpp"
#include "../solve_triangular/op.hpp"
#include "../with_status/op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

template <class A, class B>
struct reduced_pencil {
    using T = inexact_t<common_t<A, B>>;
    using space = space_of<A, B>;
    static constexpr bool tracked = any_tracked<A, B>;
    static constexpr auto n = known_of(known_of(A::static_rows, A::static_cols), B::static_rows);
    static_assert(may_equal(n, A::static_cols) && may_equal(n, B::static_rows) && may_equal(n, B::static_cols),
                  "ream: the a and b of an eigenproblem must be square, and of one size");
    using matrices = term<T, space, tracked>;
    using values = term<real_t<T>, space, tracked, n, 1>;

    matrices l, standard;

    reduced_pencil(const char* caller, const A& a, const B& b)
        : l(factor(caller, a.shape(), b)), standard(reduce(matrices(value_as<T, space>(a)))) {}

    /// The status of B's factorisation if that failed, and otherwise that of the eigenvalues w.
    template <class W>
    [[nodiscard]] value status_with(const W& w) const {
        const auto first = untracked<std::int32_t, space>(status_value(to_value<space>(l)));
        return to_value<space>(
            where(first != 0, first, untracked<std::int32_t, space>(status_value(to_value<space>(w)))));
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

}  // namespace detail

/// A V = B V diag(w) for Hermitian A and positive definite B = L Lᴴ, of which the lower triangles are read.
/// w is ascending, Vᴴ B V = I, and Lᴴ V has the phases of `eigh`.
template <matrix_expression A, matrix_expression B>
[[nodiscard]] auto eigh(const A& a, const B& b, on_tie tie = on_tie::fail) {
    using namespace detail;
    using pencil = reduced_pencil<A, B>;
    using values = typename pencil::values;
    using vectors = term<typename pencil::T, typename pencil::space, pencil::tracked, pencil::n, pencil::n>;
    const pencil problem("eigh", a, b);
    const auto [w, u] = eigh(problem.standard, tie);
    const value code = problem.status_with(w);
    return eigh_result<values, vectors>{
        values(with_status(w, code)),
        vectors(with_status(substitute_silently(conj_transpose(problem.l), u, upper), code))};
}

/// The eigenvalues of `eigh(a, b)`, without the cost of the vectors.
template <matrix_expression A, matrix_expression B>
auto eigvalsh(const A& a, const B& b) {
    using pencil = detail::reduced_pencil<A, B>;
    const pencil problem("eigvalsh", a, b);
    const auto w = eigvalsh(problem.standard);
    return typename pencil::values(detail::with_status(w, problem.status_with(w)));
}

}  // namespace ream::inline REAM_TARGET

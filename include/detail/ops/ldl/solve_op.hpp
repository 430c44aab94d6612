// The nodes that solve a system with the factors from `ldl`.
#pragma once

#include <tuple>

#include "../../../ream/core/matmul.hpp"
#include "../../../ream/core/views.hpp"
#include "../solve_triangular/op.hpp"
#include "../with_status/op.hpp"
#include "block_diagonal.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Xᴴ, or for complex symmetric factors Xᵀ.
template <bool Hermitian, class X>
[[nodiscard]] auto reflected(const X& x) {
    if constexpr (Hermitian) {
        return conj_transpose(x);
    } else {
        return transpose(x);
    }
}

/// X = D⁻¹ B.
template <class T, bool Hermitian = true>
struct solve_block_diagonal_op : matrix_op<T, true> {
    static constexpr const char* name = "solve_block_diagonal";
    enum slot : int { d, b, x };
    /// If set, a zero 1 x 1 pivot gives a zero row of X, and no failure.
    bool skip_zeros;

    [[nodiscard]] auto key() const noexcept { return std::tuple(skip_zeros); }

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::solve_block_diagonal<Hermitian>(m[d], m[b], m[x], skip_zeros);
    }
};

template <class T, bool Hermitian, class D, class B>
[[nodiscard]] auto solve_block_diagonal(const solve_block_diagonal_op<T, Hermitian>& op, const D& d, const B& b) {
    using space = space_of<D, B>;
    constexpr bool tracked = any_tracked<D, B>;
    const shape s = solution_shape(op.caller, "d", d.shape(), b.shape());
    return term<T, space, tracked>(
        make_matrix_node<space, tracked>(op, {value_as<T, space>(d), value_as<T, space>(b)}, {result<T>(s)}));
}

/// A composite for X = A⁻¹ B, where p, l and d are the factors of A. Its adjoint goes straight to A, in O(n²) for each
/// column of B. Going through the factors would take O(n³).
template <class T, bool Hermitian = true>
struct ldl_solve_op : composite_op<T, true> {
    static constexpr const char* name = "ldl_solve";
    enum slot : int { a, b, p, l, d, x };
};

/// X = A⁻¹ B. It uses the adjoint of `ldl_solve_op` only if p, l and d are the unchanged results of one `ldl` node.
template <class T, bool Hermitian, class Space, bool Tracked>
[[nodiscard]] value solve_by_ldl(const value& p, const value& l, const value& d, const value& b) {
    using part = term<T, Space, Tracked>;
    using factors = ldl_op<T, Hermitian>;
    constexpr failure_label label{"ldl_solve", "is singular, or its d is not block diagonal"};
    const auto y = substitute(label, "l", part(l), matmul(transpose(part(p)), part(b)), unit_lower);
    const auto z = solve_block_diagonal(solve_block_diagonal_op<T, Hermitian>{{label}, false}, part(d), y);
    const value x = to_value<Space>(matmul(part(p), substitute_silently(reflected<Hermitian>(part(l)), z, unit_upper)));
    const value status = first_failure<Space>(y, z);
    const node& source = p.producer();
    const bool are_of_one_matrix = source.op().type == &type_tag<factors> && p == p.sibling(factors::p) &&
                                   l == p.sibling(factors::l) && d == p.sibling(factors::d);
    if (!are_of_one_matrix) return with_status<T, Space, Tracked>(x, status);
    return make_composite_node<Space, Tracked>(ldl_solve_op<T, Hermitian>{}, {x, status},
                                               {source.inputs()[factors::a], b, p, l, d});
}

}  // namespace ream::inline REAM_TARGET::detail

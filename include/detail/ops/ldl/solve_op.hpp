// Solves with the factors from `ldl`.
#pragma once

#include <tuple>

#include "../../../ream/core/views.hpp"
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
    /// A zero pivot gives a zero row, and no failure.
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

}  // namespace ream::inline REAM_TARGET::detail

// Solves with the factors from `ldl`.
#pragma once

#include <tuple>

#include "block_diagonal.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// X = D⁻¹ B.
template <class T>
struct solve_block_diagonal_op : matrix_op<T, true> {
    static constexpr const char* name = "solve_block_diagonal";
    enum slot : int { d, b, x };
    /// A zero pivot gives a zero row, and no failure.
    bool skip_zeros;

    [[nodiscard]] auto key() const noexcept { return std::tuple(skip_zeros); }

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::solve_block_diagonal(m[d], m[b], m[x], skip_zeros);
    }
};

template <class T, class D, class B>
[[nodiscard]] auto solve_block_diagonal(const solve_block_diagonal_op<T>& op, const D& d, const B& b) {
    using space = space_of<D, B>;
    constexpr bool tracked = any_tracked<D, B>;
    const shape s = solution_shape(op.caller, "d", d.shape(), b.shape());
    return term<T, space, tracked>(
        make_matrix_node<space, tracked>(op, {value_as<T, space>(d), value_as<T, space>(b)}, {result<T>(s)}));
}

}  // namespace ream::inline REAM_TARGET::detail

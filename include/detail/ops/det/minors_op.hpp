// The nodes of the derivatives of the conjugated cofactor matrix, which give the higher derivatives of det.
#pragma once

#include <cstdint>
#include <tuple>

#include "../../../ream/core/matmul.hpp"
#include "../balanced_lu/op.hpp"
#include "minors_kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct mixed_cofactors_op : matrix_op<T> {
    static constexpr const char* name = "mixed_cofactors";
    static constexpr bool traces = true;
    enum slot : int { x, y, cofactors };

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::mixed_cofactors(m[x], m[y], m[cofactors]);
    }
};

/// Its results are x, y and the pivots of a `diagonal_form`, and their `leading_product` for minors of the given
/// `order`. The last three slots are workspaces.
template <class T>
struct diagonalise_op : matrix_op<T> {
    static constexpr const char* name = "diagonalise";
    static constexpr bool traces = true;
    enum slot : int { balanced, scales, x, y, pivots, leading, factors, square, swaps };
    std::int64_t order;

    [[nodiscard]] auto key() const noexcept { return std::tuple(order); }

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        using R = lanes::real_of<V>;
        lanes::copy(m[balanced], m[square]);
        lanes::diagonalise<V>(m[square], m.template as<R>(scales), m.template as<R>(swaps),
                              {m[x], m[y], m[pivots], m[factors]});
        m[leading].set(0, 0, lanes::leading_product(m[pivots], m[factors], order));
    }
};

template <class T>
struct sum_minors_op : matrix_op<T> {
    static constexpr const char* name = "sum_minors";
    static constexpr bool traces = true;

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::sum_minors(m);
    }
};

/// The derivative of the conjugated cofactors of A along `directions`. Each direction has the shape of A, and there
/// must be fewer of them than A has rows. The new nodes have no adjoints.
template <class T, class Space>
[[nodiscard]] value cofactor_derivative(const value& a, const balanced_lu<T, Space>& factors,
                                        std::span<const value> directions) {
    using matrices = term<T, Space, false>;
    const shape s = a.shape();
    if (rows(s) <= 3) {
        const value& first = std::ssize(directions) == 1 ? a : directions[0];
        return make_matrix_node<Space, false>(mixed_cofactors_op<T>{}, {first, directions.end()[-1]}, {result<T>(s)});
    }
    if (std::ssize(directions) >= lanes::most_minor_order)
        fail<error>("grad", "det has derivatives up to order ", lanes::most_minor_order);
    using op = diagonalise_op<T>;
    const result_type square = result<T>(s), column = result<T>(with_matrix(s, rows(s), 1));
    const value made =
        make_matrix_node<Space, false>(op{{}, std::ssize(directions) + 1}, {factors.balanced(), factors.scales},
                                       {square, square, column, result<T>(with_matrix(s, 1, 1))},
                                       {column, square, result<real_t<T>>(with_matrix(s, rows(s), 2))});
    const matrices x(made), y(made.sibling(op::y));
    pooled_vector<value> operands{made.sibling(op::pivots), made.sibling(op::leading)};
    for (const value& e : directions) operands.push_back(to_value<Space>(matmul(matmul(x, matrices(e)), y)));
    const matrices sums(make_node<Space, false>(sum_minors_op<T>{}, operands, {&square, 1}));
    return to_value<Space>(conj(matmul(matmul(transpose(x), sums), transpose(y))));
}

}  // namespace ream::inline REAM_TARGET::detail

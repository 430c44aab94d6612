// The nodes of the matrix product, and of its sum over the batch.
#pragma once

#include <cstdint>
#include <tuple>
#include <type_traits>

#include "../../../ream/core/elementwise.hpp"
#include "../matrix_op.hpp"
#include "../view/op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Adjoints often need the negative of a product, or one triangle of it. With these options the same kernel gives that.
/// The entries outside `kept` are zero.
struct product_options {
    bool negate = false;
    lanes::part kept = lanes::part::whole;
};

template <class T>
struct matmul_op : matrix_op<T> {
    static constexpr const char* name = "matmul";
    static constexpr bool traces = true;
    static constexpr node_role role = node_role::product;
    enum slot : int { a, b, c };
    product_options options;

    [[nodiscard]] auto key() const noexcept { return std::tuple(options.negate, options.kept); }

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::matmul(m[a], m[b], m[c], options.negate, options.kept);
    }

    static constexpr int operands = 3;
    static lanes::index unrolled_size(const lanes::matrix_layout* m) {
        return m[c].rows == m[c].cols && m[a].cols > 0 ? m[c].rows : 0;
    }
    template <int N, class V>
    REAM_INLINE auto unrolled(const lanes::frame<V>& m) const {
        return lanes::matmul_unrolled<N>(m[a], m[b], m[c], options.negate, options.kept);
    }
};

/// Σ A B over some axes of the batch. If the operand `cotangent` is present, the items in which it is all zero are left
/// out, as a zero guard would clear them.
template <class T>
struct product_sum_op : summed_terms {
    static constexpr const char* name = "summed matmul";
    static constexpr node_kind kind = node_kind::matrix_sum;
    static constexpr bool is_shortcut = true;
    /// The sum is the last operand.
    enum slot : int { a, b, cotangent };
    product_options options;

    [[nodiscard]] auto key() const noexcept { return std::tuple(axes, options.negate, options.kept); }
};

[[nodiscard]] inline shape product_shape(const shape& a, const shape& b) {
    require_matrices("matmul", "a", a);
    require_matrices("matmul", "b", b);
    if (cols(a) != rows(b)) fail("matmul", "b must have ", cols(a), " rows to match a ", a, ", but has shape ", b);
    return common_batch("matmul", a, b, rows(a), cols(b));
}

/// Kernels and libraries add terms one by one, so in single precision a longer sum is split and added pairwise.
inline constexpr std::int64_t longest_float_sum = 4096;

template <class T, class Space, bool Tracked>
[[nodiscard]] value product_node(const value& a, const value& b, const shape& s, product_options options) {
    if constexpr (std::is_same_v<real_t<T>, float>) {
        const std::int64_t k = cols(a.shape());
        const auto part = [&](std::int64_t start, std::int64_t length) {
            return term<T, Space, Tracked>(product_node<T, Space, Tracked>(
                view_value<T, Space, Tracked>(a, slice_recipe(a.shape(), column_axis, start, length)),
                view_value<T, Space, Tracked>(b, slice_recipe(b.shape(), row_axis, start, length)), s, options));
        };
        if (k > longest_float_sum) {
            const auto first = part(0, k / 2);
            return to_value<Space>(first + part(k / 2, k - k / 2));
        }
    }
    return make_matrix_node<Space, Tracked>(matmul_op<T>{{}, options}, {a, b}, {result<T>(s)});
}

template <class A, class B>
[[nodiscard]] auto product(const A& a, const B& b, product_options options = {}) {
    using T = inexact_t<common_t<A, B>>;
    using space = space_of<A, B>;
    constexpr bool tracked = any_tracked<A, B>;
    const shape s = product_shape(a.shape(), b.shape());
    const value left = value_as<T, space>(a), right = value_as<T, space>(b);
    return term<T, space, tracked, A::static_rows, B::static_cols>(
        product_node<T, space, tracked>(left, right, s, options));
}

}  // namespace ream::inline REAM_TARGET::detail

// The matrix product.
#pragma once

#include "kernel.hpp"
#include "../matrix_op.hpp"
#include "../view/op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// Adjoints want minus a triangle of a product, and get it here in one pass.
struct product_options {
    bool negate = false;
    lanes::part kept = lanes::part::whole;
};

template <class T>
struct matmul_op : matrix_op<T> {
    static constexpr const char* name = "matmul";
    static constexpr node_role role = is_real<T> ? node_role::real_product : node_role::other;
    product_options options;

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::matmul(m[0], m[1], m[2], options.negate, options.kept);
    }

    static constexpr int operands = 3;
    static lanes::index unrolled_size(const lanes::matrix_layout* m) {
        return m[2].rows == m[2].cols && m[0].cols > 0 ? m[2].rows : 0;
    }
    template <int N, class V>
    REAM_INLINE auto unrolled(const lanes::frame<V>& m) const {
        return lanes::matmul_unrolled<N>(m[0], m[1], m[2], options.negate, options.kept);
    }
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
    static_assert(may_equal(A::static_cols, B::static_rows),
                  "ream::matmul: a's columns are not b's rows; transpose one, or swap them");
    const shape s = product_shape(a.shape(), b.shape());
    const value left = value_as<T, space>(a), right = value_as<T, space>(b);
    return term<T, space, tracked, A::static_rows, B::static_cols>(
        product_node<T, space, tracked>(left, right, s, options));
}

}  // namespace detail

/// a b …, from left to right. The batches broadcast, and integers are multiplied in `double`.
template <matrix_expression A, matrix_expression B, matrix_expression... Rest>
auto matmul(const A& a, const B& b, const Rest&... rest) {
    if constexpr (sizeof...(Rest) == 0) {
        return detail::product(a, b);
    } else {
        return matmul(detail::product(a, b), rest...);
    }
}

}  // namespace ream::inline REAM_TARGET

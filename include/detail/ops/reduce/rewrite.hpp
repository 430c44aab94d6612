// Turns `sum(a * b)` over long matrices into one node, since storing the products would cost more than summing them.
#pragma once

#include <algorithm>
#include <cstdint>

#include "op.hpp"
#include "products_op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
requires is_real<T> && has_kernel<entry_products_op<T>, Space>
struct rewrites_of<reduce_op<lanes::add_fn, T>, Space> {
    static bool is_slow(const node& n) {
        // The products of shorter matrices stay in registers, and those of longer matrices are shared among threads.
        constexpr std::int64_t fewest_entries = 512, most_entries = 65535;
        const shape& s = n.inputs()[0].shape();
        const node& products = n.inputs()[0].producer();
        const auto is_whole = [&](const value& factor) {
            return rows(factor.shape()) == rows(s) && cols(factor.shape()) == cols(s) &&
                   factor.producer().kind() != node_kind::view;
        };
        return (products.op().role == node_role::multiplication || products.op().role == node_role::scaling) &&
               rows(s) * cols(s) >= fewest_entries && rows(s) * cols(s) <= most_entries && s.rank() >= 2 &&
               n.outputs()[0].shape == with_matrix(s, 1, 1) &&
               std::all_of(products.inputs().begin(), products.inputs().end(), is_whole);
    }

    static replacement spell_out(const node& n, std::span<const value> inputs) {
        const node& products = inputs[0].producer();
        const entry_products_op<T> op{{}, products.op().role == node_role::scaling};
        // The node of a square has only one input, which is then both factors.
        const value &a = products.inputs()[0], &b = products.inputs()[std::ssize(products.inputs()) - 1];
        return {make_matrix_node<Space, false>(op, {a, b}, {n.outputs()[0]})};
    }
};

}  // namespace ream::inline REAM_TARGET::detail

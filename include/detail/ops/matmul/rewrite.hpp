// Builds the new products that the passes need when they widen or sum a `matmul`.
#pragma once

#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
[[nodiscard]] value make_product_sum(const node& product, std::span<const value> inputs, const summed_terms& terms) {
    const result_type sum = result<T>(collapsed(terms.shape, terms.axes));
    return make_node<Space, false>(product_sum_op<T>{terms, product.parameters<matmul_op<T>>().options}, inputs,
                                   {&sum, 1});
}

template <class T, class Space>
struct rewrites_of<matmul_op<T>, Space> {
    static bool is_whole(const node& n) { return options_of(n).kept == lanes::part::whole; }

    static value multiply(const node& n, const value& a, const value& b, const shape& s) {
        return product_node<T, Space, false>(a, b, s, options_of(n));
    }

    static constexpr auto multiply_and_sum = [] {
        decltype(rewrites::multiply_and_sum) build = nullptr;
        if constexpr (is_real<T> && has_kernel<product_sum_op<T>, Space>) build = &make_product_sum<T, Space>;
        return build;
    }();

private:
    static product_options options_of(const node& n) { return n.parameters<matmul_op<T>>().options; }
};

}  // namespace ream::inline REAM_TARGET::detail

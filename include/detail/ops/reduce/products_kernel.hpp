// Sums the products of two matrices' entries as it forms them, so that they are never stored.
#pragma once

#include <cstdint>

#include "../../lanes/elementwise.hpp"
#include "../../lanes/fold.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// A fold that sums products. The second factor of each product lies `apart` bytes after the first.
template <class Product>
struct products_fold : fold_by<add_fn> {
    std::intptr_t apart;

    template <class V>
    REAM_INLINE V entry_at(const char* at) const {
        return Product::apply(load<V>(at), load<V>(at + apart));
    }
};

/// Σ a[i, j] b[i, j], summed pairwise. If a and b have different strides, they are halved down to short vectors.
template <class Product, class V>
REAM_PORTABLE V sum_of_products(matrix<V> a, matrix<V> b) {
    if ((a.rows == 1 || a.row_stride == b.row_stride) && (a.cols == 1 || a.col_stride == b.col_stride)) {
        const auto apart = reinterpret_cast<std::intptr_t>(b.data) - reinterpret_cast<std::intptr_t>(a.data);
        return fold_entries(products_fold<Product>{{}, apart}, a);
    }
    if (a.rows == 1) {
        a = a.transposed();
        b = b.transposed();
    }
    if (a.cols == 1 && a.rows <= longest_chain) {
        V sum = Product::apply(a(0, 0), b(0, 0));
        for (index i = 1; i < a.rows; ++i) sum = sum + Product::apply(a(i, 0), b(i, 0));
        return sum;
    }
    const index half = a.rows / 2, rest = a.rows - half;
    return sum_of_products<Product>(a.block(0, 0, half, a.cols), b.block(0, 0, half, a.cols)) +
           sum_of_products<Product>(a.block(half, 0, rest, a.cols), b.block(half, 0, rest, a.cols));
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

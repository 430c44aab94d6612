// Σ a[i, j] b[i, j] for each pair of matrices, as one node. rewrite.hpp puts it in place of a product and a sum.
#pragma once

#include <tuple>

#include "../matrix_op.hpp"
#include "products_kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct entry_products_op : matrix_op<T> {
    static constexpr const char* name = "sum_of_products";
    static constexpr bool traces = true, is_shortcut = true;
    enum slot : int { a, b, y };
    /// If true, a is a cotangent, and a product is zero wherever a is zero, even if b is NaN or infinite there.
    bool is_scaling;

    [[nodiscard]] auto key() const noexcept { return std::tuple(is_scaling); }

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        m[y].set(0, 0,
                 is_scaling ? lanes::sum_of_products<lanes::scaled_fn>(m[a], m[b])
                            : lanes::sum_of_products<lanes::multiply_fn>(m[a], m[b]));
    }
};

}  // namespace ream::inline REAM_TARGET::detail

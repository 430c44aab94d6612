// The nodes of `det` and `slogdet`.
#pragma once

#include <cstdint>
#include <tuple>

#include "../balanced_lu/op.hpp"
#include "../small_lu/op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The determinant from LU factors, or if `logarithmic` its sign and the logarithm of its modulus.
template <class T>
struct pivot_product_op : matrix_op<T> {
    static constexpr const char* name = "pivot_product";
    static constexpr bool traces = true;
    enum slot : int { lu, pivots, scales, det_or_sign, logarithm };
    bool logarithmic;

    [[nodiscard]] auto key() const noexcept { return std::tuple(logarithmic); }

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        using R = lanes::real_of<V>;
        const auto product = lanes::determinant(m[lu], m.template as<lanes::lanes_like<V, std::int64_t>>(pivots),
                                                m.template as<R>(scales));
        m[det_or_sign].set(0, 0, logarithmic ? lanes::sign(product.mantissa) : product.rounded());
        if (logarithmic) m.template as<R>(logarithm).set(0, 0, product.log_modulus());
    }
};

template <class T, class Space>
[[nodiscard]] value determinant_of(const balanced_lu<T, Space>& f) {
    return make_matrix_node<Space, false>(pivot_product_op<T>{{}, false}, {f.lu, f.pivots, f.scales},
                                          {result<T>(with_matrix(f.lu.shape(), 1, 1))});
}

/// The composites for `det` and `slogdet`. Their adjoints reuse the packed factors in `lu`.
template <class T>
struct det_op : composite_op<T, true> {
    static constexpr const char* name = "det";
    enum slot : int { a, lu, det };
};
template <class T>
struct slogdet_op : composite_op<T, true> {
    static constexpr const char* name = "slogdet";
    enum slot : int { a, lu, sign, logarithm };
};

}  // namespace ream::inline REAM_TARGET::detail

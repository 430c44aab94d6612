// Determinants, plain and as a sign and a logarithm.
#pragma once

#include "../detail/graph/differentiating.hpp"
#include "../detail/ops/det/kernel.hpp"
#include "../detail/ops/balanced_lu/op.hpp"
#include "../detail/ops/small_lu/op.hpp"

namespace ream {

template <class Sign, class Logarithm>
struct slogdet_result {
    Sign sign;
    Logarithm logabsdet;

    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(sign, logabsdet); }
};

inline namespace REAM_TARGET {
namespace detail {

/// Operands: the packed factors, the pivots and the row scales; then the determinant, or else its sign and logarithm.
template <class T>
struct pivot_product_op : matrix_op<T> {
    static constexpr const char* name = "pivot_product";
    bool logarithmic;

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        using R = lanes::real_of<V>;
        const auto product =
            lanes::determinant(m[0], m.template as<lanes::lanes_like<V, std::int64_t>>(1), m.template as<R>(2));
        m[3].set(0, 0, logarithmic ? lanes::sign(product.mantissa) : product.rounded());
        if (logarithmic) m.template as<R>(4).set(0, 0, product.log_modulus());
    }
};

/// The arguments of both are A, and the factors for the rule to reuse.
template <class T>
struct det_op : composite_op<T, true> {
    static constexpr const char* name = "det";
};
template <class T>
struct slogdet_op : composite_op<T, true> {
    static constexpr const char* name = "slogdet";
};

}  // namespace detail

/// The determinant, 1 x 1 per matrix. It overflows or underflows only if the answer does. A singular matrix gives 0.
template <matrix_expression A>
auto det(const A& a) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    static_assert(may_equal(A::static_rows, A::static_cols), "ream::det: a must be square");
    const value matrix = value_as<T, space>(a);
    const auto f = balanced_lu<T, space>::of({"det"}, matrix);
    // A gradient evaluates the factors anyway.
    if (const value x = A::tracked && differentiating() ? value() : small_lu_value<T, space, false>({"det"}, matrix)) {
        return term<T, space, A::tracked, 1, 1>(
            make_composite_node<space, A::tracked>(det_op<T>{}, {x, status_value(x)}, {matrix, f.lu}));
    }
    const value product = make_matrix_node<space, false>(pivot_product_op<T>{{}, false}, {f.lu, f.pivots(), f.scales()},
                                                         {result<T>(with_matrix(a.shape(), 1, 1))});
    return term<T, space, A::tracked, 1, 1>(
        make_composite_node<space, A::tracked>(det_op<T>{}, {product, f.status()}, {matrix, f.lu}));
}

/// det A = sign exp(logabsdet), where the sign has modulus 1. A singular matrix gives 0 and -∞.
template <matrix_expression A>
auto slogdet(const A& a) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    static_assert(may_equal(A::static_rows, A::static_cols), "ream::slogdet: a must be square");
    const value matrix = value_as<T, space>(a);
    const auto f = balanced_lu<T, space>::of({"slogdet"}, matrix);
    const shape s = with_matrix(a.shape(), 1, 1);
    const value parts = make_matrix_node<space, false>(pivot_product_op<T>{{}, true}, {f.lu, f.pivots(), f.scales()},
                                                       {result<T>(s), result<real_t<T>>(s)});
    const value both =
        make_composite_node<space, A::tracked>(slogdet_op<T>{}, {parts, parts.sibling(1), f.status()}, {matrix, f.lu});
    using Sign = term<T, space, A::tracked, 1, 1>;
    using Logarithm = term<real_t<T>, space, A::tracked, 1, 1>;
    return slogdet_result<Sign, Logarithm>{Sign(both), Logarithm(both.sibling(1))};
}

}  // namespace REAM_TARGET
}  // namespace ream

// The nodes of products along axes. Exponents are kept apart, so only a final result can overflow or underflow.
#pragma once

#include <bit>
#include <cstdint>
#include <tuple>

#include "../../../ream/core/constants.hpp"
#include "../../../ream/core/join.hpp"
#include "../../simd/exponent.hpp"
#include "../matrix_op.hpp"
#include "../reduce/op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {
namespace lanes {

struct exponent_fn {
    static constexpr const char* name = "exponent";
    template <class V>
    REAM_INLINE static auto apply(V x) {
        return exponent_of(x);
    }
};

struct ldexp_fn {
    static constexpr const char* name = "ldexp";
    template <class V, class E>
    REAM_INLINE static V apply(V x, E e) {
        return times_power_of_two(x, e);
    }
};

}  // namespace lanes

/// A composite for the product of x over `axes`.
template <class T>
struct prod_op : composite_op<T> {
    static constexpr const char* name = "prod";
    enum slot : int { x, y };
    axis_set axes;
};

/// Halves the first of `axes` whose extent is above 1, by multiplying one half of x by the other. These are elementwise
/// products, so their derivatives need no special care at zeros.
template <class T, class Space, bool Tracked>
[[nodiscard]] value multiply_halves(const value& x, axis_set axes) {
    const int axis = std::countr_zero(axes & long_axes(x.shape()));
    const std::int64_t n = extent(x.shape(), axis);
    const auto cut = [&](std::int64_t start, std::int64_t length) {
        return term<T, Space, Tracked>(view_value<T, Space, Tracked>(x, slice_recipe(x.shape(), axis, start, length)));
    };
    const auto pairs = cut(0, n / 2) * cut(n / 2, n / 2);
    return n % 2 == 0 ? to_value<Space>(pairs) : to_value<Space>(concat(pairs, cut(n - 1, 1), -1 - axis));
}

/// Each element of a value as mantissa × 2^exponent. Only the mantissa carries a gradient.
template <class T, class Space, bool Tracked>
struct split_value {
    value mantissa, exponent;

    explicit split_value(const value& x) : exponent(to_value<Space>(fuse<lanes::exponent_fn>(untracked<T, Space>(x)))) {
        mantissa = joined(x, to_value<Space>(-untracked<double, Space>(exponent)));
    }

    [[nodiscard]] static value joined(const value& m, const value& e) {
        return to_value<Space>(fuse<lanes::ldexp_fn>(term<T, Space, Tracked>(m), untracked<double, Space>(e)));
    }

    /// The product over some axes, none of them empty.
    [[nodiscard]] split_value product(axis_set axes) const {
        split_value total = *this;
        total.exponent = reduce_value<lanes::add_fn, double, Space, false>(exponent, axes);
        for (int level = 0; size_along(total.mantissa.shape(), axes) > 1; ++level) {
            // Split off the exponents again every four levels: a product of 16 mantissas is far from overflow, even in
            // float.
            if (level > 0 && level % 4 == 0) {
                const split_value again(total.mantissa);
                const auto more = reduce<lanes::add_fn, double>(untracked<double, Space>(again.exponent), axes);
                total.mantissa = again.mantissa;
                total.exponent = to_value<Space>(untracked<double, Space>(total.exponent) + more);
            }
            total.mantissa = multiply_halves<T, Space, Tracked>(total.mantissa, axes);
        }
        return total;
    }
};

template <class T, class Space>
[[nodiscard]] value product_by_halves(const value& x, axis_set axes) {
    const auto total = split_value<T, Space, false>(x).product(axes);
    return total.joined(total.mantissa, total.exponent);
}

/// A shortcut for the product over the rows, the columns or both of each matrix, in one kernel.
template <class T>
struct entry_product_op : matrix_op<T> {
    static constexpr const char* name = "prod";
    static constexpr bool traces = true, is_shortcut = true;
    enum slot : int { x, y };
    axis_set axes;

    [[nodiscard]] auto key() const noexcept { return std::tuple(axes); }

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::multiply_entries(m[x], m[y]);
    }
};

/// For each entry of x, the product of the other entries that went into the same entry of y.
template <class T>
struct other_factors_op : matrix_op<T> {
    static constexpr const char* name = "other_factors";
    static constexpr bool traces = true;
    enum slot : int { x, y, others };

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::other_factors(m[x], m[y], m[others]);
    }
};

template <class T, class Space, bool Tracked>
[[nodiscard]] value product_value(value x, axis_set axes) {
    const std::int64_t count = size_along(x.shape(), axes);
    if (count == 0) return to_value<Space>(full(collapsed(x.shape(), axes), T(1)));
    if constexpr (is_inexact<T>) {
        if (count == 1) return x;
        const value y = folds_within_matrices(x.shape(), axes)
                            ? make_matrix_node<Space, false>(entry_product_op<T>{{}, axes}, {x},
                                                             {result<T>(collapsed(x.shape(), axes))})
                            : product_by_halves<T, Space>(x, axes);
        return make_composite_node<Space, Tracked>(prod_op<T>{{}, axes}, {y}, {x});
    } else {
        while (size_along(x.shape(), axes) > 1) x = multiply_halves<T, Space, false>(x, axes);
        return x;
    }
}

}  // namespace ream::inline REAM_TARGET::detail

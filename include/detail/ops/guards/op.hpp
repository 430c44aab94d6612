// The two guards that adjoints wrap around their results. Both leave an ordinary matrix unchanged. `zero_guard` keeps 0
// × NaN out of a gradient, and `fail_where` fails the matrices that have no derivative.
#pragma once

#include <tuple>

#include "../matrix_op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The node of `zero_guard`. Its operands are x, any number of cotangents, and the result.
template <class T>
struct zero_guard_op : matrix_op<T> {
    static constexpr const char* name = "zero_guard";
    static constexpr bool traces = true;
    static constexpr node_role role = node_role::zero_guard;
    static constexpr bool may_overwrite = true;
    /// Whether x is linear in the cotangents. A guarded matrix is then zero already unless it holds NaN, so compiled
    /// code only has to check that x is finite.
    bool is_linear = true;

    [[nodiscard]] auto key() const noexcept { return std::tuple(is_linear); }

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::zero_guard(m, is_linear);
    }
};

/// Returns x, but exactly zero in each matrix whose cotangents are all zero. A higher derivative treats it as plain x.
/// x must have the batch of the cotangents, so apply the guard before any sum over a broadcast. x must also be linear
/// in the cotangents, unless `IsLinear` is false.
template <bool IsLinear = true, class X, class... Cotangents>
[[nodiscard]] auto zero_guard(const X& x, const Cotangents&... cotangents) {
    using T = typename X::value_type;
    using space = space_of<X, Cotangents...>;
    return term<T, space, true>(make_matrix_node<space, true>(
        zero_guard_op<T>{{}, IsLinear}, {value_as<T, space>(x), value_as<T, space>(cotangents)...},
        {result<T>(x.shape())}));
}

template <class T>
struct fail_where_op : matrix_op<T, true> {
    static constexpr const char* name = "fail_where";
    static constexpr bool traces = true;
    static constexpr bool may_overwrite = true;
    enum slot : int { x, failed, y };
    int code;
    /// If set, the derivatives of a failed matrix fail too, even where their cotangent or tangent is zero.
    bool is_final = false;

    [[nodiscard]] auto key() const noexcept { return std::tuple(code); }

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::fail_where(m[x], m.template as<lanes::mask_of<V>>(failed)(0, 0), m[y], code);
    }
};

/// Returns x, but each matrix whose 1 x 1 mask `failed` is set fails with the status `code`, and becomes NaN. x must
/// have the batch of the mask.
template <class X, class Mask>
[[nodiscard]] auto fail_where(const Mask& failed, const failure_label& label, const X& x,
                              int code = status_no_derivative, bool is_final = false) {
    using T = typename X::value_type;
    using space = space_of<X, Mask>;
    return term<T, space, X::tracked>(make_matrix_node<space, X::tracked>(
        fail_where_op<T>{{label}, code, is_final}, {value_as<T, space>(x), value_as<bool, space>(failed)},
        {result<T>(x.shape())}));
}

}  // namespace ream::inline REAM_TARGET::detail

// Two identities that rules wrap around their results: the zero rule, and failure where no derivative exists.
#pragma once

#include <tuple>

#include "../matrix_op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Its operands are x, any number of cotangents, and the result.
template <class T>
struct zero_guard_op : matrix_op<T> {
    static constexpr const char* name = "zero_guard";
    static constexpr bool traces = true;
    static constexpr node_role role = node_role::zero_guard;
    static constexpr bool may_overwrite = true;
    /// x is linear in the cotangents, so the guard changes nothing but NaN.
    bool is_linear = true;

    [[nodiscard]] auto key() const noexcept { return std::tuple(is_linear); }

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::zero_guard(m, is_linear);
    }
};

/// x, but exactly zero in each matrix whose cotangents are all zero. To the next order it is just x.
/// x must have the batch of the cotangents, before any sum over a broadcast. It must be linear in them, or say not.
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
    /// Its derivatives fail too, even along a direction in which x does not change.
    bool is_final = false;

    [[nodiscard]] auto key() const noexcept { return std::tuple(code); }

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::fail_where(m[x], m.template as<lanes::mask_of<V>>(failed)(0, 0), m[y], code);
    }
};

/// x, but each matrix whose 1 x 1 mask is set fails. x must have the mask's batch.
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

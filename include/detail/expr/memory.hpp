// What the bridges to other libraries need to know of an array or a view.
#pragma once

#include <cstdint>
#include <type_traits>
#include <utility>

#include "../../ream/core/array.hpp"

namespace ream::inline REAM_TARGET::detail {

/// An array or a view.
template <class X>
concept in_memory = matrix_expression<std::remove_cvref_t<X>> && requires(X& x) {
    x.data();
};

/// The element type of X, which is const if the elements cannot be written.
template <class X>
using pointee_t = std::remove_pointer_t<decltype(std::declval<X&>().data())>;

template <class X>
inline constexpr bool is_plain_view = false;
template <class T, std::int64_t R, std::int64_t C, class Space>
inline constexpr bool is_plain_view<view<T, R, C, Space>> = true;

template <class X>
constexpr void require_lasting() {
    static_assert(std::is_lvalue_reference_v<X> || is_plain_view<std::remove_cvref_t<X>>,
                  "ream: this would borrow the memory of a temporary; give it a name first");
}

template <class X>
constexpr void require_host() {
    static_assert(std::is_same_v<typename std::remove_cvref_t<X>::space_type, host_space>,
                  "ream: the host cannot read device memory; use to_host");
}

/// The stride of x along an axis, in elements, with axes counted from the last. An axis that is never stepped along
/// gets the stride that it would have in a row-major array.
template <class X>
[[nodiscard]] std::int64_t stride_of(const X& x, int axis) {
    const shape s = x.shape();
    if constexpr (requires { x.layout(); }) {
        if (extent(s, axis) > 1 && s.size() > 0) return x.layout().stride[axis] / x.layout().element_bytes;
    }
    return std::max<std::int64_t>(size_along(s, only(axis) - 1), 1);
}

}  // namespace ream::inline REAM_TARGET::detail

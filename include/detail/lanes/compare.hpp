// Exact comparison of two element types that no single type can both hold, such as int64 with uint64 or with double.
#pragma once

#include <cstdint>
#include <type_traits>

#include "elementwise.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The integer types with values that a double cannot hold.
template <class T>
inline constexpr bool is_long_integer = std::is_integral_v<T> && sizeof(T) == 8;

/// x - double(x), exactly.
template <class V>
REAM_INLINE lane<double, width_of<V>> lost_in_double([[maybe_unused]] V x) {
    if constexpr (is_long_integer<scalar_of<V>>) {
        const auto low = convert<std::uint32_t>(x);
        const V high = x - convert<scalar_of<V>>(low);
        return (convert<double>(high) - convert<double>(x)) + convert<double>(low);
    } else {
        return 0.0;
    }
}

/// Compares in double. Rounding to double keeps the order of two numbers unless it makes them equal, and then their
/// rounding errors decide.
template <class Comparison>
struct exact_fn {
    static constexpr const char* name = Comparison::name;

    template <class A, class B>
    REAM_INLINE static auto apply(A a, B b) {
        using wide = std::conditional_t<is_complex_lane<A> || is_complex_lane<B>, std::complex<double>, double>;
        const auto x = lane_cast<wide>(a), y = lane_cast<wide>(b);
        return select(x == y, Comparison::apply(lost_in_double(a), lost_in_double(b)), Comparison::apply(x, y));
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

// Builds the expressions for comparisons. An integer operand is compared exactly, even where converting it to the other
// operand's type would round or narrow it.
#pragma once

#include <cmath>
#include <type_traits>

#include "../lanes/compare.hpp"
#include "fuse.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A bound of type R to use in place of the integer n: for every x of type R, the comparison of x with the bound gives
/// what the exact comparison with n would.
template <class Comparison, class R, class Integer>
[[nodiscard]] R equivalent_bound(Integer n) {
    const auto nearest = static_cast<R>(n);
    if (Comparison::apply(nearest, nearest) == lanes::exact_fn<Comparison>::apply(nearest, n)) return nearest;
    if constexpr (std::is_same_v<Comparison, lanes::equal_fn> || std::is_same_v<Comparison, lanes::not_equal_fn>) {
        return lanes::not_a_number<R>;
    } else {
        const bool too_low = lanes::exact_fn<lanes::less_fn>::apply(nearest, n);
        return std::nextafter(nearest, too_low ? lanes::infinity<R> : -lanes::infinity<R>);
    }
}

/// `Mirrored` is the same comparison with its operands swapped.
template <class Comparison, class Mirrored, class A, class B>
[[nodiscard]] auto apply_comparison(const A& a, const B& b) {
    using T = typename operand_traits<A>::value_type;
    using U = typename operand_traits<B>::value_type;
    using both = promoted_t<T, U>;
    if constexpr (plain_number<A>) {
        return apply_comparison<Mirrored, Comparison>(b, a);
    } else if constexpr (is_inexact<T> && std::is_integral_v<B>) {
        return apply_as<Comparison, T>(a, equivalent_bound<Comparison, real_t<T>>(b));
    } else if constexpr (is_inexact<T> && plain_number<B>) {
        return apply_as<Comparison, common_t<A, B>>(a, b);
    } else if constexpr (is_inexact<both> && (lanes::is_long_integer<T> || lanes::is_long_integer<U>)) {
        return fuse<lanes::exact_fn<Comparison>>(expression_as<T>(a), expression_as<U>(b));
    } else {
        return apply_as<Comparison, both>(a, b);
    }
}

}  // namespace ream::inline REAM_TARGET::detail

// Element types, and how mixed ones promote (as in NumPy 2).
#pragma once

#include <complex>
#include <cstdint>
#include <type_traits>

#include "target.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
inline constexpr bool is_real = std::is_same_v<T, float> || std::is_same_v<T, double>;
template <class T>
inline constexpr bool is_complex = std::is_same_v<T, std::complex<float>> || std::is_same_v<T, std::complex<double>>;
/// The types that have gradients.
template <class T>
inline constexpr bool is_inexact = is_real<T> || is_complex<T>;
template <class T>
inline constexpr bool is_element = is_inexact<T> || (std::is_integral_v<T> && sizeof(T) <= 8);

template <class T>
struct real_part {
    using type = T;
};
template <class T>
struct real_part<std::complex<T>> {
    using type = T;
};
template <class T>
using real_t = typename real_part<T>::type;

/// The type in which a quotient, a transcendental function or a decomposition of T is computed.
template <class T>
using inexact_t = std::conditional_t<is_inexact<T>, T, double>;

template <std::size_t Bytes>
using signed_integer = std::conditional_t<
    Bytes == 1, std::int8_t,
    std::conditional_t<Bytes == 2, std::int16_t, std::conditional_t<Bytes == 4, std::int32_t, std::int64_t>>>;

template <class A, class B>
constexpr auto promoted_pair() {
    if constexpr (std::is_same_v<A, B> || std::is_same_v<B, bool>) {
        return A{};
    } else if constexpr (std::is_same_v<A, bool>) {
        return B{};
    } else if constexpr (is_complex<A> || is_complex<B>) {
        return std::complex<decltype(promoted_pair<real_t<A>, real_t<B>>())>{};
    } else if constexpr (is_real<A> || is_real<B>) {
        // A float holds every 16-bit integer exactly, but not every wider one.
        return std::conditional_t<sizeof(A) + sizeof(B) <= 6, float, double>{};
    } else if constexpr (std::is_signed_v<A> == std::is_signed_v<B>) {
        return std::conditional_t<(sizeof(A) >= sizeof(B)), A, B>{};
    } else if constexpr (std::is_signed_v<B>) {
        return promoted_pair<B, A>();
    } else if constexpr (sizeof(A) > sizeof(B)) {
        return A{};
    } else {
        return std::conditional_t<sizeof(B) == 8, double, signed_integer<2 * sizeof(B)>>{};
    }
}

/// Marks the type of a plain number in a promotion. Such a number never raises the precision of an array.
template <class T>
struct weak {};

template <class... Ts>
struct promotion;
template <class T>
struct promotion<T> {
    using type = T;
};
template <class T>
struct promotion<weak<T>> {
    using type = T;
};
template <class A, class B, class... Rest>
struct promotion<A, B, Rest...> : promotion<decltype(promoted_pair<A, B>()), Rest...> {};
template <class A, class B, class... Rest>
struct promotion<weak<A>, weak<B>, Rest...> : promotion<weak<decltype(promoted_pair<A, B>())>, Rest...> {};
template <class A, class B, class... Rest>
struct promotion<weak<A>, B, Rest...> : promotion<B, weak<A>, Rest...> {};

template <class Array, class Number>
constexpr auto promoted_by_number() {
    if constexpr (is_complex<Number>) {
        return std::complex<real_t<inexact_t<Array>>>{};
    } else if constexpr (is_real<Number>) {
        return inexact_t<Array>{};
    } else {
        return std::conditional_t < std::is_same_v<Array, bool> && !std::is_same_v<Number, bool>, std::int64_t,
               Array > {};
    }
}
template <class A, class B, class... Rest>
struct promotion<A, weak<B>, Rest...> : promotion<decltype(promoted_by_number<A, B>()), Rest...> {};

template <class... Ts>
using promoted_t = typename promotion<Ts...>::type;

enum class element_kind : std::uint8_t { boolean, signed_integer, unsigned_integer, real, complex };

/// An element type as a run-time value, which is how the graph holds it.
struct element_type {
    element_kind kind = element_kind::boolean;
    std::uint8_t bytes = 0;

    [[nodiscard]] constexpr bool is_inexact() const noexcept { return kind >= element_kind::real; }
    /// The size of one part of a complex number, and otherwise of the element.
    [[nodiscard]] constexpr int real_bytes() const noexcept {
        return kind == element_kind::complex ? bytes / 2 : bytes;
    }
    [[nodiscard]] constexpr bool is_single_precision() const noexcept { return is_inexact() && real_bytes() == 4; }

    friend constexpr bool operator==(element_type a, element_type b) noexcept = default;
};

template <class T>
constexpr element_kind kind_of() noexcept {
    using enum element_kind;
    if (is_inexact<T>) return is_complex<T> ? complex : real;
    if (std::is_same_v<T, bool>) return boolean;
    return std::is_signed_v<T> ? signed_integer : unsigned_integer;
}

template <class T>
inline constexpr element_type element_of{kind_of<T>(), sizeof(T)};

template <class...>
inline constexpr bool always_false = false;

template <class... Ts>
struct types {};

}  // namespace ream::inline REAM_TARGET::detail

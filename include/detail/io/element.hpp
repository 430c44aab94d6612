// The element types that files hold, and conversion between them that never wraps or truncates.
#pragma once

#include <concepts>
#include <cstddef>
#include <limits>
#include <string>
#include <type_traits>
#include <utility>

#include "../base/errors.hpp"

namespace ream::inline REAM_TARGET::detail {

// std::complex is recognised by its members, because including <complex> would bring in <sstream> too.
template <class T>
concept complex_element = std::floating_point<typename T::value_type> && requires(T z) {
    z.imag();
};

template <class T>
struct element_part {
    using type = T;
};

template <complex_element T>
struct element_part<T> {
    using type = typename T::value_type;
};

/// `T` itself, or the type of its real part.
template <class T>
using element_part_t = typename element_part<T>::type;

template <class T>
concept file_element = std::is_arithmetic_v<element_part_t<T>> && sizeof(element_part_t<T>) <= 8;

/// NumPy's description of a number: its kind (b, i, u, f or c) and its size in bytes.
struct stored_type {
    char kind = 'f';
    std::size_t size = 8;

    friend bool operator==(const stored_type&, const stored_type&) = default;

    friend void append_text(std::string& text, const stored_type& type) {
        if (type.kind == 'b') {
            text += "bool";
        } else {
            text += type.kind == 'c' ? "complex" : type.kind == 'f' ? "float" : type.kind == 'i' ? "int" : "uint";
            text += std::to_string(8 * type.size);
        }
    }
};

template <file_element T>
inline constexpr stored_type element_type_of = {complex_element<T>       ? 'c'
                                                : std::floating_point<T> ? 'f'
                                                : std::same_as<T, bool>  ? 'b'
                                                : std::is_signed_v<T>    ? 'i'
                                                                         : 'u',
                                                sizeof(T)};

/// Converts an int64, uint64 or double to T. A floating-point T rounds. False if an integer T cannot hold the value
/// exactly.
template <file_element T, class Wide>
[[nodiscard]] bool convert_element(Wide value, T& result) {
    if constexpr (std::integral<T>) {
        using limits = std::numeric_limits<T>;
        if constexpr (std::integral<Wide>) {
            if (std::cmp_less(value, +limits::min()) || std::cmp_greater(value, +limits::max())) return false;
        } else {
            // A double may round max, but holds max + 1 exactly, since that is a power of two.
            constexpr double past_max = 2.0 * static_cast<double>(1ULL << (limits::digits - 1));
            if (!(value >= static_cast<double>(limits::min()) && value < past_max)) return false;
            if (static_cast<double>(static_cast<T>(value)) != value) return false;
        }
    }
    result = static_cast<element_part_t<T>>(value);
    return true;
}

}  // namespace ream::inline REAM_TARGET::detail

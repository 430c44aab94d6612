// A small array as the key of a map.
#pragma once

#include <algorithm>
#include <cstring>
#include <string>
#include <string_view>

#include "../../ream/core/eval.hpp"

namespace ream {

/// A small array as the key of a @ref ream::tensor_map. It holds its own copy of the elements.
///
/// Two keys are equal if their element types, shapes and bytes are. So 0.0 is not −0.0, 1 is not 1.0, and a NaN equals
/// itself. `<` orders keys by element type, then shape, then bytes, which is not the order of their values.
class tensor_key {
public:
    /// A key from a number, which gives it no axes, or from a host array, view or expression, which is evaluated.
    template <operand X>
    REAM_PER_TARGET tensor_key(const X& x) : tensor_key(std::in_place, eval(x)) {}

    /// A key from the row-major bytes of its elements, and their type as `kind()` and `element_bytes()` give it.
    /// @throws shape_error If the number of bytes does not match the shape.
    REAM_PER_TARGET tensor_key(char kind, std::size_t element_bytes, const ream::shape& extents, std::string bytes)
        : kind_(kind), element_bytes_(element_bytes), shape_(extents), bytes_(std::move(bytes)) {
        if (bytes_.size() != static_cast<std::size_t>(extents.size()) * element_bytes) {
            detail::fail("tensor_key", bytes_.size(), " bytes do not fill shape ", extents);
        }
    }

    /// NumPy's letter for the kind of element: `b` for bool, `i` or `u` for a signed or unsigned integer, `f` for real
    /// and `c` for complex.
    [[nodiscard]] REAM_PER_TARGET char kind() const noexcept { return kind_; }
    /// The size of one element, in bytes.
    [[nodiscard]] REAM_PER_TARGET std::size_t element_bytes() const noexcept { return element_bytes_; }
    /// The shape of the key.
    [[nodiscard]] REAM_PER_TARGET ream::shape shape() const noexcept { return shape_; }
    /// The bytes of the elements, in row-major order.
    [[nodiscard]] REAM_PER_TARGET std::string_view bytes() const noexcept { return bytes_; }

    /// Whether the elements are of type `T`.
    template <plain_number T>
    [[nodiscard]] REAM_PER_TARGET bool holds() const noexcept {
        return kind_ == kind_of<T> && element_bytes_ == sizeof(T);
    }

    /// A copy of the elements, as an array.
    /// @throws key_error If they are not of type `T`.
    template <plain_number T>
    [[nodiscard]] REAM_PER_TARGET array<T> values() const {
        if (!holds<T>()) detail::fail<key_error>("tensor_key", "the key ", *this, " has another element type");
        array<T> result(shape_);
        std::copy(bytes_.begin(), bytes_.end(), reinterpret_cast<char*>(result.data()));
        return result;
    }

    /// Whether two keys have the same element type, shape and bytes.
    REAM_PER_TARGET friend bool operator==(const tensor_key& a, const tensor_key& b) = default;

    /// Orders keys by element type, then shape, then bytes.
    REAM_PER_TARGET friend bool operator<(const tensor_key& a, const tensor_key& b) {
        if (a.kind_ != b.kind_) return a.kind_ < b.kind_;
        if (a.element_bytes_ != b.element_bytes_) return a.element_bytes_ < b.element_bytes_;
        if (a.shape_ == b.shape_) return a.bytes_ < b.bytes_;
        return std::lexicographical_compare(a.shape_.begin(), a.shape_.end(), b.shape_.begin(), b.shape_.end());
    }

    /// Appends the key to one of ream's error messages.
    REAM_PER_TARGET friend void append_text(std::string& text, const tensor_key& key) {
        text += detail::text_of("of type ", std::string(1, key.kind_), key.element_bytes_, ", shape ", key.shape_,
                                " and bytes ");
        for (const char c : key.bytes().substr(0, 32)) {
            (text += "0123456789abcdef"[(c >> 4) & 15]) += "0123456789abcdef"[c & 15];
        }
        if (key.bytes_.size() > 32) text += "...";
    }

private:
    template <class T>
    static constexpr char kind_of = detail::is_complex<T>     ? 'c'
                                    : detail::is_real<T>      ? 'f'
                                    : std::is_same_v<T, bool> ? 'b'
                                    : std::is_signed_v<T>     ? 'i'
                                                              : 'u';

    template <class T, std::int64_t R, std::int64_t C>
    REAM_PER_TARGET tensor_key(std::in_place_t /*tag*/, const array<T, R, C>& a)
        : tensor_key(kind_of<T>, sizeof(T), a.shape(),
                     {reinterpret_cast<const char*>(a.data()), static_cast<std::size_t>(a.size()) * sizeof(T)}) {}

    char kind_;
    std::size_t element_bytes_;
    ream::shape shape_;
    std::string bytes_;
};

}  // namespace ream

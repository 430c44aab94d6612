// Prints an array as nested lists, eliding the middle of a large one.
#pragma once

#include <iosfwd>
#include <string>

#include "array.hpp"

namespace ream {
namespace detail {

template <class Stream, class T>
void print_axis(Stream& out, const T* data, const shape& s, int depth) {
    if (depth == s.rank()) {
        out << +*data;
        return;
    }
    constexpr std::int64_t edge = 3, elide_above = 1000;
    const int inner_axes = s.rank() - 1 - depth;
    const std::int64_t length = s[depth], stride = size_along(s, only(inner_axes) - 1);
    const std::string separator = inner_axes == 0 ? " "
                                                  : std::string(static_cast<std::size_t>(inner_axes), '\n') +
                                                        std::string(static_cast<std::size_t>(depth) + 1, ' ');
    out << '[';
    for (std::int64_t i = 0; i < length; ++i) {
        if (i > 0) out << separator;
        if (i == edge && length > 2 * edge && s.size() > elide_above) {
            out << "..." << separator;
            i = length - edge;
        }
        print_axis(out, data + i * stride, s, depth + 1);
    }
    out << ']';
}

}  // namespace detail

template <class Traits, class T, std::int64_t R, std::int64_t C>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const array<T, R, C>& a) {
    if (a.size() == 0) return out << "[] of shape " << a.shape();
    detail::print_axis(out, a.data(), a.shape(), 0);
    return out;
}

}  // namespace ream

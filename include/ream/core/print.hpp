// Prints arrays, views and expressions as NumPy does. They must be on the host, so call `to_host` on device memory
// first.
#pragma once

#include <iosfwd>
#include <string>

#include "../../detail/expr/array_printer.hpp"
#include "array.hpp"
#include "print_options.hpp"
#include "view.hpp"

namespace ream::inline REAM_TARGET {

/// The text that NumPy's `print` gives for the same values. An expression is evaluated first. Of an array or a view,
/// only the elements that are shown are read.
/// @throws shape_error if an option is outside its range.
template <matrix_expression X>
[[nodiscard]] std::string to_string(const X& x, const print_options& options = {}) {
    using T = typename X::value_type;
    static_assert(std::is_same_v<detail::space_of<X>, host_space>,
                  "ream: the host cannot read device memory; use to_host");
    if (options.precision < 0 || options.precision > 64 || options.edge_items < 1) {
        detail::fail("to_string", "precision must be from 0 to 64, and edge_items positive");
    }
    if constexpr (requires { x.layout(); }) {
        return detail::array_printer<T>(x.layout(), x.shape(), options).text();
    } else if constexpr (requires { x.data(); }) {
        return to_string(view<const T>(x.data(), x.shape()), options);
    } else {
        return to_string(array<T>(x), options);
    }
}

/// Writes `to_string(x)` to a stream.
template <class Traits, matrix_expression X>
std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out, const X& x) {
    return out << ream::to_string(x);
}

}  // namespace ream::inline REAM_TARGET

// The lower or upper triangle of each matrix.
#pragma once

#include <cstdint>

#include "../../detail/ops/triangle/op.hpp"

namespace ream::inline REAM_TARGET {

/// The lower triangle of each matrix, with exact zeros above it even where x holds NaN.
/// @param x (…, m, n).
/// @param offset The last diagonal that is kept: 0 is the main one, and positive ones lie above it.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto tril(const X& x, std::int64_t offset = 0) {
    return detail::triangle("tril", x, detail::lanes::part::lower, offset);
}

/// The upper triangle of each matrix, with exact zeros below it even where x holds NaN.
/// @param x (…, m, n).
/// @param offset The last diagonal that is kept: 0 is the main one, and positive ones lie above it.
/// @return An expression of the shape of x.
template <matrix_expression X>
auto triu(const X& x, std::int64_t offset = 0) {
    return detail::triangle("triu", x, detail::lanes::part::upper, offset);
}

}  // namespace ream::inline REAM_TARGET

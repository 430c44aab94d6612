// The lower or upper triangle of each matrix.
#pragma once

#include <cstdint>

#include "../../detail/ops/triangle/op.hpp"

namespace ream::inline REAM_TARGET {

/// Zeros above the given diagonal, whatever was there.
template <matrix_expression X>
auto tril(const X& x, std::int64_t offset = 0) {
    return detail::triangle("tril", x, detail::lanes::part::lower, offset);
}

/// Zeros below the given diagonal, whatever was there.
template <matrix_expression X>
auto triu(const X& x, std::int64_t offset = 0) {
    return detail::triangle("triu", x, detail::lanes::part::upper, offset);
}

}  // namespace ream::inline REAM_TARGET

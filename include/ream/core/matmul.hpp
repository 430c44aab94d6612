// The matrix product.
#pragma once

#include "../../detail/ops/matmul/op.hpp"

namespace ream::inline REAM_TARGET {

/// a b …, from left to right. The batches broadcast, and integers are multiplied in `double`.
template <matrix_expression A, matrix_expression B, matrix_expression... Rest>
auto matmul(const A& a, const B& b, const Rest&... rest) {
    if constexpr (sizeof...(Rest) == 0) {
        return detail::product(a, b);
    } else {
        return matmul(detail::product(a, b), rest...);
    }
}

}  // namespace ream::inline REAM_TARGET

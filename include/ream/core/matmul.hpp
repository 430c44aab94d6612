// The matrix product.
#pragma once

#include "../../detail/ops/matmul/op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

template <class... Xs>
inline constexpr bool multipliable = true;
template <class A, class B, class... Rest>
inline constexpr bool multipliable<A, B, Rest...> =
    may_equal(A::static_cols, B::static_rows) && multipliable<B, Rest...>;

}  // namespace detail

/// a b …, from left to right. The batches broadcast, and integers are multiplied in `double`.
template <matrix_expression A, matrix_expression B, matrix_expression... Rest>
requires detail::multipliable<A, B, Rest...>
auto matmul(const A& a, const B& b, const Rest&... rest) {
    if constexpr (sizeof...(Rest) == 0) {
        return detail::product(a, b);
    } else {
        return matmul(detail::product(a, b), rest...);
    }
}
REAM_REFUSE("ream::matmul: a's columns are not b's rows; transpose one, or swap them", (matrix_expression... Xs),
            !detail::multipliable<Xs...>, void matmul(const Xs&...));

}  // namespace ream::inline REAM_TARGET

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

/// The matrix product of two or more operands, multiplied from left to right. The batches broadcast. Every entry is
/// read, and no matrix fails. Integers and masks are multiplied in `double`.
/// @param a (…, m, k).
/// @param b (…, k, n).
/// @param rest Further factors, each with as many rows as the one before it has columns.
/// @return An expression of shape (…, m, n), or with the columns of the last factor if there are more than two.
/// @throws shape_error if the inner extents differ, the batches do not broadcast, or an operand has rank 0 or 1.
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

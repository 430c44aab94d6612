// A chain of matrix products, in the order that needs the least arithmetic.
#pragma once

#include <tuple>

#include "../detail/ops/matmul/chain_op.hpp"
#include "core.hpp"

namespace ream::inline REAM_TARGET {

/// The product of two or more matrices, bracketed to take the fewest multiplications. It equals `matmul(a, rest…)` up
/// to rounding. The count includes the batch, so factors that the batch shares may be multiplied first.
/// @return An expression with the rows of the first factor and the columns of the last. The batches broadcast.
/// @throws shape_error Unless each factor has as many columns as the next has rows.
template <matrix_expression A, matrix_expression... Rest>
requires(sizeof...(Rest) > 0 && detail::multipliable<A, Rest...>) auto multi_dot(const A& a, const Rest&... rest) {
    using namespace detail;
    using T = inexact_t<common_t<A, Rest...>>;
    using space = space_of<A, Rest...>;
    using Last = std::tuple_element_t<sizeof...(Rest), std::tuple<A, Rest...>>;
    constexpr bool tracked = any_tracked<A, Rest...>;
    const product_chain chain({value_as<T, space>(a), value_as<T, space>(rest)...});
    return term<T, space, tracked, A::static_rows, Last::static_cols>(
        chain.multiplied<term<T, space, tracked>>(0, sizeof...(Rest)));
}
REAM_REFUSE("ream::multi_dot: each matrix must have as many columns as the next has rows", (matrix_expression... Xs),
            !detail::multipliable<Xs...>, void multi_dot(const Xs&...));

}  // namespace ream::inline REAM_TARGET

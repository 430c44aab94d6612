// Builds the expression that applies an elementwise function to other expressions.
#pragma once

#include <cmath>
#include <string>
#include <type_traits>
#include <utility>

#include "../lanes/compare.hpp"
#include "expression.hpp"

namespace ream::inline REAM_TARGET::detail {

/// An operand with more operations or leaves than these becomes a node, and is not fused. Without a cap, each reuse of
/// an `auto` expression could double the size of the type.
inline constexpr int most_fused_operations = 20, most_fused_leaves = 15;

template <class Result, class... Parts>
[[nodiscard, gnu::noinline]] Result join_operands(const char* function, const Parts&... parts) {
    Result joined;
    auto* next_leaf = joined.leaves.data();
    auto* next_number = joined.numbers.data();
    const auto append = [&](const auto& part) {
        for (const value& v : part.leaves) *next_leaf++ = v;
        for (const number_cell& cell : part.numbers) *next_number++ = cell;
        joined.extents = broadcast_operands(function, joined.extents, part.extents);
    };
    (append(parts), ...);
    return joined;
}

template <class T>
struct scalar_element {
    using type = T;
};
template <class R>
struct scalar_element<lanes::complex<R>> {
    using type = std::complex<R>;
};

/// The element type that a function gives for these element types.
template <class Function, class... Ts>
using result_of = typename scalar_element<decltype(Function::apply(std::declval<lanes::lane<Ts, 1>>()...))>::type;

template <class Function, class... Es>
[[nodiscard]] auto fuse_small(const char* function, const Es&... arguments) {
    using result = result_of<Function, typename Es::value_type...>;
    constexpr auto row_count = static_broadcast(Es::static_rows...), col_count = static_broadcast(Es::static_cols...);
    static_assert(row_count != mismatched && col_count != mismatched,
                  "ream: the static extents of these operands do not broadcast; make them equal or 1, or use matmul");
    using fused = expression<call<Function, result, typename Es::formula...>, row_count, col_count,
                             common_space<typename Es::space_type...>, (Es::tracked || ...)>;
    return fused(join_operands<typename fused::operands_type>(function, arguments.operands()...));
}

/// e itself if it is within the caps above, and otherwise a leaf for its node.
template <class Space, class E>
[[nodiscard]] decltype(auto) capped(const E& e) {
    if constexpr (E::formula::operations > most_fused_operations || E::formula::leaves > most_fused_leaves) {
        return term<typename E::value_type, Space, E::tracked, E::static_rows, E::static_cols>(to_value<Space>(e));
    } else {
        return (e);
    }
}

/// Applies a function to expressions that already have the element types it takes.
template <class Function, class... Es>
[[nodiscard]] auto fuse(const Es&... arguments) {
    return fuse_small<Function>(Function::name, capped<space_of<Es...>>(arguments)...);
}

/// Converts a plain number to an element type. Throws if an integer type cannot hold it.
template <class T, plain_number X>
[[nodiscard]] T convert_number(X x) {
    if constexpr (std::is_integral_v<T> && std::is_integral_v<X> && !std::is_same_v<T, bool>) {
        const auto narrowed = static_cast<T>(x);
        if (std::cmp_not_equal(+narrowed, +x)) fail("operand", "the number ", +x, " does not fit the array's type");
        return narrowed;
    } else if constexpr (std::is_integral_v<T> && is_real<X> && !std::is_same_v<T, bool>) {
        const T whole = lanes::saturated<T>(x);
        if (lanes::exact_fn<lanes::not_equal_fn>::apply(whole, std::trunc(x)))
            fail("operand", "the number ", std::to_string(x), " does not fit the array's type");
        return whole;
    } else if constexpr (is_complex<T> && !is_complex<X>) {
        return T(static_cast<real_t<T>>(x));
    } else {
        return static_cast<T>(x);
    }
}

/// Any operand as an expression of element type T.
template <class T, operand X>
[[nodiscard]] decltype(auto) expression_as(const X& x) {
    if constexpr (plain_number<X>) {
        return expression<number<T>, 1, 1, any_space, false>({{}, {cell_of(convert_number<T>(x))}, {}});
    } else if constexpr (std::is_same_v<typename X::value_type, T>) {
        return x.as_expression();
    } else {
        return fuse<lanes::cast_fn<T>>(x.as_expression());
    }
}

/// Applies a function to operands, all converted to T.
template <class Function, class T, operand... Xs>
[[nodiscard]] auto apply_as(const Xs&... operands) {
    return fuse<Function>(expression_as<T>(operands)...);
}

/// Any operand as a graph value of element type T.
template <class T, class Space, operand X>
[[nodiscard]] value value_as(const X& x) {
    return to_value<Space>(expression_as<T>(x));
}

/// Whether an X can be stored as T without loss.
template <class X, class T>
inline constexpr bool fits = std::is_same_v<promoted_t<T, typename operand_traits<X>::promotes_as>, T>;

}  // namespace ream::inline REAM_TARGET::detail

// Functions that assemble a result from parts. In `concat` and `stack` the batches of the parts broadcast, but their
// rows and columns never do, and their element types promote as those of operands do. The overloads for a braced list
// of different types are in `<ream/core.hpp>`.
#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <tuple>

#include "../../detail/ops/scatter/op.hpp"
#include "views.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// The static extent of joined parts: their sum along the joined axis (`end_to_end`), and along the other axis the
/// extent that they share, or `mismatched` if they disagree.
[[nodiscard]] constexpr std::int64_t static_joined(bool end_to_end,
                                                   std::initializer_list<std::int64_t> parts) noexcept {
    std::int64_t whole = end_to_end ? 0 : dynamic;
    for (const std::int64_t part : parts) {
        if (!end_to_end && !may_equal(whole, part)) return mismatched;
        whole = !end_to_end ? known_of(whole, part) : whole == dynamic || part == dynamic ? dynamic : whole + part;
    }
    return whole;
}

template <int Axis, class... Xs>
concept joinable = (Axis == -2 && static_joined(false, {Xs::static_cols...}) != mismatched) ||
                   (Axis == -1 && static_joined(false, {Xs::static_rows...}) != mismatched);

}  // namespace detail

/// Joins a range or a tuple of expressions end to end along an existing axis.
/// @param axis An axis of the result, which every part must have.
/// @return An expression whose extent along the axis is the sum of the parts' extents.
/// @throws shape_error if there are no parts, or their shapes disagree along another axis.
template <class Parts, std::integral Axis>
auto concat(const Parts& parts, Axis axis) -> decltype(detail::join("", parts, 0, false)) {
    return detail::join("concat", parts, static_cast<std::int64_t>(axis), false);
}
/// Joins a braced list of expressions of one type end to end, as `concat` of a range does.
/// @return An expression whose extent along the axis is the sum of the parts' extents.
template <matrix_expression X, std::integral Axis>
auto concat(std::initializer_list<X> parts, Axis axis) {
    return detail::join("concat", parts, static_cast<std::int64_t>(axis), false);
}
/// Joins two expressions end to end, as `concat` of a tuple does.
/// @return An expression whose extent along the axis is the sum of the parts' extents.
template <matrix_expression A, matrix_expression B, std::integral Axis>
auto concat(const A& a, const B& b, Axis axis) {
    return concat(std::tie(a, b), axis);
}

/// Joins matrices and keeps their static extents, as in `concat<-1>(a, b, c)`.
/// @tparam Axis −2 puts the matrices one below another, and −1 puts them side by side.
/// @return An expression whose extent along the axis is the sum of the parts' extents.
template <int Axis, matrix_expression... Xs>
requires(sizeof...(Xs) > 0 && detail::joinable<Axis, Xs...>) auto concat(const Xs&... parts) {
    return with_extents<detail::static_joined(Axis == -2, {Xs::static_rows...}),
                        detail::static_joined(Axis == -1, {Xs::static_cols...})>(concat(std::tie(parts...), Axis));
}
REAM_REFUSE_EXPLICIT("ream::concat: <-2> needs parts with equal columns, and <-1> with equal rows",
                     (int Axis, matrix_expression... Xs), (!detail::joinable<Axis, Xs...>), concat(const Xs&...));

/// Joins a range or a tuple of expressions along a new axis.
/// @param axis The position of the new axis in the result.
/// @return An expression with the common shape of the parts, and a new axis that numbers them.
/// @throws shape_error if there are no parts, or their shapes disagree.
template <class Parts, std::integral Axis>
auto stack(const Parts& parts, Axis axis) -> decltype(detail::join("", parts, 0, true)) {
    return detail::join("stack", parts, static_cast<std::int64_t>(axis), true);
}
/// Joins a braced list of expressions of one type along a new axis, as `stack` of a range does.
/// @return An expression with the common shape of the parts, and a new axis that numbers them.
template <matrix_expression X, std::integral Axis>
auto stack(std::initializer_list<X> parts, Axis axis) {
    return detail::join("stack", parts, static_cast<std::int64_t>(axis), true);
}
/// Joins two expressions along a new axis, as `stack` of a tuple does.
/// @return An expression with the common shape of the parts, and a new axis that numbers them.
template <matrix_expression A, matrix_expression B, std::integral Axis>
auto stack(const A& a, const B& b, Axis axis) {
    return stack(std::tie(a, b), axis);
}

/// Moves each entry `shift` places towards the end of an axis, or towards its start if `shift` is negative. Entries
/// that leave at one end come back at the other.
/// @return An expression of the shape of x.
template <matrix_expression X, std::integral Shift, std::integral Axis>
auto roll(const X& x, Shift shift, Axis user_axis) {
    using namespace detail;
    using T = typename X::value_type;
    const term<T, space_of<X>, X::tracked> given(value_as<T, space_of<X>>(x));
    const shape s = given.shape();
    const int axis = internal_axis("roll", static_cast<std::int64_t>(user_axis), s);
    const std::int64_t n = extent(s, axis), rest = n > 0 ? static_cast<std::int64_t>(shift) % n : 0;
    const std::int64_t moved = rest < 0 ? rest + n : rest;
    const auto part = [&](std::int64_t start, std::int64_t length) {
        return view_of(given, slice_recipe(s, axis, start, length));
    };
    return with_extents<X::static_rows, X::static_cols>(
        moved == 0 ? given : concat(part(n - moved, moved), part(0, n - moved), user_axis));
}

/// The diagonal matrix whose diagonal is the column x, of shape (…, n, 1). `diagonal` does the reverse.
/// @return An expression of shape (…, n, n).
template <column_vector X>
auto diag(const X& x) {
    using T = typename X::value_type;
    using space = detail::space_of<X>;
    const shape s = x.shape();
    detail::require_matrices("diag", "x", s);
    if (detail::cols(s) != 1)
        detail::fail("diag", "x must be columns, but has shape ", s, "; diagonal(x) extracts one");
    const shape square = detail::with_matrix(s, detail::rows(s), detail::rows(s));
    const detail::piece entries{detail::value_as<T, space>(x), detail::diagonal_recipe(square).map};
    return detail::term<T, space, X::tracked, X::static_rows, X::static_rows>(
        detail::scatter_value<T, space, X::tracked>(square, {true, false}, {&entries, 1}));
}
REAM_REFUSE("ream: diag takes columns; diagonal(x) extracts one", (matrix_expression X), !column_vector<X>,
            void diag(const X&));

}  // namespace ream::inline REAM_TARGET

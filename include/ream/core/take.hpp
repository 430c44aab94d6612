// Picks positions along one axis, as NumPy's `take` does. Indices may repeat, and negative ones count from the end.
#pragma once

#include <concepts>
#include <cstdint>
#include <utility>

#include "../../detail/ops/scatter/op.hpp"
#include "../../detail/ops/take/op.hpp"
#include "views.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// A list of up to this many indices becomes slices. Those stay inside a tile, and their cotangents share one buffer.
inline constexpr std::int64_t most_slices = 32;

[[nodiscard]] inline value literal_indices(const char* function, const index_list& indices, const shape& s, int axis) {
    const result_type type{shape{indices.size()}, element_of<std::int64_t>};
    value literal = make_literal(type, bytes_of(type));
    auto* next = reinterpret_cast<std::int64_t*>(storage_of(literal).layout.base);
    for (const auto i : indices) *next++ = checked_index(function, i, s, axis);
    return literal;
}

template <class Space, class Indices>
[[nodiscard]] value flat_indices(const Indices& indices) {
    const auto wide = term<std::int64_t, Space, false>(signed_indices<Space>(indices));
    return to_value<Space>(reshape(wide, shape{wide.shape().size()}));
}

/// The shape s, with the axes of the indices (`picks`) in place of the given axis.
[[nodiscard]] inline shape shape_of_take(const shape& s, int axis, const shape& picks) {
    return shape_from(s.rank() + picks.rank() - 1, [&](int k) {
        return k < axis                  ? extent(s, k)
               : k < axis + picks.rank() ? extent(picks, k - axis)
                                         : extent(s, k + 1 - picks.rank());
    });
}

}  // namespace detail

/// The listed positions of an axis, in the order of the list. The indices are a braced list or a range, which is
/// copied.
/// @return An expression of the shape of x, with one position along the axis for each index.
/// @throws shape_error if an index is out of range.
template <matrix_expression X, std::integral Axis>
auto take(const X& x, const index_list& indices, Axis user_axis) {
    using namespace detail;
    using T = typename X::value_type;
    using space = space_of<X>;
    using result = term<T, space, X::tracked>;
    const value input = value_as<T, space>(x);
    const shape& s = input.shape();
    const int axis = internal_axis("take", static_cast<std::int64_t>(user_axis), s);
    if (indices.size() > 0 && indices.size() <= most_slices) {
        pooled_vector<piece> slices;
        for (const auto i : indices) {
            const auto recipe = slice_recipe(s, axis, checked_index("take", i, s, axis), 1);
            slices.push_back({view_value<T, space, X::tracked>(input, recipe), {}});
        }
        return join_pieces<T, space, X::tracked>("take", std::move(slices), -1 - axis, false);
    }
    const value literal = literal_indices("take", indices, s, axis);
    return result(indexed_value<T, space, X::tracked, false>(input, literal, axis, indices.size()));
}

/// The positions of an axis that an integer array or expression names. The indices are read at evaluation, which throws
/// `shape_error` if one is out of range, whatever the failure policy.
/// @return An expression of the shape of x, with all the axes of `indices` in place of the given axis.
template <matrix_expression X, matrix_expression Indices, std::integral Axis>
auto take(const X& x, const Indices& indices, Axis user_axis) {
    using namespace detail;
    using T = typename X::value_type;
    using space = space_of<X, Indices>;
    const shape s = x.shape(), picks = indices.shape();
    const int axis = internal_axis("take", static_cast<std::int64_t>(user_axis), s);
    const shape whole = shape_of_take(s, axis, picks);
    const value flat = flat_indices<space>(indices);
    return reshape(term<T, space, any_tracked<X, Indices>>(indexed_value<T, space, any_tracked<X, Indices>, false>(
                       value_as<T, space>(x), flat, axis, picks.size())),
                   whole);
}

}  // namespace ream::inline REAM_TARGET

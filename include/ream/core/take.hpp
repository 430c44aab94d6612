// Picks positions along one axis.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "../../detail/ops/scatter/op.hpp"
#include "../../detail/ops/take/op.hpp"
#include "views.hpp"

namespace ream::inline REAM_TARGET {

/// The given positions of an axis, in order. They may repeat, and negative ones count from the end.
template <matrix_expression X, std::integral Axis>
auto take(const X& x, const index_list& indices, Axis user_axis) {
    using namespace detail;
    using T = typename X::value_type;
    using space = space_of<X>;
    using result = term<T, space, X::tracked>;
    const value input = value_as<T, space>(x);
    const shape& s = input.shape();
    const int axis = internal_axis("take", static_cast<std::int64_t>(user_axis), s);
    // A few slices stay inside a tile, and their cotangents share one buffer.
    constexpr std::int64_t most_slices = 32;
    if (indices.size() > 0 && indices.size() <= most_slices) {
        pooled_vector<piece> slices;
        for (const auto i : indices) {
            const auto recipe = slice_recipe(s, axis, checked_index("take", i, s, axis), 1);
            slices.push_back({view_value<T, space, X::tracked>(input, recipe), {}});
        }
        return join_pieces<T, space, X::tracked>("take", std::move(slices), -1 - axis, false);
    }
    const result_type type{shape{indices.size()}, element_of<std::int64_t>};
    const value literal = make_literal(type, bytes_of(type));
    auto* next = reinterpret_cast<std::int64_t*>(storage_of(literal).layout.base);
    for (const auto i : indices) *next++ = checked_index("take", i, s, axis);
    return result(indexed_value<T, space, X::tracked, false>(input, literal, axis, indices.size()));
}

/// The indices are read, and checked, at evaluation. Their axes replace the given one.
template <matrix_expression X, matrix_expression Indices, std::integral Axis>
auto take(const X& x, const Indices& indices, Axis user_axis) {
    using namespace detail;
    using T = typename X::value_type;
    using I = typename Indices::value_type;
    using space = space_of<X, Indices>;
    static_assert(std::is_integral_v<I> && !std::is_same_v<I, bool>, "ream: the indices of take must be integers");
    const shape s = x.shape(), picks = indices.shape();
    const int axis = internal_axis("take", static_cast<std::int64_t>(user_axis), s);
    const shape whole = shape_from(s.rank() + picks.rank() - 1, [&](int k) {
        return k < axis                  ? extent(s, k)
               : k < axis + picks.rank() ? extent(picks, k - axis)
                                         : extent(s, k + 1 - picks.rank());
    });
    const auto wide = term<std::int64_t, space, false>(signed_indices<space>(indices));
    const value flat = to_value<space>(reshape(wide, shape{picks.size()}));
    return reshape(term<T, space, any_tracked<X, Indices>>(indexed_value<T, space, any_tracked<X, Indices>, false>(
                       value_as<T, space>(x), flat, axis, picks.size())),
                   whole);
}

}  // namespace ream::inline REAM_TARGET

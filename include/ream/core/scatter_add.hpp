// Adds values at the positions that `take` reads. Values whose indices repeat are all added, in the same order on every
// run. Negative indices count from the end.
#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "../../detail/ops/reduce/op.hpp"
#include "take.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// The values, broadcast to what `take` would give, with one axis for all those of the indices.
template <class T, class Space, class Values>
[[nodiscard]] auto values_for_indices(const shape& base, const shape& picks, int axis, const Values& values) {
    const term<T, Space, any_tracked<Values>> given(value_as<T, Space>(values));
    const shape taken = shape_of_take(base, axis, picks), all = broadcast_operands("scatter_add", taken, given.shape());
    const shape flat = shape_from(all.rank() - picks.rank() + 1, [&](int k) {
        return k == axis ? picks.size() : extent(all, k < axis ? k : k + picks.rank() - 1);
    });
    const axis_set of_indices = (only(picks.rank()) - 1) << axis;
    if ((differing_axes(all, taken) & of_indices) != 0 ||
        (differing_axes(flat, base) & matrix_axes & ~only(axis)) != 0) {
        fail("scatter_add", "the values must broadcast to ", taken, ", which indices ", picks, " take from shape ",
             base, ", but have shape ", given.shape());
    }
    return reshape(broadcast_to(given, all), flat);
}

/// An index may repeat any number of times, and its values are added one by one, so the sums are kept in a wider type.
template <class Base, class Values>
[[nodiscard]] auto added_at(const Base& base, const value& indices, const Values& values, int axis) {
    using T = typename Values::value_type;
    using space = typename Values::space_type;
    using wide = std::conditional_t<is_inexact<T>, promoted_t<T, double>, total_t<T>>;
    const term<wide, space, Values::tracked> sums(indexed_value<wide, space, Values::tracked, true>(
        value_as<wide, space>(values), indices, axis, extent(base.shape(), axis)));
    return term<T, space, any_tracked<Base, Values>>(value_as<T, space>(cast<wide>(base) + sums));
}

}  // namespace detail

/// `base` with the values added at the positions that `take(base, indices, axis)` reads. The indices are a braced list
/// or a range. `base` itself does not change.
/// @param values An expression or a number, which broadcasts to the shape of that `take`. It may also have batch axes
/// that `base` lacks.
/// @return An expression of the shape of `base`, with any batch axes that the values add.
/// @throws shape_error if an index is out of range, or the values do not broadcast.
template <matrix_expression Base, operand Values, std::integral Axis>
auto scatter_add(const Base& base, const index_list& indices, const Values& values, Axis user_axis) {
    using namespace detail;
    using T = common_t<Base, Values>;
    using space = space_of<Base, Values>;
    constexpr bool tracked = any_tracked<Base, Values>;
    const shape s = base.shape();
    const int axis = internal_axis("scatter_add", static_cast<std::int64_t>(user_axis), s);
    const auto terms = values_for_indices<T, space>(s, shape{indices.size()}, axis, values);
    if (indices.size() > most_slices)
        return added_at(base, literal_indices("scatter_add", indices, s, axis), terms, axis);
    const shape whole = with_extent(terms.shape(), axis, extent(s, axis));
    pooled_vector<piece> pieces{{view_value<T, space, tracked>(value_as<T, space>(base), {{}, whole}), {}}};
    for (std::int64_t k = 0; k < indices.size(); ++k) {
        pieces.push_back({to_value<space>(view_of(terms, slice_recipe(terms.shape(), axis, k, 1))),
                          slice_recipe(whole, axis, checked_index("scatter_add", indices[k], s, axis), 1).map});
    }
    return term<T, space, tracked>(scatter_value<T, space, tracked>(whole, {false, true}, pieces));
}

/// `base` with the values added at the positions that an integer array or expression names. The values broadcast to the
/// shape of `take(base, indices, axis)`, as they do for a list. The indices are read at evaluation, which throws
/// `shape_error` if one is out of range.
/// @return An expression of the shape of `base`, with any batch axes that the values add.
template <matrix_expression Base, matrix_expression Indices, operand Values, std::integral Axis>
auto scatter_add(const Base& base, const Indices& indices, const Values& values, Axis user_axis) {
    using namespace detail;
    using space = space_of<Base, Indices, Values>;
    const int axis = internal_axis("scatter_add", static_cast<std::int64_t>(user_axis), base.shape());
    const auto terms = values_for_indices<common_t<Base, Values>, space>(base.shape(), indices.shape(), axis, values);
    return added_at(base, flat_indices<space>(indices), terms, axis);
}

}  // namespace ream::inline REAM_TARGET

// Assembles Jacobians from products with unit matrices: columns from a pushforward, or rows from a pullback.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "../../ream/core/constants.hpp"
#include "../../ream/core/join.hpp"
#include "../ops/guards/op.hpp"
#include "coupled_items.hpp"
#include "linear_map.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class X>
constexpr void require_real_argument() {
    static_assert(is_real<typename X::value_type>,
                  "ream: jacobian and hessian take a float or double argument; for a complex one use jvp or hvp");
}

/// The shape of the Jacobian of y in x.
[[nodiscard]] inline shape jacobian_shape(const char* function, const shape& x, const shape& y) {
    for (int axis = first_batch_axis; axis < x.rank(); ++axis) {
        if (extent(x, axis) == 1 || extent(x, axis) == extent(y, axis)) continue;
        fail(function, "f must keep the batch of x ", x, ", but gave shape ", y,
             "; to differentiate across the batch, reshape x to one column");
    }
    return with_matrix(y, rows(y) * cols(y), rows(x) * cols(x));
}

/// Zeros of shape s, but for `entry` at row-major position j of every matrix.
template <class T, class Space>
[[nodiscard]] lazy<T, dynamic, dynamic, Space> unit_matrices(const shape& s, std::int64_t j, T entry = T(1)) {
    const result_type type = result<T>(s.rank() < 2 ? s : shape{rows(s), cols(s)});
    const value literal = make_literal(type, bytes_of(type));
    reinterpret_cast<T*>(storage_of(literal).layout.base)[j] = entry;
    return lazy<T, dynamic, dynamic, Space>(view_value<T, Space, true>(literal, {{}, s}));
}

/// The Jacobians, of shape `whole`. Column j is `push` of unit matrix j, flattened. Each product moves every item of x
/// at once, which is right only if no item reads another. Unless the graph proves that, it is checked at evaluation.
template <class R, class T, class Space, class Push>
[[nodiscard]] lazy<T, dynamic, dynamic, Space> jacobian_by_columns(const char* function, const shape& x,
                                                                   const shape& whole, const Push& push) {
    using matrices = lazy<T, dynamic, dynamic, Space>;
    if (whole.size() == 0) return zeros<T>(whole);
    const linear_map<R, T, Space> product(x, push);
    std::vector<matrices> columns;
    for (std::int64_t j = 0; j < cols(whole); ++j)
        columns.push_back(reshape(product(unit_matrices<R, Space>(x, j)), with_matrix(whole, rows(whole), 1)));
    const matrices assembled = concat(columns, -1);
    if (product.is_item_by_item()) return assembled;
    return fail_where(
        find_coupled_items(product, assembled),
        {function, "depends on other matrices of the batch; to differentiate across the batch, reshape x to a column"},
        assembled);
}

/// Whether rows take fewer products than columns, and lose nothing. They would lose if several items shared one item of
/// x, since a pullback sums over them, or if x had the lower precision, since a pullback rounds to it.
template <class R, class T>
[[nodiscard]] bool prefers_rows(const shape& x, const shape& whole) noexcept {
    return sizeof(real_t<T>) <= sizeof(R) && batch_size(x) == batch_size(whole) &&
           (is_complex<T> ? 2 : 1) * rows(whole) < cols(whole);
}

/// The Jacobians, of shape `whole`. Row i is `pull` of unit matrix i, flattened. A pullback adds up the rows of all
/// items that read an item of x. So the result is empty unless the graph proves that no item reads another.
template <class R, class T, class Space, class Pull>
[[nodiscard]] std::optional<lazy<T, dynamic, dynamic, Space>> jacobian_by_rows(const shape& y, const shape& whole,
                                                                               const Pull& pull) {
    using matrices = lazy<T, dynamic, dynamic, Space>;
    if (whole.size() == 0) return matrices(zeros<T>(whole));
    const linear_map<T, R, Space> product(y, pull);
    if (!product.is_item_by_item()) return std::nullopt;
    const auto row = [&](std::int64_t i) -> matrices {
        const auto real_part = product(unit_matrices<T, Space>(y, i));
        if constexpr (is_complex<T>) {
            // A pullback gives Re(Jᴴ u), which for an imaginary unit is a row of Im J.
            return apply_as<lanes::make_complex_fn, real_t<T>>(real_part,
                                                               product(unit_matrices<T, Space>(y, i, T(0, 1))));
        } else {
            return cast<T>(real_part);
        }
    };
    std::vector<matrices> all;
    for (std::int64_t i = 0; i < rows(whole); ++i) all.push_back(reshape(row(i), with_matrix(whole, 1, cols(whole))));
    return all.size() == 1 ? all[0] : matrices(concat(all, -2));
}

}  // namespace ream::inline REAM_TARGET::detail

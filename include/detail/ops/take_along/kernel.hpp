// Reads, or adds to, the positions in each row that the same row of indices gives. A negative index counts from the
// end. An index that is out of range gives NaN, in the entry that it reads or in the whole row that it adds to.
// Integers have no NaN, so reading one gives the largest integer.
#pragma once

#include <cstdint>

#include "../../lanes/each_lane.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The longest row that can be traced. Traced code cannot compute an address from an index, so it compares each index
/// with each position.
inline constexpr index longest_compared_row = 32;
/// Up to this length, comparing is faster than addressing in packs too.
inline constexpr index longest_quickly_compared_row = 15;

REAM_INLINE bool is_position(index i, index length) { return i >= -length && i < length; }

/// Writes y(i, k) for a single matrix, and returns whether its index is in range.
template <class V>
REAM_INLINE bool take_entry(matrix<V> x, matrix<std::int64_t> indices, matrix<V> y, index i, index k) {
    const index given = indices(i, k), position = given + (given >> 63 & x.cols);
    const bool is_inside = static_cast<std::uint64_t>(position) < static_cast<std::uint64_t>(x.cols);
    if (is_inside) [[likely]] {
        y.set(i, k, x(i, position));
    } else if constexpr (plain_real<scalar_of<V>>) {
        y.set(i, k, poison<V>());
    } else {
        y.set(i, k, V{largest<V>});
    }
    return is_inside;
}

/// Writes row i of y for a single matrix, and returns whether all the row's indices are in range.
template <class V>
REAM_INLINE bool add_to_row(matrix<V> x, matrix<std::int64_t> indices, matrix<V> y, index i) {
    bool are_inside = true;
    for (index k = 0; k < x.cols; ++k) are_inside = are_inside && is_position(indices(i, k), y.cols);
    for (index l = 0; l < y.cols; ++l) y.set(i, l, are_inside ? V(0) : poison<V>());
    for (index k = 0; k < x.cols && are_inside; ++k) {
        const index l = indices(i, k) < 0 ? indices(i, k) + y.cols : indices(i, k);
        y.set(i, l, y(i, l) + x(i, k));
    }
    return are_inside;
}

/// Writes row i of y in every lane, by comparing each index with each position. Returns the lanes whose indices are all
/// in range.
template <bool Adds, class V>
REAM_INLINE mask_of<V> along_row_by_selects(matrix<V> x, matrix<lanes_like<V, std::int64_t>> indices, matrix<V> y,
                                            index i) {
    using R = real_of<V>;
    const index length = Adds ? y.cols : x.cols;
    mask_of<V> are_inside(true);
    for (index l = 0; l < y.cols && Adds; ++l) y.set(i, l, V(0));
    for (index k = 0; k < indices.cols; ++k) {
        const R given = convert<scalar_of<V>>(indices(i, k)), end = as_lane<V>(length);
        const R position = select(given < R(0), given + end, given);
        are_inside = are_inside && position >= R(0) && position < end;
        V taken = poison<V>();
        for (index l = 0; l < length; ++l) {
            const mask_of<V> chosen = position == as_lane<V>(l);
            if constexpr (Adds) {
                y.set(i, l, y(i, l) + select(chosen, x(i, k), V(0)));
            } else {
                taken = select(chosen, x(i, l), taken);
            }
        }
        if constexpr (!Adds) y.set(i, k, taken);
    }
    for (index l = 0; l < y.cols && Adds; ++l) y.set(i, l, select(are_inside, y(i, l), poison<V>()));
    return are_inside;
}

template <bool Adds, class V>
REAM_INLINE real_of<V> along_rows_by_selects(const frame<V>& m) {
    const matrix<V> x = m[0], y = m[2];
    const auto indices = m.template as<lanes_like<V, std::int64_t>>(1);
    mask_of<V> are_inside(true);
    for (index i = 0; i < y.rows; ++i) are_inside = are_inside && along_row_by_selects<Adds>(x, indices, y, i);
    return select(are_inside, as_lane<V>(0), as_lane<V>(status_undefined));
}

/// The operands are x, the indices and the result. It returns the status.
template <bool Adds, class V>
REAM_INLINE auto along_rows(const frame<V>& m) {
    const index rows = m[2].rows, cols = m[2].cols;
    const index longest = larger(m[0].cols, cols);
    if constexpr (is_traced<V>) {
        if (longest <= longest_compared_row) return along_rows_by_selects<Adds>(m);
        tracing::program().met_branch = true;
        return as_lane<V>(0);
    } else {
        if constexpr (1 < width_of<V> && plain_real<scalar_of<V>>) {
            if (longest <= longest_quickly_compared_row) return convert<std::int32_t>(along_rows_by_selects<Adds>(m));
        }
        std::int32_t statuses[width_of<V>] = {};
        for (index lane = 0; lane < width_of<V>; ++lane) {
            const lane_operands<V> own{m, lane};
            const auto x = own[0], y = own[2];
            const auto indices = own.template as<std::int64_t>(1);
            for (index i = 0; i < rows; ++i) {
                if constexpr (Adds) {
                    if (!add_to_row(x, indices, y, i)) statuses[lane] = status_undefined;
                } else {
                    for (index k = 0; k < cols; ++k) {
                        if (!take_entry(x, indices, y, i, k)) statuses[lane] = status_undefined;
                    }
                }
            }
        }
        return load<lanes_like<V, std::int32_t>>(statuses);
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

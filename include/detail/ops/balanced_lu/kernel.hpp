// Scales rows of extreme size by powers of two, so that elimination neither overflows nor loses a multiplier.
#pragma once

#include "../../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// A row is "tame" if its largest entry lies between 1 / `tame_size` and `tame_size`. The ratio of any two such entries
/// is a normal number, so tame rows need no scaling.
template <class V>
inline constexpr scalar_of<V> tame_size = static_cast<scalar_of<V>>(sizeof(scalar_of<V>) == 4 ? 0x1p60 : 0x1p500);

/// Scales a row that is not tame to the edge of the tame range, but not so far down that an entry becomes subnormal.
/// Returns the factor, which is a power of two.
template <class V>
[[gnu::noinline, gnu::cold]] REAM_PORTABLE real_of<V> tame_row(matrix<V> row) {
    using R = real_of<V>;
    R size(0);
    for (index j = 0; j < row.cols; ++j) size = larger(size, largest_part(row(0, j)));
    R least = size;
    for (index j = 0; j < row.cols; ++j)
        least = select(row(0, j) == V(0), least, smaller(least, largest_part(row(0, j))));
    const R up = R(1 / tame_size<V>) / scale_of(size);
    const R down = smaller(larger(R(tame_size<V>) / scale_of(size), R(smallest_normal<V>) / scale_of(least)), R(1));
    const R factor = select(size > R(tame_size<V>), down, select(size < R(1 / tame_size<V>), up, R(1)));
    for (index j = 0; j < row.cols; ++j) row.set(0, j, row(0, j) * factor);
    return factor;
}

/// m = diag(s) a, with no rounding, where the column s gets the factor of each row. m may be the same matrix as a.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void balance_rows(matrix<V> a, matrix<V> m, matrix<real_of<V>> s) {
    using R = real_of<V>;
    if (a.data != m.data) copy(a, m);
    // A sum is quicker than a maximum, and between these bounds it shows that the maximum is tame.
    const R low = as_lane<V>(4 * m.cols) * R(1 / tame_size<V>), high(tame_size<V>);
    for (index i = 0; i < m.rows; ++i) {
        const R sum = sum_of_sizes(m.block(i, 0, 1, m.cols));
        s.set(i, 0, all(sum > low && sum < high) ? R(1) : tame_row(m.block(i, 0, 1, m.cols)));
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

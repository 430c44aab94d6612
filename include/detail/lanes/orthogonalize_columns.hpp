// One-sided Jacobi, as in the SVD: plane rotations of pairs of columns, until all are orthogonal (Hestenes 1958).
#pragma once

#include "iterate.hpp"
#include "matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The rotations take fourth powers of the columns' lengths. Those stay finite if the matrix is scaled to a norm near
/// this value.
template <class V>
inline constexpr scalar_of<V> longest_column = static_cast<scalar_of<V>>(sizeof(scalar_of<V>) == 4 ? 0x1p28 : 0x1p252);

/// xᴴ x, yᴴ y and xᴴ y.
template <class V>
struct column_products {
    real_of<V> xx, yy;
    V xy;
};

template <class V>
REAM_INLINE column_products<V> products_of_columns(matrix<V> w, index p, index q) {
    using R = real_of<V>;
    // Summing in blocks keeps the rounding of a very long column from swamping the test for orthogonality.
    constexpr index block = 128;
    column_products<V> total{R(0), R(0), V(0)};
    const char *first = w.at(0, p), *second = w.at(0, q);
    for (index left = w.rows; left > 0; left -= block) {
        column_products<V> part{R(0), R(0), V(0)};
        for (index i = left < block ? left : block; i > 0; --i, first += w.row_stride, second += w.row_stride) {
            const V x = held(load<V>(first)), y = held(load<V>(second));
            part = {part.xx + abs2(x), part.yy + abs2(y), multiply_add(conj(x), y, part.xy)};
        }
        total = {total.xx + part.xx, total.yy + part.yy, total.xy + part.xy};
    }
    return total;
}

/// c x + s y. For complex numbers s y is summed first, so that at a small angle only one rounding error has the size of
/// x's.
template <class V>
REAM_INLINE V rotated_entry(real_of<V> c, V x, V s, V y) {
    if constexpr (is_complex_lane<V>) {
        return {multiply_add(c, x.re, multiply_add(s.re, y.re, -s.im * y.im)),
                multiply_add(c, x.im, multiply_add(s.re, y.im, s.im * y.re))};
    } else {
        return multiply_add(s, y, x * c);
    }
}

/// (x, y) ← (c x - s̄ y, s x + c y) on columns p and q. The identity changes nothing but the sign of a zero.
template <class V>
REAM_INLINE void rotate_column_pair(matrix<V> w, index p, index q, real_of<V> c, V s) {
    const V minus_s = -conj(s);
    char *first = w.at(0, p), *second = w.at(0, q);
    for (index i = w.rows; i > 0; --i, first += w.row_stride, second += w.row_stride) {
        const V x = held(load<V>(first)), y = held(load<V>(second));
        store(first, rotated_entry(c, x, minus_s, y));
        store(second, rotated_entry(c, y, s, x));
    }
}

template <class V>
struct column_rotation {
    real_of<V> c;
    V s;
    mask_of<V> needed;
    index p, q;
};

/// The rotation by the smaller angle that makes columns p and q orthogonal. It is the identity in lanes where they
/// already are orthogonal, or where either is too short.
template <class V>
REAM_INLINE column_rotation<V> rotation_of_columns(matrix<V> w, index p, index q, real_of<V> tolerance_squared,
                                                   real_of<V> shortest_squared) {
    using R = real_of<V>;
    const column_products<V> g = products_of_columns(w, p, q);
    const R coupling = abs2(g.xy), difference = g.yy - g.xx;
    // A subnormal coupling has too few bits to give c² + |s|² = 1.
    const R allowed = multiply_add(g.xx * g.yy, tolerance_squared, R(smallest_normal<V>));
    const mask_of<V> needed = coupling > allowed && smaller(g.xx, g.yy) > shortest_squared;
    const R opposite_squared = R(4) * coupling;
    const R adjacent = abs(difference) + sqrt(multiply_add(difference, difference, opposite_squared));
    const R inverse = R(1) / sqrt(multiply_add(adjacent, adjacent, opposite_squared));
    const V s = g.xy * (inverse * select(difference < R(0), R(-2), R(2)));
    return {select(needed, adjacent * inverse, R(1)), select(needed, s, V(0)), needed, p, q};
}

/// W ← W Z and `right` ← `right` Z̄, for a unitary Z that makes W's columns orthogonal. Returns the lanes that did not
/// converge. Columns no longer than `shortest` are left out. Z is the identity in the lanes that are `finished`.
template <class V>
[[gnu::noinline]] REAM_PORTABLE mask_of<V> orthogonalize_columns(matrix<V> w, matrix<V> right, scalar_of<V> shortest,
                                                                 mask_of<V> finished) {
    using R = real_of<V>;
    // Random matrices take 5 to 10 sweeps, and graded ones of order 300 about 30.
    constexpr int most_sweeps = 100;
    // Several rotations are computed together, so that the latencies of their square roots and divisions overlap.
    constexpr index group = 4;
    const index n = w.cols;
    const R tolerance = select(finished, R(infinity<V>), R(epsilon<V>) * (R(1) + sqrt(as_lane<V>(w.rows))));
    const auto sweep = [&]() __attribute__((always_inline)) {
        mask_of<V> rotated(false);
        // The pairs with p + q = round (mod n) are disjoint, and their order is equivalent to the row-cyclic one.
        for (index round = 1; round <= n; ++round) {
            index p = (round - 1) / 2, q = round - p;
            for (index left = round % 2 == 1 ? n / 2 : (n - 1) / 2; left > 0; left -= group) {
                const index count = left < group ? left : group;
                column_rotation<V> found[group];
                mask_of<V> needed(false);
                for (index k = 0; k < count; ++k, --p, ++q) {
                    found[k] = rotation_of_columns(w, p < 0 ? p + n : p, q < n ? q : q - n, tolerance * tolerance,
                                                   R(shortest * shortest));
                    needed = needed || found[k].needed;
                }
                if (!may_need(needed)) continue;
                rotated = rotated || needed;
                for (index k = 0; k < count; ++k) {
                    if (width_of<V> == 1 && !any(found[k].needed)) continue;
                    rotate_column_pair(w, found[k].p, found[k].q, found[k].c, found[k].s);
                    rotate_column_pair(right, found[k].p, found[k].q, found[k].c, conj(found[k].s));
                }
            }
        }
        return rotated;
    };
    return iterate(most_sweeps, sweep, w, right);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

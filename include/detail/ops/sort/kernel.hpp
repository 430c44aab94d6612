// A stable sort of each row, with NaN last: a network of exchanges for a short row, and merges for a long one.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../../lanes/each_lane.hpp"
#include "../../lanes/row_swaps.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The longest run that is sorted by the network, which has n (n - 1) / 2 exchanges for n entries.
inline constexpr index longest_network = 32;

/// Entries, and the position that each came from.
template <class V>
struct sorted_rows {
    matrix<V> keys;
    matrix<lanes_like<V, std::int64_t>> positions;

    [[nodiscard]] REAM_INLINE sorted_rows row(index i) const {
        return {keys.block(i, 0, 1, keys.cols), positions.block(i, 0, 1, keys.cols)};
    }
};

template <class V>
REAM_INLINE mask_of<V> comes_before(V a, V b, bool descending) {
    const mask_of<V> ordered = descending ? b < a : a < b;
    if constexpr (plain_real<scalar_of<V>>) return ordered || (b != b && a == a);
    return ordered;
}

/// Sorts the run of row i that starts at `first` into the one row of y. Only neighbours are exchanged, so ties stay in
/// order.
template <class V>
REAM_PORTABLE void sort_run(matrix<V> x, index i, index first, sorted_rows<V> y, bool descending) {
    using P = std::conditional_t<width_of<V> == 1, index, V>;
    const index count = smaller(x.cols - first, index{longest_network});
    V keys[longest_network];
    P positions[longest_network];
    for (index k = 0; k < count; ++k) {
        V key = x(i, first + k);
        P position(first + k);
        index l = k;
        for (; l > 0; --l) {
            const mask_of<V> passes = comes_before(key, keys[l - 1], descending);
            if (!may_need(passes)) break;
            keys[l] = select(passes, keys[l - 1], key);
            positions[l] = select(passes, positions[l - 1], position);
            key = select(passes, key, keys[l - 1]);
            position = select(passes, position, positions[l - 1]);
        }
        keys[l] = key;
        positions[l] = position;
    }
    for (index k = 0; k < count; ++k) {
        y.keys.set(0, first + k, keys[k]);
        if constexpr (width_of<V> == 1) {
            y.positions.set(0, first + k, positions[k]);
        } else {
            set_pivot<V>(y.positions.transposed(), first + k, positions[k]);
        }
    }
}

/// Merges a pair of sorted runs of one row, but writes only `count` entries from `begin` on, so that threads can share
/// the pair.
template <class V>
REAM_PORTABLE void merge_runs(sorted_rows<V> from, sorted_rows<V> to, index run, index begin, index count,
                              bool descending) {
    const index n = from.keys.cols, first = begin - begin % (2 * run);
    const index middle = smaller(first + run, n), last = smaller(middle + run, n);
    const auto is_ahead = [&](index b, index a) { return comes_before(from.keys(0, b), from.keys(0, a), descending); };
    // Bisection finds how many entries of the first run belong before position `begin`.
    index a = larger(first, begin - (last - middle));
    for (index high = smaller(middle, begin); a < high;) {
        const index half = a + (high - a) / 2;
        is_ahead(middle + begin - half - 1, half) ? high = half : a = half + 1;
    }
    for (index k = begin, b = middle + begin - a; k < smaller(begin + count, last); ++k) {
        const bool takes_second = a == middle || (b < last && is_ahead(b, a));
        const index taken = takes_second ? b : a;
        to.keys.set(0, k, from.keys(0, taken));
        to.positions.set(0, k, from.positions(0, taken));
        a += takes_second ? 0 : 1;
        b += takes_second ? 1 : 0;
    }
}

/// The rounds of merges alternate between two buffers. If the number of rounds is odd, the sort starts in the spare
/// buffer, so that it ends in the result.
REAM_INLINE bool starts_in_spare(index length) {
    bool odd = false;
    for (index run = longest_network; run < length; run *= 2) odd = !odd;
    return odd;
}

/// Sorts the rows of a single matrix. `spare` is a workspace of one row, which short rows do not use.
template <class V>
REAM_PORTABLE void merge_sort_rows(matrix<V> x, sorted_rows<V> y, sorted_rows<V> spare, bool descending) {
    for (index i = 0; i < x.rows; ++i) {
        const sorted_rows<V> buffers[] = {y.row(i), spare};
        int full = starts_in_spare(x.cols) ? 1 : 0;
        for (index first = 0; first < x.cols; first += longest_network)
            sort_run(x, i, first, buffers[full], descending);
        for (index run = longest_network; run < x.cols; run *= 2, full = 1 - full) {
            for (index first = 0; first < x.cols; first += 2 * run)
                merge_runs(buffers[full], buffers[1 - full], run, first, 2 * run, descending);
        }
    }
}

/// The operands are x, the keys and positions of the result, and those of a spare row.
template <class V>
REAM_INLINE void sort_rows(const frame<V>& m, bool descending) {
    if constexpr (width_of<V> != 1 && plain_real<scalar_of<V>>) {
        if (m[0].cols <= longest_network) {
            const sorted_rows<V> y{m[1], m.template as<lanes_like<V, std::int64_t>>(2)};
            for (index i = 0; i < y.keys.rows; ++i) sort_run(m[0], i, 0, y.row(i), descending);
            return;
        }
    }
    if constexpr (is_traced<V>) {
        tracing::program().met_branch = true;
    } else {
        for (index k = 0; k < width_of<V>; ++k) {
            const lane_operands<V> own{m, k};
            merge_sort_rows<single_of<V>>(own[0], {own[1], own.template as<std::int64_t>(2)},
                                          {own[3], own.template as<std::int64_t>(4)}, descending);
        }
    }
}

/// Replaces the entries of x by their mean wherever the entries of `sorted` tie. A forward pass leaves the mean in the
/// last entry of each run of ties, and a backward pass copies it along the run.
template <class V>
REAM_INLINE void average_ties(matrix<V> x, matrix<V> sorted, matrix<V> y) {
    for (index i = 0; i < x.rows; ++i) {
        V mean = x(i, 0), count(1);
        y.set(i, 0, mean);
        for (index j = 1; j < x.cols; ++j) {
            const auto ties = sorted(i, j) == sorted(i, j - 1);
            count = select(ties, count + V(1), V(1));
            mean = may_need(ties) ? select(ties, mean + (x(i, j) - mean) / count, x(i, j)) : x(i, j);
            y.set(i, j, mean);
        }
        for (index j = x.cols - 1; j > 0; --j)
            y.set(i, j - 1, select(sorted(i, j) == sorted(i, j - 1), y(i, j), y(i, j - 1)));
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

// Row swaps, where each lane has its own partner for a row.
#pragma once

#include "columns.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Pivots as they are stored in an array: a column of 64-bit integers.
template <class V>
using pivot_column = matrix<lanes_like<V, std::int64_t>>;

/// For single precision, the 64-bit pivots of V's lanes fill two registers, and no function may take a vector that
/// wide. So they are loaded and stored as pairs of 32-bit words, which lie in memory like the parts of complex numbers.
template <class V>
using pivot_words = complex<lanes_like<V, std::int32_t>>;
/// The 64-bit words that one pivot takes in every lane of V.
template <class V>
inline constexpr int words_per_pivot = is_traced<V> ? 1 : width_of<V>;

inline constexpr bool low_word_first = __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__;

/// Pivot k as a real lane. A pivot that is out of range stays so, even if it does not fit in 32 bits.
template <class V>
REAM_INLINE real_of<V> pivot_at(pivot_column<V> pivots, index k) {
    if constexpr (width_of<V> <= 1) {
        return convert<scalar_of<V>>(pivots(k, 0));
    } else {
        using word = lanes_like<V, std::int32_t>;
        const auto words = load<pivot_words<V>>(pivots.at(k, 0));
        const word low = low_word_first ? words.re : words.im, high = low_word_first ? words.im : words.re;
        return convert<scalar_of<V>>(select(high == word(0), low, word(-1)));
    }
}

template <class V>
REAM_INLINE void set_pivot(pivot_column<V> pivots, index k, real_of<V> row) {
    if constexpr (width_of<V> <= 1) {
        pivots.set(k, 0, convert<std::int64_t>(row));
    } else {
        using word = lanes_like<V, std::int32_t>;
        const word low = convert<std::int32_t>(row), high = select(low < word(0), word(-1), word(0));
        store(pivots.at(k, 0), pivot_words<V>(low_word_first ? low : high, low_word_first ? high : low));
    }
}

/// Exchanges row k with each lane's partner row, in `Cols` columns from `first`. Every later row is visited, which
/// costs less than the mispredicted branches that skipping some would cause.
template <int Cols, class V>
REAM_INLINE void exchange_in_columns(matrix<V> a, index k, index first, real_of<V> partner) {
    V top[Cols];
    REAM_UNROLL for (int s = 0; s < Cols; ++s) top[s] = a(k, first + s);
    real_of<V> row = as_lane<V>(k);
    for (index i = k + 1; i < a.rows; ++i) {
        row = row + real_of<V>(1);
        const mask_of<V> chosen = partner == row;
        REAM_UNROLL for (int s = 0; s < Cols; ++s) {
            const V entry = a(i, first + s);
            a.set(i, first + s, select(chosen, top[s], entry));
            top[s] = select(chosen, entry, top[s]);
        }
    }
    REAM_UNROLL for (int s = 0; s < Cols; ++s) a.set(k, first + s, top[s]);
}

/// Exchanges row k with each lane's partner row by visiting only those rows. That is faster when there are more rows
/// than lanes.
template <class V>
REAM_LOOP_NEST void exchange_lane_by_lane(matrix<V> a, index k, real_of<V> partner) {
    using R = real_of<V>;
    scalar_of<V> partners[width_of<V>], positions[width_of<V>];
    store(partners, select(partner > as_lane<V>(k) && partner < as_lane<V>(a.rows), partner, as_lane<V>(k)));
    REAM_UNROLL for (int l = 0; l < width_of<V>; ++l) positions[l] = static_cast<scalar_of<V>>(l);
    const R position = load<R>(positions);
    index offsets[width_of<V>];
    REAM_UNROLL for (int l = 0; l < width_of<V>; ++l) offsets[l] = static_cast<index>(partners[l]) * a.row_stride;
    for (index j = 0; j < a.cols; ++j) {
        const V old = a(k, j);
        V top = old;
        REAM_UNROLL for (int l = 0; l < width_of<V>; ++l) {
            char* const at = a.at(0, j) + offsets[l];
            const V entry = held(load<V>(at));
            store(at, select(position == R(l), old, entry));
            top = select(position == R(l), entry, top);
        }
        a.set(k, j, top);
    }
}

/// Exchanges row k with row `partner`, in the lanes where that is a later row of a.
template <class V>
REAM_INLINE void exchange_with_row(matrix<V> a, index k, real_of<V> partner) {
    if constexpr (width_of<V> == 1) {
        if (!(partner > as_lane<V>(k) && partner < as_lane<V>(a.rows))) return;
        const auto i = static_cast<index>(partner);
        const auto exchange = [&]<class U>(U, index j) __attribute__((always_inline)) {
            const U entry = load<U>(a.at(i, j));
            store(a.at(i, j), load<U>(a.at(k, j)));
            store(a.at(k, j), entry);
        };
        for_each_run<V>(a.cols, is_run<V>(a.col_stride), exchange);
    } else if (may_need(partner != as_lane<V>(k))) {
        if constexpr (!is_complex_lane<V> && !is_traced<V>) {
            if (a.rows - k > width_of<V> + 4) return exchange_lane_by_lane(a, k, partner);
        }
        constexpr int group = is_complex_lane<V> || is_traced<V> ? 1 : 4;
        index j = 0;
        for (; group > 1 && j + group <= a.cols; j += group) exchange_in_columns<group>(a, k, j, partner);
        for (; j < a.cols; ++j) exchange_in_columns<1>(a, k, j, partner);
    }
}

/// A status: the first step k, counted from 1, whose partner is not one of the rows from k on, or 0 if all are valid.
template <class V>
REAM_INLINE real_of<V> first_bad_swap(pivot_column<V> pivots, index row_count) {
    real_of<V> status(0);
    for (index k = pivots.rows - 1; k >= 0; --k) {
        const real_of<V> partner = pivot_at<V>(pivots, k);
        status = select(partner >= as_lane<V>(k) && partner < as_lane<V>(row_count), status, as_lane<V>(k + 1));
    }
    return status;
}

/// y = Pᵀ x, which applies the swaps in order, or y = P x if `undo` is set. y may be x. Returns `first_bad_swap`, and
/// makes the lanes that have one NaN.
template <class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> apply_swaps(matrix<V> x, pivot_column<V> pivots, matrix<V> y, bool undo) {
    if (x.data != y.data) copy(x, y);
    for (index step = 0; step < pivots.rows; ++step) {
        const index k = undo ? pivots.rows - 1 - step : step;
        exchange_with_row(y, k, pivot_at<V>(pivots, k));
    }
    const real_of<V> status = first_bad_swap<V>(pivots, y.rows);
    if (any(status != real_of<V>(0))) fill_lanes(y, status != real_of<V>(0), poison<V>());
    return status;
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

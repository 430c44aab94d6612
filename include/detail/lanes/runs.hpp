// Vectorises a kernel that runs on a single real matrix. With no other items to fill the lanes, its loops load
// registers along a contiguous row or column, a "run".
#pragma once

#include <cstdint>
#include <type_traits>

#include "../simd/lanes.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Whether entries of V that lie this many bytes apart can be read as packs.
template <class V>
REAM_INLINE bool is_run(std::int64_t stride) {
    return plain_real<V> && stride == std::int64_t{sizeof(V)};
}

/// Covers `length` entries with calls `f(U(0), j)`. The type U is a pack that holds entry j and those after it, or is V
/// for a single entry. U is always V unless the entries are `contiguous` real numbers.
template <class V, class Function>
REAM_INLINE void for_each_run(std::int64_t length, [[maybe_unused]] bool contiguous, Function f) {
    std::int64_t j = 0;
#ifndef __CUDA_ARCH__
    if constexpr (plain_real<V>) {
        constexpr int wide = native_width<V>, narrow = 16 / sizeof(V);
        if (contiguous) {
            for (; j + wide <= length; j += wide) f(pack<V, wide>(0), j);
            if constexpr (narrow < wide) {
                for (; j + narrow <= length; j += narrow) f(pack<V, narrow>(0), j);
            }
        }
    }
#endif
    for (; j < length; ++j) f(V(0), j);
}

/// The type in which to load entries of a matrix of V, for a sum of type Sum: a pack of a run if Sum is one.
template <class V, class Sum>
using run_of = std::conditional_t<plain_real<V>, Sum, V>;

/// Adds `Count` sums over `length` entries to `totals`. `add(sums, j)` must add the terms at j to `sums`, which may be
/// packs that cover several entries.
template <int Count, class V, class Sum, class Add>
REAM_INLINE void sum_runs(std::int64_t length, [[maybe_unused]] bool contiguous, Sum (&totals)[Count], Add add) {
    std::int64_t j = 0;
#ifndef __CUDA_ARCH__
    if constexpr (plain_real<V>) {
        constexpr int wide = native_width<V>;
        if (contiguous && length >= 2 * wide) {
            pack<V, wide> sums[Count];
            REAM_UNROLL for (int s = 0; s < Count; ++s) sums[s] = 0;
            for (; j + wide <= length; j += wide) add(sums, j);
            REAM_UNROLL for (int s = 0; s < Count; ++s) {
                V parts[wide];
                store(parts, sums[s]);
                REAM_UNROLL for (int half = wide / 2; half > 0; half /= 2) {
                    REAM_UNROLL for (int l = 0; l < half; ++l) parts[l] += parts[l + half];
                }
                totals[s] += parts[0];
            }
        }
    }
#endif
    for (; j < length; ++j) add(totals, j);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

// Applies four Householder reflections at once to one real matrix, so that each entry that is loaded serves four
// products. householder.hpp uses this for large matrices.
#pragma once

#include "rank_update.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Whether a is one real matrix with contiguous columns, and large enough to gain by `reflect_by_block`.
template <class V>
REAM_INLINE bool reflects_by_blocks([[maybe_unused]] matrix<V> a) {
#ifdef __CUDA_ARCH__
    return false;
#else
    return is_run<V>(a.row_stride) && a.rows >= 48 && a.cols >= 4 * panel_width;
#endif
}

/// Adds to `products[s * panel_width + k]` the inner product of column s of c and column k of v.
template <int Count, class V>
REAM_INLINE void project_on_panel(matrix<V> v, matrix<V> c, V (&products)[Count * panel_width]) {
    const auto add = [&]<class U>(U(&sums)[Count * panel_width], index i) __attribute__((always_inline)) {
        U along[panel_width];
        REAM_UNROLL for (int k = 0; k < panel_width; ++k) along[k] = held(load<U>(v.at(0, k) + i * index{sizeof(V)}));
        REAM_UNROLL for (int s = 0; s < Count; ++s) {
            const U x = held(load<U>(c.at(0, s) + i * index{sizeof(V)}));
            REAM_UNROLL for (int k = 0; k < panel_width; ++k) {
                sums[s * panel_width + k] = multiply_add(along[k], x, sums[s * panel_width + k]);
            }
        }
    };
    sum_runs<Count * panel_width, V>(v.rows, true, products, add);
}

/// Reflects `Count` columns. They are projected on all four vectors first, and each projection is then corrected for
/// the earlier reflections by `overlaps`, which is Vᵀ V.
template <int Count, bool Backwards, class V>
REAM_INLINE void reflect_columns_by_block(matrix<V> v, matrix<V> tau, const V (&overlaps)[panel_width * panel_width],
                                          matrix<V> c) {
    V w[Count * panel_width] = {};
    project_on_panel<Count>(v, c, w);
    REAM_UNROLL for (int step = 0; step < panel_width; ++step) {
        const int k = Backwards ? panel_width - 1 - step : step;
        REAM_UNROLL for (int s = 0; s < Count; ++s) {
            V* const column = w + s * panel_width;
            REAM_UNROLL for (int earlier = 0; earlier < step; ++earlier) {
                const int l = Backwards ? panel_width - 1 - earlier : earlier;
                column[k] = multiply_add(-overlaps[k * panel_width + l], column[l], column[k]);
            }
            column[k] *= tau(k, 0);
        }
    }
    const matrix<V> weights{reinterpret_cast<char*>(w), Count, panel_width, panel_width * sizeof(V), sizeof(V)};
    subtract_block_product<Count, panel_width>(c.transposed(), weights, v.transposed());
}

/// C ← H₃ H₂ H₁ H₀ C, or `Backwards` H₀ H₁ H₂ H₃ C, for the four reflectors that are packed in v.
template <bool Backwards, class V>
[[gnu::noinline]] REAM_PORTABLE void reflect_by_block(matrix<V> v, matrix<V> tau, matrix<V> c) {
    // The ones and zeros that the packed form leaves out are written in temporarily, so that no row is a special case.
    V corner[panel_width][panel_width];
    for (int i = 0; i < panel_width; ++i) {
        for (int k = i; k < panel_width; ++k) {
            corner[i][k] = v(i, k);
            v.set(i, k, V(i == k ? 1 : 0));
        }
    }
    V overlaps[panel_width * panel_width] = {};
    project_on_panel<panel_width>(v, v, overlaps);
    index j = 0;
    for (; j + 4 <= c.cols; j += 4) reflect_columns_by_block<4, Backwards>(v, tau, overlaps, c.block(0, j, c.rows, 4));
    for (; j < c.cols; ++j) reflect_columns_by_block<1, Backwards>(v, tau, overlaps, c.block(0, j, c.rows, 1));
    for (int i = 0; i < panel_width; ++i) {
        for (int k = i; k < panel_width; ++k) v.set(i, k, corner[i][k]);
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

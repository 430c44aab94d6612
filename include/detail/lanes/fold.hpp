// Folds a run of entries pairwise, so that rounding errors grow with the logarithm of its length.
// A fold has `first(x)`, the state for one entry; `add(state, x)`; and `merge(state, state)`. Each takes any lane type.
#pragma once

#include <cstdint>

#include "matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The most terms that are folded one after another.
inline constexpr index longest_chain = 32;

/// The fold by a function of two, whose state is an entry.
template <class Function>
struct fold_by {
    template <class V>
    REAM_INLINE V first(V x) const {
        return x;
    }
    template <class V>
    REAM_INLINE V add(V state, V x) const {
        return Function::apply(state, x);
    }
    template <class V>
    REAM_INLINE V merge(V a, V b) const {
        return Function::apply(a, b);
    }
};

template <class Fold, class V>
using state_of_fold = decltype(std::declval<Fold>().first(std::declval<V>()));

/// In `Chains` interleaved chains, whose waits overlap. There must be an entry for each.
template <int Chains, class V, class Fold>
REAM_INLINE auto fold_chains(const Fold& f, const char* from, index count, index stride) {
    state_of_fold<Fold, V> states[Chains];
    REAM_UNROLL for (int c = 0; c < Chains; ++c) states[c] = f.first(load<V>(from + c * stride));
    index i = Chains;
    for (; i + Chains <= count; i += Chains) {
        REAM_UNROLL for (int c = 0; c < Chains; ++c) states[c] = f.add(states[c], load<V>(from + (i + c) * stride));
    }
    REAM_UNROLL for (int c = 0; c < Chains - 1; ++c) {
        if (i + c < count) states[c] = f.add(states[c], load<V>(from + (i + c) * stride));
    }
    REAM_UNROLL for (int half = Chains / 2; half > 0; half /= 2) {
        REAM_UNROLL for (int c = 0; c < half; ++c) states[c] = f.merge(states[c], states[c + half]);
    }
    return states[0];
}

/// For 1 to 2 `longest_chain` entries.
template <class V, class Fold>
REAM_INLINE auto fold_short(const Fold& f, const char* from, index count, index stride) {
    return count == 1 ? f.first(load<V>(from)) : fold_chains<2, V>(f, from, count, stride);
}

#ifndef __CUDA_ARCH__
/// Registers of neighbours, then their lanes, then the entries that are left. There must be four registers' worth.
template <class T, class Fold>
REAM_INLINE auto fold_contiguous(const Fold& f, const char* from, index count) {
    constexpr int width = native_width<T>;
    constexpr index bytes = sizeof(T);
    using state = state_of_fold<Fold, T>;
    // Every member of a state is a lane of T.
    constexpr int members = sizeof(state) / sizeof(T);
    const auto wide = fold_chains<4, pack<T, width>>(f, from, count / width, width * bytes);
    T spread[members][width];
    REAM_UNROLL for (int k = 0; k < members; ++k) store(spread[k], reinterpret_cast<const pack<T, width>*>(&wide)[k]);
    state states[width];
    REAM_UNROLL for (int l = 0; l < width; ++l) {
        REAM_UNROLL for (int k = 0; k < members; ++k) reinterpret_cast<T*>(&states[l])[k] = spread[k][l];
    }
    REAM_UNROLL for (int half = width / 2; half > 0; half /= 2) {
        REAM_UNROLL for (int l = 0; l < half; ++l) states[l] = f.merge(states[l], states[l + half]);
    }
    for (index i = count / width * width; i < count; ++i) states[0] = f.add(states[0], load<T>(from + i * bytes));
    return states[0];
}
#endif

/// For any count but 0.
template <class V, class Fold>
[[gnu::noinline]] state_of_fold<Fold, V> fold_run(const Fold& f, const char* from, index count, index stride) {
    index half = count / 2;
#ifndef __CUDA_ARCH__
    if constexpr (plain<V>) {
        constexpr index block = 4 * native_width<V>;
        if (stride == index{sizeof(V)} && count >= block) {
            if (count <= block * longest_chain) return fold_contiguous<V>(f, from, count);
            half -= half % block;
        }
    }
#endif
    if (count <= 2 * longest_chain) return fold_short<V>(f, from, count, stride);
    return f.merge(fold_run<V>(f, from, half, stride), fold_run<V>(f, from + half * stride, count - half, stride));
}

/// All the entries of a matrix that is not empty.
template <class V, class Fold>
state_of_fold<Fold, V> fold_entries(const Fold& f, matrix<V> a) {
    if (a.cols == 1 || runs_down(a)) a = a.transposed();
    if (a.rows == 1 || a.row_stride == a.cols * a.col_stride)
        return fold_run<V>(f, a.data, a.rows * a.cols, a.col_stride);
    const index half = a.rows / 2;
    return f.merge(fold_entries(f, a.block(0, 0, half, a.cols)),
                   fold_entries(f, a.block(half, 0, a.rows - half, a.cols)));
}

/// The part of x that entry (i, j) of its reduction stands for: a row, a column, or all of it.
template <class V, class U>
REAM_INLINE matrix<V> folded_part(matrix<V> x, matrix<U> reduced, index i, index j) {
    return x.block(i, j, reduced.rows == 1 ? x.rows : 1, reduced.cols == 1 ? x.cols : 1);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

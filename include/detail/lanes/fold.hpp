// Reductions, such as sums and maxima, of a strided run of entries. They go pairwise, so that rounding errors grow with
// the logarithm of the run's length.
// A Fold has `first(x)`, which gives the state for one entry, `add(state, x)` and `merge(state, state)`. Each takes any
// lane type. If a Fold also has `entry_at<V>(address)`, that is used to read the entries.
#pragma once

#include <type_traits>
#include <utility>

#include "matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The most terms that are folded one after another.
inline constexpr index longest_chain = 32;

/// The fold by a binary function, such as `add_fn`. Its state has the type of an entry.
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

template <class V, class Fold>
REAM_INLINE V entry_for([[maybe_unused]] const Fold& f, const char* at) {
    if constexpr (requires { f.template entry_at<V>(at); }) {
        return f.template entry_at<V>(at);
    } else {
        return load<V>(at);
    }
}

/// Folds in `Chains` interleaved chains, so that their latencies overlap. `count` must be at least `Chains`.
template <int Chains, class V, class Fold>
REAM_INLINE auto fold_chains(const Fold& f, const char* from, index count, index stride) {
    state_of_fold<Fold, V> states[Chains];
    REAM_UNROLL for (int c = 0; c < Chains; ++c) states[c] = f.first(entry_for<V>(f, from + c * stride));
    index i = Chains;
    for (; i + Chains <= count; i += Chains) {
        REAM_UNROLL for (int c = 0; c < Chains; ++c) states[c] =
            f.add(states[c], entry_for<V>(f, from + (i + c) * stride));
    }
    REAM_UNROLL for (int c = 0; c < Chains - 1; ++c) {
        if (i + c < count) states[c] = f.add(states[c], entry_for<V>(f, from + (i + c) * stride));
    }
    REAM_UNROLL for (int half = Chains / 2; half > 0; half /= 2) {
        REAM_UNROLL for (int c = 0; c < half; ++c) states[c] = f.merge(states[c], states[c + half]);
    }
    return states[0];
}

/// For a `count` from 1 to twice `longest_chain`.
template <class V, class Fold>
REAM_INLINE auto fold_short(const Fold& f, const char* from, index count, index stride) {
    return count == 1 ? f.first(entry_for<V>(f, from)) : fold_chains<2, V>(f, from, count, stride);
}

#ifndef __CUDA_ARCH__
/// The number of members in a fold's state. For real lanes, each member is a V.
template <class Fold, class V>
// NOLINTNEXTLINE(bugprone-sizeof-expression): a state may be one V.
inline constexpr int members_of_state = sizeof(state_of_fold<Fold, V>) / sizeof(V);

/// Merges lane l with lane l + Half, and then halves Half, until the first lane holds the fold of all lanes.
template <int Half, class V, class Fold, int... L>
REAM_INLINE void fold_lanes(const Fold& f, state_of_fold<Fold, V>& state, std::integer_sequence<int, L...> all) {
    state_of_fold<Fold, V> other;
    REAM_UNROLL for (int k = 0; k < members_of_state<Fold, V>; ++k) {
        const V member = reinterpret_cast<const V*>(&state)[k];
        reinterpret_cast<V*>(&other)[k] = V::template shuffled<(L ^ Half)...>(member, member);
    }
    state = f.merge(state, other);
    if constexpr (Half > 1) fold_lanes<Half / 2, V>(f, state, all);
}

/// Whether a run suits `fold_contiguous`: it has no gaps, fills a register, and is not too long for four chains.
template <class T>
REAM_INLINE bool fills_registers(index count, index stride) {
    return stride == index{sizeof(T)} && count >= native_width<T> && count <= 4 * native_width<T> * longest_chain;
}

/// Folds the whole registers of a contiguous run, lane by lane. Entries after the last whole register are left out.
template <class T, class Fold>
REAM_INLINE auto fold_registers(const Fold& f, const char* from, index count) {
    using V = pack<T, native_width<T>>;
    const index registers = count / native_width<T>;
    if (registers >= 4) return fold_chains<4, V>(f, from, registers, sizeof(V));
    auto state = f.first(entry_for<V>(f, from));
    if (registers > 1) state = f.add(state, entry_for<V>(f, from + sizeof(V)));
    return registers > 2 ? f.add(state, entry_for<V>(f, from + 2 * sizeof(V))) : state;
}

/// Folds the whole registers of a contiguous run, then the lanes of the result, and then the entries that are left.
template <class T, class Fold>
REAM_INLINE auto fold_contiguous(const Fold& f, const char* from, index count) {
    constexpr int width = native_width<T>;
    constexpr index bytes = sizeof(T);
    using V = pack<T, width>;
    auto wide = fold_registers<T>(f, from, count);
    fold_lanes<width / 2, V>(f, wide, std::make_integer_sequence<int, width>{});
    state_of_fold<Fold, T> state;
    REAM_UNROLL for (int k = 0; k < members_of_state<Fold, T>; ++k) reinterpret_cast<T*>(&state)[k] =
        reinterpret_cast<const V*>(&wide)[k].v[0];
    for (index i = count / width * width; i < count; ++i) state = f.add(state, entry_for<T>(f, from + i * bytes));
    return state;
}

/// Folds the lanes of 2 Half registers at once. Each round merges pairs of registers, and halves the lanes that each
/// original register occupies. In the end, lane r of `states[0]` is the fold of register r.
template <int Half, class V, class Fold, int... L>
REAM_INLINE void fold_lanes_together(const Fold& f, V* states, std::integer_sequence<int, L...> all) {
    REAM_UNROLL for (int r = 0; r < Half; ++r) {
        const V a = states[2 * r], b = states[2 * r + 1];
        states[r] = f.merge(V::template shuffled<(L + L / Half * Half)...>(a, b),
                            V::template shuffled<(L + L / Half * Half + Half)...>(a, b));
    }
    if constexpr (Half > 1) fold_lanes_together<Half / 2>(f, states, all);
}

/// Folds as many runs as a register has lanes, with the same bits as `fold_contiguous` but fewer shuffles. The fold's
/// state must be a single entry.
template <class T, class Fold>
REAM_INLINE void fold_contiguous_runs(const Fold& f, const char* from, index count, index run_stride, T* to) {
    constexpr int width = native_width<T>;
    pack<T, width> states[width];
    for (int r = 0; r < width; ++r) states[r] = fold_registers<T>(f, from + r * run_stride, count);
    fold_lanes_together<width / 2>(f, states, std::make_integer_sequence<int, width>{});
    store(to, states[0]);
    for (index i = count / width * width; i < count; ++i) {
        for (int r = 0; r < width; ++r)
            to[r] = f.add(to[r], entry_for<T>(f, from + r * run_stride + i * index{sizeof(T)}));
    }
}
#endif

/// Folds `count` entries that lie `stride` bytes apart. `count` must not be 0.
template <class V, class Fold>
[[gnu::noinline]] REAM_PORTABLE state_of_fold<Fold, V> fold_run(const Fold& f, const char* from, index count,
                                                                index stride) {
    index half = count / 2;
#ifndef __CUDA_ARCH__
    if constexpr (plain<V> && !std::is_same_v<V, bool>) {
        if (fills_registers<V>(count, stride)) return fold_contiguous<V>(f, from, count);
        if (count > 8 * native_width<V>) half -= half % (4 * native_width<V>);
    }
#endif
    if (count <= 2 * longest_chain) return fold_short<V>(f, from, count, stride);
    return f.merge(fold_run<V>(f, from, half, stride), fold_run<V>(f, from + half * stride, count - half, stride));
}

/// Folds all the entries of a matrix, which must not be empty.
template <class V, class Fold>
REAM_PORTABLE state_of_fold<Fold, V> fold_entries(const Fold& f, matrix<V> a) {
    if (a.cols == 1 || runs_down(a)) a = a.transposed();
    if (a.rows == 1 || a.row_stride == a.cols * a.col_stride)
        return fold_run<V>(f, a.data, a.rows * a.cols, a.col_stride);
    const index half = a.rows / 2;
    return f.merge(fold_entries(f, a.block(0, 0, half, a.cols)),
                   fold_entries(f, a.block(half, 0, a.rows - half, a.cols)));
}

/// The part of x that is reduced to entry (i, j) of `reduced`: a row, a column, or all of x.
template <class V, class U>
REAM_INLINE matrix<V> folded_part(matrix<V> x, matrix<U> reduced, index i, index j) {
    return x.block(i, j, reduced.rows == 1 ? x.rows : 1, reduced.cols == 1 ? x.cols : 1);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

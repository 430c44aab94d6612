// Householder reflections H = I - τ v vᴴ with v₀ = 1, in LAPACK's packed form and with its signs.
#pragma once

#include "block_reflector.hpp"
#include "columns.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The columns that are reflected together, so that they stay in the cache.
inline constexpr index reflection_panel = 8;

/// The reflection with Hᴴ x = β e₀, from α = x₀ and ‖x‖². β is real, and its sign avoids cancellation in `head`.
template <class V>
struct reflector {
    real_of<V> beta;
    /// The first entry of u = x - β e₀. So v = u / head.
    V head;

    REAM_INLINE reflector(V alpha, real_of<V> squares)
        : beta(-copy_sign(sqrt(squares), real(alpha))), head(alpha - V(beta)) {}

    [[nodiscard]] REAM_INLINE V tau() const { return -head / beta; }

    [[nodiscard]] REAM_INLINE V inverse_head() const {
        if constexpr (is_complex_lane<V>) {
            return conj(head) / abs2(head);
        } else {
            return V(1) / head;
        }
    }

    /// σ in H = I - σ u uᴴ, a form that leaves the tail of x as it is.
    [[nodiscard]] REAM_INLINE V sigma() const {
        if constexpr (is_complex_lane<V>) {
            return -head / abs2(head) / beta;
        } else {
            return V(-1) / (head * beta);
        }
    }
};

/// Whether a `reflector` can be made from a column without scaling it first. The arguments are the sums of squares of
/// the column's tail and of the whole column.
template <class R>
REAM_INLINE mask_of<R> reflects_unscaled(R tail_squares, R squares) {
    return tail_squares > R(safe_minimum<R>) && squares < R(safe_maximum<R>);
}

/// At any scale, overwrites the column x with β and the tail of v, where Hᴴ x = β e₀ and β is real, and returns τ.
/// A column that is already a real multiple of e₀ gets τ = 0.
template <class V>
REAM_INLINE V make_reflector(matrix<V> x) {
    using R = real_of<V>;
    if (x.rows == 1 && !is_complex_lane<V>) return V(0);
    const matrix<V> tail = column_of(x, 0, 1);
    V alpha = x(0, 0);
    const V original = alpha;
    const R tail_squares = sum_of_squares(tail, R(1));
    R squares = tail_squares + abs2(alpha), scale(1);
    mask_of<V> identity(false);
    if (const auto awkward = !reflects_unscaled(tail_squares, squares); any(awkward)) {
        const R tail_size = largest_entry(tail);
        identity = tail_size == R(0) && imag(alpha) == R(0);
        scale = select(awkward, scale_of(larger(tail_size, largest_part(alpha))), R(1));
        rescale(tail, R(1) / scale);
        alpha = alpha * (R(1) / scale);
        squares = select(identity, R(1), select(awkward, sum_of_squares(tail, R(1)) + abs2(alpha), squares));
    }
    const reflector<V> h(alpha, squares);
    const V inverse = h.inverse_head();
    const auto divide = [&]<class U>(U, index i) __attribute__((always_inline)) {
        store(tail.at(i, 0), load<U>(tail.at(i, 0)) * U(inverse));
    };
    for_each_run<V>(tail.rows, tail.rows >= 16 && is_run<V>(tail.row_stride), divide);
    x.set(0, 0, select(identity, original, V(h.beta * scale)));
    return select(identity, V(0), h.tau());
}

/// Applies I - τ v vᴴ to `Count` columns of c, from column `first` on.
template <int Count, class V>
REAM_INLINE void reflect_group(matrix<V> v, V tau, matrix<V> c, index first) {
    V w[Count];
    REAM_UNROLL for (int s = 0; s < Count; ++s) w[s] = c(0, first + s);
    const bool contiguous = is_run<V>(v.row_stride) && is_run<V>(c.row_stride);
    const auto project = [&]<class U>(U(&sums)[Count], index i) __attribute__((always_inline)) {
        const U factor = conj(held(load<U>(v.at(i + 1, 0))));
        REAM_UNROLL for (int s = 0; s < Count; ++s) {
            sums[s] = multiply_add(factor, load<U>(c.at(i + 1, first + s)), sums[s]);
        }
    };
    sum_runs<Count, V>(c.rows - 1, contiguous, w, project);
    REAM_UNROLL for (int s = 0; s < Count; ++s) {
        w[s] = -tau * w[s];
        c.set(0, first + s, c(0, first + s) + w[s]);
    }
    const auto subtract = [&]<class U>(U, index i) __attribute__((always_inline)) {
        const U factor = held(load<U>(v.at(i + 1, 0)));
        REAM_UNROLL for (int s = 0; s < Count; ++s) {
            store(c.at(i + 1, first + s), multiply_add(factor, U(w[s]), load<U>(c.at(i + 1, first + s))));
        }
    };
    for_each_run<V>(c.rows - 1, contiguous, subtract);
}

/// As `reflect`, for one real matrix with contiguous rows. It takes a register of columns at a time.
template <class V>
REAM_INLINE void reflect_across(matrix<V> v, V tau, matrix<V> c) {
    const auto apply = [&]<class U>(U zero, index j) __attribute__((always_inline)) {
        U sums[4] = {load<U>(c.at(0, j)), zero, zero, zero};
        index i = 1;
        for (; i + 4 <= c.rows; i += 4) {
            REAM_UNROLL for (int k = 0; k < 4; ++k) sums[k] += U(v(i + k, 0)) * load<U>(c.at(i + k, j));
        }
        for (; i < c.rows; ++i) sums[0] += U(v(i, 0)) * load<U>(c.at(i, j));
        const U w = U(-tau) * ((sums[0] + sums[1]) + (sums[2] + sums[3]));
        store(c.at(0, j), load<U>(c.at(0, j)) + w);
        for (i = 1; i < c.rows; ++i) store(c.at(i, j), multiply_add(U(v(i, 0)), w, load<U>(c.at(i, j))));
    };
    for_each_run<V>(c.cols, true, apply);
}

/// C ← (I - τ v vᴴ) C, several columns at a time so that their sums can run in parallel. v₀ is not read.
template <class V>
REAM_INLINE void reflect(matrix<V> v, V tau, matrix<V> c) {
    if constexpr (plain_real<V>) {
        if (c.cols >= 8 && is_run<V>(c.col_stride)) return reflect_across(v, tau, c);
    }
    constexpr int group = is_complex_lane<V> ? 2 : 4;
    index j = 0;
    for (; j + group <= c.cols; j += group) reflect_group<group>(v, tau, c, j);
    if (group > 2 && j + 2 <= c.cols) {
        reflect_group<2>(v, tau, c, j);
        j += 2;
    }
    if (j < c.cols) reflect_group<1>(v, tau, c, j);
}

/// Column pivoting: swaps into place j the first of the remaining columns that has the largest norm from row j down.
/// The norms are computed afresh, which costs no more than the reflection that follows and, unlike downdating them,
/// cannot cancel.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void choose_pivot_column(matrix<V> a, matrix<V> order, index j) {
    using R = real_of<V>;
    const R factor = R(1) / scale_of(largest_entry(a.block(j, j, a.rows - j, a.cols - j)));
    R longest(-1), pivot = as_lane<V>(j);
    for (index l = j; l < a.cols; ++l) {
        const R squares = sum_of_squares(column_of(a, l, j), factor);
        pivot = select(squares > longest, as_lane<V>(l), pivot);
        longest = larger(longest, squares);
    }
    for (index l = j + 1; l < a.cols; ++l) {
        const auto chosen = pivot == as_lane<V>(l);
        if (!may_need(chosen)) continue;
        exchange_columns(a, j, l, chosen);
        exchange_columns(order, j, l, chosen);
    }
}

/// Householder QR. Leaves R on and above the diagonal of a, and the reflectors below. If the row `order` is not empty,
/// the columns are pivoted, and the entries of `order` are exchanged along with them.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void triangularise(matrix<V> a, matrix<V> tau, matrix<V> order) {
    // A panel of columns stays in the cache while the earlier reflections are applied to it. Pivoting needs every
    // column to be up to date, and so has a single panel.
    const bool by_blocks = order.cols == 0 && reflects_by_blocks(a);
    const index panel = order.cols > 0 ? a.cols : by_blocks ? panel_width : reflection_panel;
    index applied = 0;
    for (index first = 0; first < a.cols; first += panel) {
        const index end = first + panel < a.cols ? first + panel : a.cols;
        for (index j = applied; j < tau.rows && j < end; ++j) {
            const matrix<V> v = column_of(a, j, j);
            if (order.cols > 0) choose_pivot_column(a, order, j);
            if (j >= first) tau.set(j, 0, make_reflector(v));
            const index from = j < first ? first : j + 1;
            reflect(v, conj(tau(j, 0)), a.block(j, from, v.rows, end - from));
        }
        if constexpr (plain_real<V>) {
            if (!by_blocks || end > tau.rows || end == a.cols) continue;
            const matrix<V> rest = a.block(first, end, a.rows - first, a.cols - end);
            reflect_by_block<false>(a.block(first, first, rest.rows, panel), tau.block(first, 0, panel, 1), rest);
            applied = end;
        }
    }
}

/// Sets q to the leading columns of H₀ H₁ …. q has at least one column for each reflector, and may be the same matrix
/// as `packed`.
template <class V>
[[gnu::noinline]] REAM_PORTABLE void multiply_reflectors(matrix<V> packed, matrix<V> tau, matrix<V> q) {
    const bool by_blocks = q.cols == tau.rows && reflects_by_blocks(packed) && reflects_by_blocks(q);
    const index panel = by_blocks ? panel_width : is_run<V>(q.col_stride) ? q.cols : reflection_panel;
    for (index end = q.cols, first = 0; end > 0; end = first) {
        first = (end - 1) / panel * panel;
        if constexpr (plain_real<V>) {
            if (by_blocks && end < q.cols) {
                const matrix<V> rest = q.block(first, end, q.rows - first, q.cols - end);
                reflect_by_block<true>(packed.block(first, first, rest.rows, panel), tau.block(first, 0, panel, 1),
                                       rest);
            }
        }
        for (index j = end - 1; j >= (by_blocks ? first : 0); --j) {
            const V t = j < tau.rows ? tau(j, 0) : V(0);
            const index from = j < first ? first : j + 1;
            if (j < tau.rows) reflect(column_of(packed, j, j), t, q.block(j, from, q.rows - j, end - from));
            if (j < first) continue;
            const matrix<V> tail = column_of(q, j, j + 1);
            const auto write = [&]<class U>(U zero, index i) __attribute__((always_inline)) {
                store(tail.at(i, 0), j < tau.rows ? zero - U(t) * load<U>(packed.at(j + 1 + i, j)) : zero);
            };
            for (index i = 0; i < j; ++i) q.set(i, j, V(0));
            q.set(j, j, V(1) - t);
            for_each_run<V>(tail.rows, is_run<V>(q.row_stride) && is_run<V>(packed.row_stride), write);
        }
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

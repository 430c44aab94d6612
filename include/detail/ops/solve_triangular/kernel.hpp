// T X = B by substitution.
#pragma once

#include "../../lanes/divisor.hpp"
#include "../../lanes/rank_update.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <bool Conjugate, class V>
REAM_INLINE V entry_of(matrix<V> t, index i, index j) {
    return Conjugate ? conj(t(i, j)) : t(i, j);
}

/// Forward substitution for one right-hand side. It takes two rows at a time, so that their sums overlap in time.
template <bool Conjugate, class V>
REAM_INLINE void substitute_vector(matrix<V> t, matrix<V> b, matrix<V> x, bool unit) {
    const index n = x.rows;
    for (index i = 0; i < n; i += 2) {
        const index next = i + 1 < n ? i + 1 : i;
        V first = b(i, 0), second = b(next, 0);
        for (index k = 0; k < i; ++k) {
            const V known = -x(k, 0);
            first = multiply_add(entry_of<Conjugate>(t, i, k), known, first);
            second = multiply_add(entry_of<Conjugate>(t, next, k), known, second);
        }
        if (!unit) first = loose_quotient(first, entry_of<Conjugate>(t, i, i));
        x.set(i, 0, first);
        if (next == i) break;
        second = multiply_add(entry_of<Conjugate>(t, next, i), -first, second);
        x.set(next, 0, unit ? second : loose_quotient(second, entry_of<Conjugate>(t, next, next)));
    }
}

/// Forward substitution for `Rows` rows from `top` on, a few columns at a time. An incomplete group of columns is
/// padded by repeating the last column. t has either a matrix in each lane, or one matrix for all lanes.
template <int Rows, bool Conjugate, class U, class V>
REAM_INLINE void substitute_rows(matrix<U> t, matrix<V> b, matrix<V> x, index top, bool unit) {
    constexpr int group = is_traced<V> ? 1 : is_complex_lane<V> ? 2 : 4;
    divisor<V> pivot[Rows];
    REAM_UNROLL for (int r = 0; r < Rows; ++r) pivot[r] =
        divisor<V>(unit ? V(1) : V(entry_of<Conjugate>(t, top + r, top + r)));
    for (index first = 0; first < x.cols; first += group) {
        index j[group];
        V sum[Rows][group];
        REAM_UNROLL for (int s = 0; s < group; ++s) {
            j[s] = first + s < x.cols ? first + s : x.cols - 1;
            REAM_UNROLL for (int r = 0; r < Rows; ++r) sum[r][s] = b(top + r, j[s]);
        }
        for (index k = 0; k < top; ++k) {
            V known[group];
            REAM_UNROLL for (int s = 0; s < group; ++s) known[s] = x(k, j[s]);
            REAM_UNROLL for (int r = 0; r < Rows; ++r) {
                const V factor = -V(entry_of<Conjugate>(t, top + r, k));
                REAM_UNROLL for (int s = 0; s < group; ++s) sum[r][s] = multiply_add(factor, known[s], sum[r][s]);
            }
        }
        REAM_UNROLL for (int r = 0; r < Rows; ++r) {
            REAM_UNROLL for (int k = 0; k < r; ++k) {
                const V factor = -V(entry_of<Conjugate>(t, top + r, top + k));
                REAM_UNROLL for (int s = 0; s < group; ++s) sum[r][s] = multiply_add(factor, sum[k][s], sum[r][s]);
            }
            REAM_UNROLL for (int s = 0; s < group; ++s) x.set(top + r, j[s], sum[r][s] = sum[r][s] / pivot[r]);
        }
    }
}

template <bool Conjugate, class U, class V>
REAM_LOOP_NEST void substitute_matrix(matrix<U> t, matrix<V> b, matrix<V> x, bool unit) {
    constexpr int rows = is_complex_lane<V> || width_of<V> <= 1 ? 1 : sizeof(V) == 64 ? 4 : 2;
    // The rows that are left over go first, where the sums are shortest.
    index i = 0;
    for (; rows > 1 && i < x.rows % rows; ++i) substitute_rows<1, Conjugate>(t, b, x, i, unit);
    for (; i < x.rows; i += rows) substitute_rows<rows, Conjugate>(t, b, x, i, unit);
}

/// Solves in place for one real matrix and one contiguous vector x. The SIMD registers run along the rows or the
/// columns of t, whichever are contiguous.
template <class V>
REAM_LOOP_NEST void substitute_along_runs(matrix<V> t, matrix<V> x, bool lower, bool unit) {
    const index n = x.rows;
    const bool by_rows = is_run<V>(t.col_stride);
    for (index done = 0; done < n; done += panel_width) {
        const index count = n - done < panel_width ? n - done : panel_width, left = n - done - count;
        const index first = lower ? done : left, known = lower ? 0 : first + count, unknown = lower ? first + count : 0;
        const matrix<V> corner = t.block(first, first, count, count), y = x.block(first, 0, count, 1);
        if (by_rows) {
            V sums[panel_width] = {};
            const auto add = [&]<class U>(U(&parts)[panel_width], index j) __attribute__((always_inline)) {
                REAM_UNROLL for (int r = 0; r < panel_width; ++r) {
                    parts[r] += load<U>(t.at(first + (r < count ? r : 0), known + j)) * load<U>(x.at(known + j, 0));
                }
            };
            sum_runs<panel_width, V>(done, true, sums, add);
            for (index r = 0; r < count; ++r) y.set(r, 0, y(r, 0) - sums[r]);
        }
        const matrix<V> ordered = lower ? y : y.rows_reversed();
        substitute_vector<false>(lower ? corner : corner.reversed(), ordered, ordered, unit);
        if (by_rows || left == 0) continue;
        subtract_block_product<1, panel_width>(x.block(unknown, 0, left, 1).transposed(), y.transposed(),
                                               t.block(unknown, first, left, count).transposed());
    }
}

/// Solves with a triangle of t, or with its conjugate, checking nothing. x may be b.
template <bool Conjugate = false, class V>
REAM_INLINE void substitute(matrix<V> t, matrix<V> b, matrix<V> x, part triangle, bool unit = false) {
    constexpr bool conjugate = Conjugate && is_complex_lane<V>;
    if constexpr (plain_real<V>) {
        if (x.cols == 1 && x.rows >= 48 && is_run<V>(x.row_stride)) {
            if (b.data != x.data) copy(b, x);
            return substitute_along_runs(t, x, triangle != part::upper, unit);
        }
    }
    if (triangle == part::upper) {
        t = t.reversed();
        b = b.rows_reversed();
        x = x.rows_reversed();
    }
    if (x.cols != 1) return substitute_matrix<conjugate>(t, b, x, unit);
    substitute_vector<conjugate>(t, b, x, unit);
}

/// `status_not_finite` if the triangle is not finite, or else the position of its first zero pivot, counted from 1, or
/// else 0.
template <class V>
[[gnu::noinline]] REAM_PORTABLE real_of<V> triangle_status(matrix<V> t, part triangle, bool unit) {
    real_of<V> status(0);
    for (index i = t.rows - 1; i >= 0 && !unit; --i) status = select(t(i, i) == V(0), as_lane<V>(i + 1), status);
    return select(all_finite(t, triangle, unit ? 1 : 0), status, as_lane<V>(status_not_finite));
}

/// The slow check: reads the whole triangle, makes the solutions of failed matrices NaN, and returns the status.
template <class V>
[[gnu::noinline, gnu::cold]] REAM_PORTABLE real_of<V> condemn_triangle(matrix<V> t, matrix<V> x, part triangle,
                                                                       bool unit) {
    const real_of<V> status = triangle_status(t, triangle, unit);
    fill_lanes(x, status != real_of<V>(0), poison<V>());
    return status;
}

/// Returns the status of t after the solve, and makes failed solutions NaN. Any fault in t other than an infinite pivot
/// makes the first column of x non-finite. So if that column and the pivots are finite, the rest of t is not read
/// again.
template <class V>
REAM_INLINE real_of<V> judge_triangle(matrix<V> t, matrix<V> x, part triangle, bool unit) {
    using R = real_of<V>;
    if constexpr (is_traced<V>) {
        mask_of<V> sound = x.cols > 0 ? all_finite(x.block(0, 0, x.rows, 1)) : mask_of<V>(false);
        for (index i = 0; i < x.rows && !unit; ++i) sound = sound && is_finite(t(i, i));
        if (all(sound)) return R(0);
    } else if (x.cols > 0) {
        V probe(0);
        for (index i = 0; i < x.rows; ++i) probe += (unit ? x(i, 0) : x(i, 0) * t(i, i)) * R(0);
        if (!any(probe != probe)) return R(0);
    }
    return condemn_triangle(t, x, triangle, unit);
}

/// Solves a real N x N system with at least one right-hand side, and returns the status.
template <int N, class V>
REAM_INLINE V solve_triangular_unrolled(matrix<V> t, matrix<V> b, matrix<V> x, part triangle, bool unit) {
    const bool flip = triangle == part::upper;
    const matrix<V> l = flip ? t.reversed() : t, from = flip ? b.rows_reversed() : b, to = flip ? x.rows_reversed() : x;
    V probe(0);
    for (index j = 0; j < x.cols; ++j) {
        V known[N];
        REAM_UNROLL for (int i = 0; i < N; ++i) {
            V sum = from(i, j);
            REAM_UNROLL for (int k = 0; k < i; ++k) sum = multiply_add(-l(i, k), known[k], sum);
            const V pivot = unit ? V(1) : l(i, i);
            to.set(i, j, known[i] = sum / pivot);
            probe = multiply_add(known[i], pivot * V(0), probe);
        }
    }
    return any(probe != probe) ? condemn_triangle(t, x, triangle, unit) : V(0);
}

/// The operands of the first of several packs, and the distance in bytes from each pack to the next. The packs of x are
/// adjacent.
template <class V>
struct systems_in_packs {
    matrix<V> t, b, x;
    char* status;
    index next_t, next_b, next_status;
};

/// Solves real systems with one right-hand side, and writes their statuses. It takes several packs at once, so that the
/// processor overlaps their divisions.
template <int Packs, class V>
REAM_INLINE void solve_triangular_interleaved(const systems_in_packs<V>& s, part triangle, bool unit) {
    const bool flip = triangle == part::upper;
    const matrix<V> l = flip ? s.t.reversed() : s.t;
    const matrix<V> b = flip ? s.b.rows_reversed() : s.b, x = flip ? s.x.rows_reversed() : s.x;
    const index next_l = s.next_t, next_b = s.next_b;
    constexpr index next_x = sizeof(V);
    V sum[Packs], probe(0);
    for (index i = 0; i < x.rows; ++i) {
        REAM_UNROLL for (int p = 0; p < Packs; ++p) sum[p] = load<V>(b.at(i, 0) + p * next_b);
        for (index k = 0; k < i; ++k) {
            REAM_UNROLL for (int p = 0; p < Packs; ++p) {
                sum[p] = multiply_add(-load<V>(l.at(i, k) + p * next_l), load<V>(x.at(k, 0) + p * next_x), sum[p]);
            }
        }
        V residue(0);
        REAM_UNROLL for (int p = 0; p < Packs; ++p) {
            const V pivot = unit ? V(1) : load<V>(l.at(i, i) + p * next_l), known = unit ? sum[p] : sum[p] / pivot;
            store(x.at(i, 0) + p * next_x, known);
            residue = multiply_add(known, pivot * V(0), residue);
        }
        probe = probe + residue;
    }
    for (int p = 0; p < Packs; ++p) {
        matrix<V> t = s.t, solution = s.x;
        t.data += p * next_l;
        solution.data += p * next_x;
        const V status = any(probe != probe) ? condemn_triangle(t, solution, triangle, unit) : V(0);
        store(s.status + p * s.next_status, convert<std::int32_t>(status));
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

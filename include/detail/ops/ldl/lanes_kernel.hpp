// The kernel of `ldl` for a pack of real matrices. It has the steps of `ldl_factors`, but each lane takes its own
// pivots.
#pragma once

#include "../../lanes/pivoting.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// Until `finish`, the first row of p holds the permutation, as the indices of A's rows.
template <class V>
struct ldl_lanes {
    using mask = mask_of<V>;

    matrix<V> p, l, d;

    /// Moves the pivot to k in the chosen lanes, and tells in which it is 2 x 2.
    REAM_INLINE mask bring_pivot(index k, mask chosen) const {
        const V alpha(static_cast<scalar_of<V>>(pivot_threshold)), diagonal = abs(l(k, k));
        const auto below = largest_in_column(l, k, k + 1);
        const V in_column = below.best, partner = below.row;
        V in_row(0), other(0);
        chosen = chosen && diagonal < alpha * in_column;
        for (index r = k + 1; r < l.rows; ++r) {
            const mask here = chosen && partner == as_lane<V>(r);
            if (!any(here)) continue;
            V size(0);
            for (index j = k; j < r; ++j) size = larger(size, abs(l(r, j)));
            for (index j = r + 1; j < l.rows; ++j) size = larger(size, abs(l(j, r)));
            in_row = select(here, size, in_row);
            other = select(here, abs(l(r, r)), other);
        }
        chosen = chosen && !(diagonal > V(0) && diagonal >= alpha * in_column * (in_column / in_row));
        const mask pair = chosen && other < alpha * in_row;
        for (index r = k + 1; r < l.rows; ++r) {
            const mask here = chosen && partner == as_lane<V>(r);
            if (!any(here)) continue;
            if (any(here && !pair)) interchange(k, r, here && !pair);
            if (r > k + 1 && any(here && pair)) interchange(k + 1, r, here && pair);
        }
        return pair;
    }

    /// Makes column k of L in the `single` lanes, and columns k and k + 1 in those with a `pair`.
    REAM_INLINE void eliminate(index k, mask single, mask pair) const {
        const V pivot = l(k, k);
        d.set(k, k, pivot);
        for (index i = k + 1; i < l.rows; ++i) {
            const V entry = l(i, k);
            l.set(k, i, select(single || pair, entry, l(k, i)));
            l.set(i, k, select(single && entry != V(0), entry / pivot, entry));
        }
        if (!any(pair)) return;
        const V below = l(k + 1, k);
        const pivot_pair<V> block(pivot, below, l(k + 1, k + 1));
        d.set(k + 1, k, select(pair, below, V(0)));
        d.set(k, k + 1, select(pair, below, V(0)));
        l.set(k + 1, k, select(pair, V(0), below));
        for (index i = k + 2; i < l.rows; ++i) {
            V first = l(i, k), second = l(i, k + 1);
            l.set(k + 1, i, second);
            block.solve(first, second);
            l.set(i, k, select(pair, first, l(i, k)));
            l.set(i, k + 1, select(pair, second, l(i, k + 1)));
        }
    }

    REAM_INLINE void update(index k, mask pair) const {
        for (index i = k + 1; i < l.rows; ++i) {
            const V factor = -l(i, k);
            l.set(i, k + 1, select(pair, l(i, k + 1), multiply_add(factor, l(k, k + 1), l(i, k + 1))));
            for (index j = k + 2; j <= i; ++j) l.set(i, j, multiply_add(factor, l(k, j), l(i, j)));
        }
    }

    /// Completes P and L, and returns the first column that is not finite, counted from 1.
    REAM_INLINE V finish() const {
        V status(0);
        for (index k = l.rows - 1; k >= 0; --k) {
            V probe = (k + 1 < l.rows ? d(k + 1, k) * V(0) : V(0)) + d(k, k) * V(0);
            for (index i = k + 1; i < l.rows; ++i) {
                probe = multiply_add(l(i, k), V(0), probe);
                l.set(k, i, V(0));
            }
            l.set(k, k, V(1));
            status = select(probe != probe, as_lane<V>(k + 1), status);
            for (index j = 0; j < l.rows; ++j) p.set(k, j, select(p(0, j) == as_lane<V>(k), V(1), V(0)));
        }
        return status;
    }

private:
    /// Swaps rows and columns k and r > k in the chosen lanes.
    [[gnu::noinline]] REAM_PORTABLE void interchange(index k, index r, mask chosen) const {
        const auto exchange = [chosen](char* first, char* second) __attribute__((always_inline)) {
            const V x = load<V>(first), y = load<V>(second);
            store(first, select(chosen, y, x));
            store(second, select(chosen, x, y));
        };
        const matrix<V> a = l;
        exchange(p.at(0, k), p.at(0, r));
        exchange(a.at(k, k), a.at(r, r));
        for (index j = 0; j < k; ++j) exchange(a.at(k, j), a.at(r, j));
        for (index j = k + 1; j < r; ++j) exchange(a.at(j, k), a.at(r, j));
        for (index i = r + 1; i < a.rows; ++i) exchange(a.at(i, k), a.at(i, r));
    }
};

/// Does the same as `ldl`, with the same status.
template <class V>
REAM_LOOP_NEST V ldl_in_lanes(matrix<V> a, matrix<V> p, matrix<V> l, matrix<V> d) {
    const ldl_lanes<V> f{p, l, d};
    for (index i = 0; i < a.rows; ++i) {
        p.set(0, i, as_lane<V>(i));
        for (index j = 0; j < a.rows; ++j) l.set(i, j, j <= i ? a(i, j) : V(0));
    }
    fill(d, V(0));
    mask_of<V> ends_pair(false);
    for (index k = 0; k < a.rows; ++k) {
        const mask_of<V> pair = f.bring_pivot(k, !ends_pair);
        f.eliminate(k, !ends_pair && !pair, pair);
        f.update(k, pair);
        ends_pair = pair;
    }
    const V status = f.finish();
    const mask_of<V> failed = status != V(0);
    if (!any(failed)) return status;
    for (const matrix<V>& factor : {p, l, d}) fill_lanes(factor, failed, poison<V>());
    return select(hermitian_is_finite(a), status, as_lane<V>(status_not_finite));
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

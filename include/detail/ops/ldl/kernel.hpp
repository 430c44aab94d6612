// The kernel of A = P L D Lᴴ Pᵀ for one matrix, with the pivots of Bunch and Kaufman (1977) chosen as in LAPACK.
// For a complex symmetric A, read Lᵀ for Lᴴ.
#pragma once

#include "../../lanes/columns.hpp"
#include "../../lanes/each_lane.hpp"
#include "../../lanes/pivoting.hpp"
#include "../../lanes/rank_update.hpp"
#include "../../lanes/zero.hpp"
#include "block_diagonal.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// (1 + √17) / 8, which minimises the bound on growth.
inline constexpr double pivot_threshold = 0.6403882032022076;

/// The factors, and the steps that compute them. The steps are separate so that a device can give each entry of a large
/// matrix its own thread. Until `finish`, the lower triangle of l also holds the part of A that is not yet eliminated,
/// and its upper triangle holds the finished rows of D Lᴴ.
template <class V, bool Hermitian>
struct ldl_factors {
    using form = symmetry<V, Hermitian>;
    using R = real_of<V>;

    matrix<V> p, l, d;

    REAM_INLINE void start(matrix<V> a, index i, index j) const {
        p.set(i, j, V(i == j ? 1 : 0));
        l.set(i, j, j < i ? a(i, j) : j == i ? V(form::diagonal(a(i, i))) : V(0));
        d.set(i, j, V(0));
    }

    REAM_INLINE void start_all(matrix<V> a) const {
        fill(p, V(0));
        fill(d, V(0));
        copy(a, l);
        clear_above(l);
        for (index i = 0; i < l.rows; ++i) start(a, i, i);
    }

    [[nodiscard]] REAM_INLINE bool starts_pair(index k) const { return k + 1 < d.rows && d(k + 1, k) != V(0); }

    /// Picks the pivot at k, and makes its one or two columns of L. Does nothing at the second column of a 2 x 2 pivot.
    REAM_PORTABLE void eliminate(index k) const {
        if (k > 0 && starts_pair(k - 1)) return;
        if (!bring_pivot(k)) {
            const auto pivot = form::diagonal(l(k, k));
            d.set(k, k, V(pivot));
            for (index i = k + 1; i < l.rows; ++i) {
                const V entry = l(i, k);
                l.set(k, i, form::mirror(entry));
                if (entry != V(0)) l.set(i, k, entry / pivot);
            }
            return;
        }
        const pivot_pair<V, Hermitian> pair(form::diagonal(l(k, k)), l(k + 1, k), form::diagonal(l(k + 1, k + 1)));
        take_pair(k);
        for (index i = k + 2; i < l.rows; ++i) {
            V first = form::mirror(l(i, k)), second = form::mirror(l(i, k + 1));
            l.set(k, i, first);
            l.set(k + 1, i, second);
            pair.solve(first, second);
            l.set(i, k, form::mirror(first));
            l.set(i, k + 1, form::mirror(second));
        }
    }

    /// The first column of the trailing matrix that column k of L updates.
    [[nodiscard]] REAM_INLINE index first_updated(index k) const { return starts_pair(k) ? k + 2 : k + 1; }

    REAM_INLINE void update(index k, index i, index j) const { l.set(i, j, multiply_add(-l(i, k), l(k, j), l(i, j))); }

    /// Moves the 2 x 2 pivot at k from l to d.
    REAM_INLINE void take_pair(index k) const {
        d.set(k, k, V(form::diagonal(l(k, k))));
        d.set(k + 1, k + 1, V(form::diagonal(l(k + 1, k + 1))));
        d.set(k + 1, k, l(k + 1, k));
        d.set(k, k + 1, form::mirror(l(k + 1, k)));
        l.set(k + 1, k, V(0));
    }

    /// Completes column k of L, and tells whether it and its pivot are finite.
    [[nodiscard]] REAM_INLINE bool finish_column(index k) const {
        bool finite = is_finite(d(k, k)) && (k + 1 == l.rows || is_finite(d(k + 1, k)));
        for (index i = 0; i <= k; ++i) l.set(i, k, V(i == k ? 1 : 0));
        for (index i = k + 1; i < l.rows; ++i) finite = finite && is_finite(l(i, k));
        return finite;
    }

    /// Completes L and returns the status. A NaN or infinity in A always reaches a factor, so A is read again only if a
    /// factor is not finite.
    [[nodiscard]] REAM_PORTABLE int finish(matrix<V> a) const {
        for (index k = 0; k < l.rows; ++k) {
            if (finish_column(k)) continue;
            fill(p, poison<V>());
            fill(l, poison<V>());
            fill(d, poison<V>());
            return form::reads_finite(a) ? static_cast<int>(k + 1) : status_not_finite;
        }
        return 0;
    }

private:
    /// Moves the pivot to k, and tells whether it is 2 x 2.
    [[nodiscard]] REAM_INLINE bool bring_pivot(index k) const {
        constexpr auto alpha = static_cast<R>(pivot_threshold);
        const R diagonal = abs1(form::diagonal(l(k, k)));
        const auto below = largest_in_column(l, k, k + 1);
        const R in_column = below.best;
        if (in_column == 0 || diagonal >= alpha * in_column) return false;
        const auto r = static_cast<index>(below.row);
        R in_row = 0;
        for (index j = k; j < l.rows; ++j) {
            if (j != r) in_row = larger(in_row, abs1(j < r ? l(r, j) : l(j, r)));
        }
        if (diagonal > 0 && diagonal >= alpha * in_column * (in_column / in_row)) return false;
        const bool pair = abs1(form::diagonal(l(r, r))) < alpha * in_row;
        interchange(pair ? k + 1 : k, r);
        return pair;
    }

    /// Swaps rows and columns k and r >= k of the matrix whose lower triangle l holds.
    REAM_INLINE void interchange(index k, index r) const {
        if (r == k) return;
        exchange_columns(p, k, r);
        exchange_rows(l.block(0, 0, l.rows, k), k, r);
        exchange_columns(l.block(r + 1, 0, l.rows - r - 1, l.cols), k, r);
        for (index j = k + 1; j < r; ++j) {
            const V kept = l(j, k);
            l.set(j, k, form::mirror(l(r, j)));
            l.set(r, j, form::mirror(kept));
        }
        l.set(r, k, form::mirror(l(r, k)));
        const V kept = l(k, k);
        l.set(k, k, l(r, r));
        l.set(r, r, kept);
    }
};

/// Reads the lower triangle of a. A positive status is the first pivot that overflows.
template <bool Hermitian, class V>
[[gnu::noinline]] REAM_PORTABLE int ldl(matrix<V> a, matrix<V> p, matrix<V> l, matrix<V> d) {
    const ldl_factors<V, Hermitian> f{p, l, d};
    const index n = a.rows;
    f.start_all(a);
    for (index k = 0; k < n; ++k) {
        f.eliminate(k);
        const index first = f.first_updated(k);
        for (index i = first; i < n; ++i) {
            const index length = i + 1 - first;
            subtract_block_product<1, 1>(l.block(i, first, 1, length), l.block(i, k, 1, 1),
                                         l.block(k, first, 1, length));
        }
    }
    return f.finish(a);
}

/// Whether a nonzero cotangent reaches an entry of the factors whose computation would divide by a zero pivot.
template <class V>
[[gnu::noinline]] REAM_PORTABLE mask_of<V> ldl_lacks_derivative(matrix<V> d, matrix<V> l_bar, matrix<V> d_bar) {
    mask_of<V> used(false), failed(false);
    for (index k = d.rows - 1; k >= 0; --k) {
        mask_of<V> zero = d(k, k) == V(0);
        if (k > 0) zero = zero && d(k, k - 1) == V(0);
        if (k + 1 < d.rows) {
            zero = zero && d(k + 1, k) == V(0);
            used = used || d_bar(k + 1, k) != V(0) || d_bar(k, k + 1) != V(0);
        }
        used = !all_zero(column_of(l_bar, k, k + 1), !used);
        failed = failed || (zero && used);
        used = used || d_bar(k, k) != V(0);
    }
    return failed;
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

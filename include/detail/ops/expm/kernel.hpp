// The kernel of the matrix exponential, by scaling and squaring, and of its Fréchet derivative, by differentiating each
// step (Al-Mohy and Higham, "Computing the Fréchet derivative of the matrix exponential", 2009). A Taylor polynomial
// takes the place of the Padé approximant, so there are only products and no solve. Each lane has its own number of
// squarings.
#pragma once

#include "../../lanes/even_out.hpp"
#include "../../lanes/team.hpp"
#include "../matmul/kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// A matrix, and its derivative along one direction. `slope` is empty if no derivative is wanted.
template <class V>
struct jet {
    matrix<V> value, slope;
};

/// How many n x n workspaces the exponential takes, without and with its derivative. It also takes one real column.
inline constexpr index expm_workspaces = 6, expm_derivative_workspaces = 13;

struct lane_product {
    template <class V>
    REAM_INLINE void operator()(matrix<V> a, matrix<V> b, matrix<V> c) const {
        matmul(a, b, c);
    }
};

/// The algorithm, for one matrix in each lane. `Product` multiplies two matrices, but a team of several threads ignores
/// it and shares out the entries of each product.
template <class V, class Team, class Product>
class scaling_and_squaring {
    using R = real_of<V>;
    using S = scalar_of<V>;

    // Up to a 1-norm of `reach`, the polynomial of degree 4 × `blocks` and its derivative are exact to rounding.
    static constexpr bool single = sizeof(S) == 4;
    static constexpr int blocks = single ? 2 : 4;
    static constexpr S reach = single ? S(0.5) : S(0.75);
    /// Norms are stored multiplied by this factor, since they could otherwise overflow.
    static constexpr S shrink = S(0x1p-32);

public:
    /// `work` holds the n x n workspaces, one above another. `ones` is the column for the diagonal D of `square`.
    REAM_INLINE scaling_and_squaring(matrix<V> work, matrix<R> ones, bool derivative, Team team)
        : work_(work), ones_(ones), n_(ones.rows), derivative_(derivative), team_(team) {}

    /// Writes exp(A), or in derivative mode its derivative along E. Returns the status.
    [[gnu::noinline]] REAM_PORTABLE R operator()(matrix<V> a, matrix<V> e, matrix<V> result) const {
        const mask_of<V> finite = all_finite_by(team_, a);
        const R squarings = scale(a, finite);
        if (derivative_) copy_by(team_, e, slot(0).slope);
        sum_series();
        each_row([&](index i) { ones_.set(i, 0, R(1)); });
        for (R done(0); any(done < squarings); done = done + R(1)) square(done < squarings);
        const jet<V> x = slot(total);
        each_row([&](index i) { x.value.set(i, i, x.value(i, i) + V(ones_(i, 0))); });
        copy_by(team_, derivative_ ? x.slope : x.value, result);
        const R status = select(finite, select(all_finite_by(team_, x.value), R(0), as_lane<V>(status_overflow)),
                                as_lane<V>(status_not_finite));
        if (any(status != R(0))) poison_by(team_, result, status != R(0));
        return status;
    }

private:
    /// Slots 0 to 3 hold X, X², X³ and X⁴. `total` holds the result so far, and `latest` the newest product.
    static constexpr index total = 4, latest = 5;

    [[nodiscard]] REAM_INLINE matrix<V> workspace(index k) const { return work_.block(k * n_, 0, n_, n_); }
    [[nodiscard]] REAM_INLINE jet<V> slot(index k) const {
        return {workspace(k), derivative_ ? workspace(expm_workspaces + k) : work_.block(0, 0, 0, 0)};
    }

    template <class Function>
    REAM_INLINE void each_row(Function f) const {
        team_.each(n_, f);
    }
    template <class Function>
    REAM_INLINE void each_entry(Function f) const {
        team_.each(n_, n_, f);
    }

    REAM_INLINE void product(matrix<V> a, matrix<V> b, matrix<V> c) const {
        if constexpr (is_alone<Team>) {
            Product{}(a, b, c);
        } else {
            each_entry([&](index i, index j) {
                V sum(0);
                for (index k = 0; k < n_; ++k) sum = multiply_add(a(i, k), b(k, j), sum);
                c.set(i, j, sum);
            });
        }
    }

    [[gnu::noinline]] REAM_PORTABLE void multiply(index left, index right, index to) const {
        const jet<V> a = slot(left), b = slot(right), c = slot(to);
        product(a.value, b.value, c.value);
        if (!derivative_) return;
        const matrix<V> other = workspace(2 * expm_workspaces);
        product(a.value, b.slope, c.slope);
        product(a.slope, b.value, other);
        each_entry([&](index i, index j)
                       __attribute__((always_inline)) { c.slope.set(i, j, c.slope(i, j) + other(i, j)); });
    }

    [[nodiscard]] REAM_INLINE R shrunk_norm(matrix<V> a) const {
        R norm(0);
        each_row([&](index j) __attribute__((always_inline)) {
            R column(0);
            for (index i = 0; i < n_; ++i) column = column + abs1(a(i, j) * R(shrink));
            norm = larger(norm, column);
        });
        return team_.largest(norm);
    }

    /// Whether, in each row and column, most entries are near the largest entry off the diagonal. Then no diagonal
    /// similarity would make the norm much smaller, or a small entry of the result much more important.
    [[nodiscard]] REAM_INLINE mask_of<V> is_even(matrix<V> a) const {
        R peak(0), fewest = as_lane<V>(n_);
        team_.each_below(
            n_, 0, [&](index i, index j) __attribute__((always_inline)) {
                peak = larger(peak, larger(largest_part(a(i, j)), largest_part(a(j, i))));
            });
        const R substantial = team_.largest(peak) * R(S(1) / 64);
        each_row([&](index i) __attribute__((always_inline)) {
            R in_row(1), in_column(1);
            for (index j = 0; j < n_; ++j) {
                if (j == i) continue;
                in_row = in_row + select(largest_part(a(i, j)) < substantial, R(0), R(1));
                in_column = in_column + select(largest_part(a(j, i)) < substantial, R(0), R(1));
            }
            fewest = smaller(fewest, smaller(in_row, in_column));
        });
        fewest = -team_.largest(-fewest);
        return fewest + fewest > as_lane<V>(n_);
    }

    /// The number to use in place of the shrunk norm, for an A that is not `is_even`. A change of units, which is a
    /// diagonal similarity, passes through every product exactly. So the balanced matrix is needed only to choose the
    /// number of squarings, and A itself is not rescaled.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE R norm_in_any_units(matrix<V> a, R norm, mask_of<V> uneven) const {
        R diagonal(0);
        for (index i = 0; i < n_; ++i) diagonal = larger(diagonal, abs1(a(i, i) * R(shrink)));
        const R floor = larger(diagonal, R(shrink));
        if (const mask_of<V> large = uneven && norm > floor * R(64); any(large)) {
            const matrix<V> magnitudes = workspace(0);
            each_entry(
                [&](index i, index j) { magnitudes.set(i, j, V(i == j ? R(0) : select(large, abs1(a(i, j)), R(0)))); });
            even_out(magnitudes, ones_.block(0, 0, 0, 0), select(large, floor, R(0)) * R(1 / shrink), R(2), large,
                     team_);
            norm = select(large, smaller(norm, shrunk_norm(magnitudes) + diagonal), norm);
        }
        // An entry of the result that only a chain of k entries of A reaches first appears in the term of degree k,
        // however small the norm is. So there must be enough squarings to cut the longest chain into pieces well below
        // the polynomial's degree.
        const index chain = derivative_ ? 2 * n_ - 1 : n_ - 1;
        return norm + as_lane<V>(chain < 32 ? chain : 32) * R(shrink / 4);
    }

    /// Sets X = A / 2ˢ, with a norm of at most `reach`, and returns s. E is not scaled, since it could underflow;
    /// instead each squaring halves the slope.
    [[nodiscard]] REAM_INLINE R scale(matrix<V> a, mask_of<V> finite) const {
        const R half(0.5), limit = R(reach * shrink);
        R norm = shrunk_norm(a), factor(1), squarings(0);
        if (const mask_of<V> uneven = finite && !is_even(a); any(uneven)) {
            norm = select(uneven, norm_in_any_units(a, norm, uneven), norm);
        }
        for (norm = select(finite, norm, R(0)); any(norm > limit); norm = norm * half) {
            factor = select(norm > limit, factor * half, factor);
            squarings = select(norm > limit, squarings + R(1), squarings);
        }
        const matrix<V> x = workspace(0);
        each_entry([&](index i, index j)
                       __attribute__((always_inline)) { x.set(i, j, select(finite, a(i, j) * factor, V(0))); });
        return squarings;
    }

    /// exp(X) - I, by Horner's rule in X⁴ (Paterson and Stockmeyer 1973).
    REAM_INLINE void sum_series() const {
        constexpr S c[] = {S(0),
                           S(1),
                           S(1.0 / 2),
                           S(1.0 / 6),
                           S(1.0 / 24),
                           S(1.0 / 120),
                           S(1.0 / 720),
                           S(1.0 / 5040),
                           S(1.0 / 40320),
                           S(1.0 / 362880),
                           S(1.0 / 3628800),
                           S(1.0 / 39916800),
                           S(1.0 / 479001600),
                           S(1.0 / 6227020800),
                           S(1.0 / 87178291200),
                           S(1.0 / 1307674368000),
                           S(1.0 / 20922789888000)};
        multiply(0, 0, 1);
        multiply(1, 0, 2);
        multiply(1, 1, 3);
        for (int k = 4 * blocks - 4; k >= 0; k -= 4) {
            const bool first = k == 4 * blocks - 4;
            if (!first) multiply(total, 3, latest);
            const R of_rest(first ? c[4 * blocks] : S(1)), c1(c[k + 1]), c2(c[k + 2]), c3(c[k + 3]);
            for (index at = 0; at <= (derivative_ ? expm_workspaces : 0); at += expm_workspaces) {
                const matrix<V> x1 = workspace(at), x2 = workspace(at + 1), x3 = workspace(at + 2);
                const matrix<V> rest = workspace(at + (first ? 3 : latest)), sum = workspace(at + total);
                each_entry([&](index i, index j) __attribute__((always_inline)) {
                    sum.set(i, j, rest(i, j) * of_rest + x3(i, j) * c3 + x2(i, j) * c2 + x1(i, j) * c1);
                });
                const V c0(c[k]);
                if (at == 0) each_row([&](index i) __attribute__((always_inline)) { sum.set(i, i, sum(i, i) + c0); });
            }
        }
    }

    /// Squares the result so far, in the active lanes. That result is stored as D + Y, where D = diag(`ones_`) keeps
    /// each 1 of the identity apart until Y's entry in that place is large. Otherwise a part of A far below its norm
    /// would be rounded away beside those ones, and the squarings would magnify the loss.
    REAM_INLINE void square(mask_of<V> active) const {
        const jet<V> y = slot(total), squared = slot(latest);
        each_row([&](index i) __attribute__((always_inline)) {
            const mask_of<V> joins = active && ones_(i, 0) != R(0) && abs1(y.value(i, i)) > R(0.5);
            y.value.set(i, i, select(joins, y.value(i, i) + V(1), y.value(i, i)));
            ones_.set(i, 0, select(joins, R(0), ones_(i, 0)));
        });
        multiply(total, total, latest);
        each_entry([&](index i, index j) __attribute__((always_inline)) {
            const R ones = ones_(i, 0) + ones_(j, 0);
            y.value.set(i, j, select(active, y.value(i, j) * ones + squared.value(i, j), y.value(i, j)));
            if (!derivative_) return;
            y.slope.set(i, j, select(active, (y.slope(i, j) * ones + squared.slope(i, j)) * R(0.5), y.slope(i, j)));
        });
    }

    matrix<V> work_;
    matrix<R> ones_;
    index n_;
    bool derivative_;
    Team team_;
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

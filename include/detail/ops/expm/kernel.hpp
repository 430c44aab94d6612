// The exponential by scaling and squaring, and its Fréchet derivative by differentiating each step (Al-Mohy and Higham,
// "Computing the Fréchet derivative of the matrix exponential", 2009). A Taylor polynomial takes the place of Padé's
// quotient, so there are only products, and each lane has its own number of squarings.
#pragma once

#include "../../lanes/even_out.hpp"
#include "../matmul/kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// A matrix and its derivative along one direction. The slope has no rows if it is not wanted.
template <class V>
struct jet {
    matrix<V> value, slope;
};

/// How many n x n workspaces the exponential takes, beside a column.
inline constexpr index expm_workspaces = 6, expm_derivative_workspaces = 13;

struct lane_product {
    template <class V>
    REAM_INLINE void operator()(matrix<V> a, matrix<V> b, matrix<V> c) const {
        matmul(a, b, c);
    }
};

template <class V, class Product>
class scaling_and_squaring {
    using R = real_of<V>;
    using S = scalar_of<V>;

    // Up to this 1-norm the polynomial of degree 4 `blocks`, and its derivative, are exact to rounding.
    static constexpr bool single = sizeof(S) == 4;
    static constexpr int blocks = single ? 2 : 4;
    static constexpr S reach = single ? S(0.5) : S(0.75);
    /// Norms are kept times this, since they may overflow.
    static constexpr S shrink = S(0x1p-32);

public:
    /// `work` holds the workspaces, one above another.
    REAM_INLINE scaling_and_squaring(matrix<V> work, matrix<R> ones, bool derivative)
        : work_(work), ones_(ones), n_(ones.rows), derivative_(derivative) {}

    /// Gives exp(A), or else its derivative along E. Returns the status.
    [[gnu::noinline]] REAM_PORTABLE R operator()(matrix<V> a, matrix<V> e, matrix<V> result) const {
        const mask_of<V> finite = all_finite(a);
        const R squarings = scale(a, finite);
        if (derivative_) copy(e, slot(0).slope);
        sum_series();
        fill(ones_, R(1));
        for (R done(0); any(done < squarings); done = done + R(1)) square(done < squarings);
        const jet<V> x = slot(total);
        for (index i = 0; i < n_; ++i) x.value.set(i, i, x.value(i, i) + V(ones_(i, 0)));
        copy(derivative_ ? x.slope : x.value, result);
        const R status = select(finite, select(all_finite(x.value), R(0), as_lane<V>(status_overflow)),
                                as_lane<V>(status_not_finite));
        if (any(status != R(0))) fill_lanes(result, status != R(0), poison<V>());
        return status;
    }

private:
    /// The first four slots hold X, X², X³ and X⁴.
    static constexpr index total = 4, latest = 5;

    [[nodiscard]] REAM_INLINE matrix<V> workspace(index k) const { return work_.block(k * n_, 0, n_, n_); }
    [[nodiscard]] REAM_INLINE jet<V> slot(index k) const {
        return {workspace(k), derivative_ ? workspace(expm_workspaces + k) : work_.block(0, 0, 0, 0)};
    }

    [[gnu::noinline]] REAM_PORTABLE void multiply(index left, index right, index to) const {
        const jet<V> a = slot(left), b = slot(right), c = slot(to);
        Product{}(a.value, b.value, c.value);
        if (!derivative_) return;
        const matrix<V> other = workspace(2 * expm_workspaces);
        Product{}(a.value, b.slope, c.slope);
        Product{}(a.slope, b.value, other);
        for (index i = 0; i < n_; ++i) {
            for (index j = 0; j < n_; ++j) c.slope.set(i, j, c.slope(i, j) + other(i, j));
        }
    }

    [[nodiscard]] REAM_INLINE R shrunk_norm(matrix<V> a) const {
        R norm(0);
        for (index j = 0; j < n_; ++j) {
            R column(0);
            for (index i = 0; i < n_; ++i) column = column + abs1(a(i, j) * R(shrink));
            norm = larger(norm, column);
        }
        return norm;
    }

    /// Whether most of each row and column is near the largest entry off the diagonal. Then no other units would make
    /// the norm much smaller, or a small entry of the result much more important.
    [[nodiscard]] REAM_INLINE mask_of<V> is_even(matrix<V> a) const {
        R peak(0), fewest = as_lane<V>(n_);
        for (index i = 0; i < n_; ++i) {
            for (index j = 0; j < i; ++j) peak = larger(peak, larger(largest_part(a(i, j)), largest_part(a(j, i))));
        }
        const R substantial = peak * R(S(1) / 64);
        for (index i = 0; i < n_; ++i) {
            R in_row(1), in_column(1);
            for (index j = 0; j < n_; ++j) {
                if (j == i) continue;
                in_row = in_row + select(largest_part(a(i, j)) < substantial, R(0), R(1));
                in_column = in_column + select(largest_part(a(j, i)) < substantial, R(0), R(1));
            }
            fewest = smaller(fewest, smaller(in_row, in_column));
        }
        return fewest + fewest > as_lane<V>(n_);
    }

    /// What stands for the shrunk norm of an uneven A. A change of units passes through every product exactly, so
    /// only the number of squarings needs the balanced matrix, and A itself is not rescaled.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE R norm_in_any_units(matrix<V> a, R norm, mask_of<V> uneven) const {
        R diagonal(0);
        for (index i = 0; i < n_; ++i) diagonal = larger(diagonal, abs1(a(i, i) * R(shrink)));
        const R floor = larger(diagonal, R(shrink));
        if (const mask_of<V> large = uneven && norm > floor * R(64); any(large)) {
            const matrix<V> magnitudes = workspace(0);
            for (index i = 0; i < n_; ++i) {
                for (index j = 0; j < n_; ++j)
                    magnitudes.set(i, j, V(i == j ? R(0) : select(large, abs1(a(i, j)), R(0))));
            }
            even_out(magnitudes, ones_.block(0, 0, 0, 0), select(large, floor, R(0)) * R(1 / shrink), R(2), large);
            norm = select(large, smaller(norm, shrunk_norm(magnitudes) + diagonal), norm);
        }
        // An entry that only a chain of k couplings reaches starts at degree k, however small the norm is. The
        // squarings must cut the chain into pieces well below the polynomial's degree.
        const index chain = derivative_ ? 2 * n_ - 1 : n_ - 1;
        return norm + as_lane<V>(chain < 32 ? chain : 32) * R(shrink / 4);
    }

    /// X = A / 2ˢ, within `reach`; returns s. E is left whole, lest it underflow, and each squaring halves the slope.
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
        for (index i = 0; i < n_; ++i) {
            for (index j = 0; j < n_; ++j) x.set(i, j, select(finite, a(i, j) * factor, V(0)));
        }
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
                for (index i = 0; i < n_; ++i) {
                    for (index j = 0; j < n_; ++j) {
                        sum.set(i, j, rest(i, j) * of_rest + x3(i, j) * c3 + x2(i, j) * c2 + x1(i, j) * c1);
                    }
                    if (at == 0) sum.set(i, i, sum(i, i) + V(c[k]));
                }
            }
        }
    }

    /// The power so far is D + Y, where the diagonal D keeps the ones of the identity apart until Y's diagonal is
    /// large. Otherwise a part of A far below its norm would be rounded away beside them, and the squarings would
    /// magnify that.
    REAM_INLINE void square(mask_of<V> active) const {
        const jet<V> y = slot(total), squared = slot(latest);
        for (index i = 0; i < n_; ++i) {
            const mask_of<V> joins = active && ones_(i, 0) != R(0) && abs1(y.value(i, i)) > R(0.5);
            y.value.set(i, i, select(joins, y.value(i, i) + V(1), y.value(i, i)));
            ones_.set(i, 0, select(joins, R(0), ones_(i, 0)));
        }
        multiply(total, total, latest);
        for (index i = 0; i < n_; ++i) {
            for (index j = 0; j < n_; ++j) {
                const R ones = ones_(i, 0) + ones_(j, 0);
                y.value.set(i, j, select(active, y.value(i, j) * ones + squared.value(i, j), y.value(i, j)));
                if (!derivative_) continue;
                y.slope.set(i, j, select(active, (y.slope(i, j) * ones + squared.slope(i, j)) * R(0.5), y.slope(i, j)));
            }
        }
    }

    matrix<V> work_;
    matrix<R> ones_;
    index n_;
    bool derivative_;
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

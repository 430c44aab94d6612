// Tests whether rounding A and B could make a Sylvester equation singular. Computed eigenvalues cannot tell, since an
// ill-conditioned eigenvalue is off by far more than ε. Instead, each eigenvalue μ of B gives a point z that must not
// be an eigenvalue of A: -μ for the continuous equation, and 1 / μ for the discrete. The test is on the least singular
// value of A - z I, and is repeated with A and B exchanged (Varah's sep_λ).
// A is taken one balanced irreducible block at a time, so the answer does not depend on the scaling of its states.
#pragma once

#include "balanced_schur.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The points z that are eigenvalues of some matrix within rounding of a Schur form S.
template <class V>
class pseudospectrum {
    using R = real_of<V>;
    using C = complex_of<V>;

public:
    REAM_INLINE pseudospectrum(matrix<V> s, matrix<C> eigenvalues, matrix<C> work)
        : s_(s),
          eigenvalues_(eigenvalues),
          x_(work.block(0, 0, s.rows, 1)),
          scale_(scale_of(largest_entry(s))),
          shrink_(1 / scale_) {
        // This bound is stricter than that of `balanced_schur`, so a multiple found here was surely subtracted there.
        const R centre = nearby_multiple_of_identity(s, R(0.25)) * shrink_;
        R squares = 0;
        for (index i = 0; i < s.rows; ++i) {
            for (index j = 0; j < s.cols; ++j) squares += abs2(s(i, j) * shrink_ - V(i == j ? centre : 0));
        }
        norm_ = abs1(centre) + sqrt(squares);
        // The worst of 800,000 random singular equations needed 20 in place of 32, and 4 in place of 8.
        rounding_ = epsilon<V> * (4 * abs1(centre) + R(s.rows > 2 ? 32 : 8) * sqrt(squares));
    }

    /// Whether any of the points is in the pseudospectrum. For a real S they must come in conjugate pairs, since only
    /// one of each pair is tested.
    [[nodiscard]] REAM_INLINE bool holds_any(matrix<C> points) const {
        if (is_clear_of(points)) return false;
        for (index k = 0; k < points.rows; ++k) {
            if ((is_complex_lane<V> || points(k, 0).im >= 0) && holds(points(k, 0))) return true;
        }
        return false;
    }

private:
    matrix<V> s_;
    matrix<C> eigenvalues_, x_;
    R scale_, shrink_;
    /// The norm of S and its possible rounding error, both times `shrink_`.
    R norm_ = 0, rounding_ = 0;

    /// A quick test that no point is in the pseudospectrum, which settles most equations. One substitution on
    /// magnitudes bounds (S - z I)⁻¹ for all the points at once.
    [[nodiscard]] REAM_INLINE bool is_clear_of(matrix<C> points) const {
        const index n = s_.rows;
        for (index end = n, i = 0; end > 0; end = i) {
            i = end - height_of_block(s_, end);
            R gap = scale_, sum = 0;
            for (index k = 0; k < points.rows; ++k) gap = smaller(gap, largest_part(eigenvalues_(i, 0) - points(k, 0)));
            gap *= shrink_;
            if (gap <= rounding_) return false;
            for (index r = i; r < end; ++r) {
                sum += 1;
                for (index k = end; k < n; ++k) sum += abs1(s_(r, k)) * shrink_ * x_(k, 0).re;
            }
            if (end - i == 2) {
                const R non_normal = abs1(s_(i, i) - s_(i + 1, i + 1)) + abs1(s_(i, i + 1) + s_(i + 1, i));
                sum *= 1 + non_normal * shrink_ / gap;
            }
            if (sum * rounding_ * as_lane<V>(n) >= gap) return false;
            for (index r = i; r < end; ++r) x_.set(r, 0, C(sum / gap));
        }
        return true;
    }

    /// Whether one point z is in the pseudospectrum. Inverse iteration estimates ‖(S - z I)⁻¹‖ from below.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE bool holds(C point) const {
        if (largest_part(point) / 2 > norm_ * scale_) return false;
        const C z = point * shrink_;
        const R length = substitute(s_, z, x_, true), growth = length / sqrt(as_lane<V>(s_.rows));
        if (!is_finite(length)) return true;
        if (growth * rounding_ < sqrt(epsilon<V>)) return false;
        for (index i = 0; i < x_.rows; ++i) x_.set(i, 0, conj(x_(i, 0)) / length);
        return substitute(s_.transposed().reversed(), z, x_.rows_reversed(), false) * rounding_ >= 1;
    }

    /// x ← (T - z I)⁻¹ x. If `choose`, the right side is instead ±1, with signs chosen to make x grow. Returns the
    /// length of x, or infinity as soon as x is sure to be too long.
    [[nodiscard]] REAM_PORTABLE R substitute(matrix<V> t, C z, matrix<C> x, bool choose) const {
        const R least = rounding_ / (2 * as_lane<V>(t.rows));
        const auto entry = [&](index i, index j) { return t(i, j) * shrink_; };
        const auto right_side = [&](index i, index known) {
            C sum(0);
            for (index k = known; k < t.rows; ++k) sum -= x(k, 0) * entry(i, k);
            return sum + (choose ? C(sum.re < 0 ? -1 : 1) : x(i, 0));
        };
        R squares = 0;
        for (index end = t.rows, i = 0; end > 0; end = i) {
            i = end - height_of_block(t, end);
            C divisor = C(entry(i, i)) - z, parts[2] = {right_side(i, end), C(0)};
            if (end - i == 2) {
                const C first = parts[0], second = right_side(i + 1, end), corner = C(entry(i + 1, i + 1)) - z;
                parts[0] = corner * first - second * entry(i, i + 1);
                parts[1] = divisor * second - first * entry(i + 1, i);
                divisor = divisor * corner - C(entry(i, i + 1) * entry(i + 1, i));
            }
            if (larger(abs1(parts[0]), abs1(parts[1])) * least >= abs1(divisor)) return infinity<V>;
            for (index r = i; r < end; ++r) {
                x.set(r, 0, parts[r - i] / divisor);
                squares += abs2(x(r, 0));
            }
        }
        return sqrt(squares);
    }
};

/// A Schur form, the labels of its irreducible blocks, and a workspace for its eigenvalues.
template <class V>
struct labelled_triangle {
    using C = complex_of<V>;

    matrix<V> triangle;
    index_column labels;
    matrix<C> eigenvalues;

    REAM_INLINE void find_eigenvalues() const {
        const matrix<V> t = triangle;
        for (index end = t.rows, i = 0; end > 0; end = i) {
            i = end - height_of_block(t, end);
            eigenvalues.set(i, 0, C(t(i, i)));
            if (end - i == 1) continue;
            const block_spectrum<V> pair(t(i, i), t(i, i + 1), t(i + 1, i), t(i + 1, i + 1));
            eigenvalues.set(i, 0, pair.far);
            eigenvalues.set(i + 1, 0, pair.near);
        }
    }

    /// Whether rounding this matrix could give it an eigenvalue that makes the equation singular, together with an
    /// eigenvalue of `other`. `work` has two columns.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE bool may_cancel(const labelled_triangle& other, sylvester_kind kind,
                                                               matrix<C> work) const {
        const matrix<C> points = work.block(0, 1, other.triangle.rows, 1);
        for (index k = 0; k < points.rows; ++k) {
            const C value = other.eigenvalues(k, 0);
            if (kind == sylvester_kind::continuous) {
                points.set(k, 0, -value);
            } else {
                points.set(k, 0, largest_part(value) < smallest_normal<V> ? C(infinity<V>) : C(1) / value);
            }
        }
        for (index begin = 0, n = 0; begin < triangle.rows; begin += n) {
            n = end_of_block(labels, begin) - begin;
            const pseudospectrum<V> near(triangle.block(begin, begin, n, n), eigenvalues.block(begin, 0, n, 1), work);
            if (near.holds_any(points)) return true;
        }
        return false;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

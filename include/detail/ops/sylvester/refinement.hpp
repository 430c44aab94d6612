// Iterative refinement, which recovers the small entries of the solution of one Sylvester equation. The errors of
// Bartels and Stewart's method are small relative to the largest entry, in the units that balance A and B. But in those
// units the entries may differ widely in size, for instance if states are weakly coupled. The solution is then refined
// until each scalar equation holds to within the rounding of its own terms.
#pragma once

#include <type_traits>

#include "../matmul/kernel.hpp"
#include "balanced_schur.hpp"
#include "balanced_sizes.hpp"
#include "residual.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class V>
class sylvester_refinement {
    using R = real_of<V>;

public:
    struct coefficient {
        matrix<V> entries;
        schur_form<V> form;
    };

    /// For an m x n solution, `work` is (2 m + 2) x (n + 4).
    REAM_INLINE sylvester_refinement(sylvester_kind kind, const coefficient& a, const coefficient& b, matrix<V> c,
                                     matrix<V> x, matrix<V> work)
        : kind_(kind),
          a_(a),
          b_(b),
          c_(c),
          x_(x),
          residual_(work.block(0, 0, x.rows, x.cols)),
          spare_(work.block(x.rows, 0, x.rows, x.cols)),
          carried_(work.block(0, x.cols, x.rows, 2)),
          sizes_(a.form, b.form, work.block(0, x.cols + 2, x.rows, 2),
                 work.block(2 * x.rows, 0, 2, x.cols).transposed()) {}

    /// Improves x in place. Takes the status so far, and returns the final one.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE int improve(int status) const {
        if (status != 0 && status != status_overflow) return status;
        const bool finite = all_finite(x_);
        if (!finite && !(all_finite(c_) && all_finite(a_.form.triangle) && all_finite(b_.form.triangle))) return status;
        if (finite) {
            if constexpr (std::is_same_v<R, float>) sharpen();
            const R peak = sizes_.find_peaks(x_, 1);
            const bool in_range = is_finite(peak) && sizes_.least_peak() > negligible<V>;
            // The last test is for weak coupling, which makes single entries small although every row and column has a
            // large entry.
            if (in_range && sizes_.evenness(x_, peak, 1) > R(1) / 128 &&
                sizes_.least_entry(x_, 1) > sqrt(epsilon<V>) * peak)
                return 0;
            if (iterate(in_range ? 1 : 1 / scale_of(largest_entry(c_)), 0) == 0) return 0;
        }
        // Extreme units may be the only cause of the failure, so try again from zero in more cautious steps.
        fill(x_, V(0));
        return iterate(1 / scale_of(largest_entry(c_)), sqrt(epsilon<V>));
    }

    /// Solves again from x = 0, and returns whether each scalar equation then holds to within rounding.
    [[nodiscard]] REAM_INLINE bool solves_from_zero() const {
        const R shrink = 1 / scale_of(largest_entry(c_));
        fill(x_, V(0));
        if (iterate(shrink, sqrt(epsilon<V>)) != 0) return false;
        return find_residual(larger(sizes_.find_peaks(x_, shrink), smallest_normal<V>), shrink, true) <=
               residual_rounding(x_);
    }

    /// The size of the terms of one scalar equation, after `solves_from_zero`.
    [[nodiscard]] REAM_INLINE R size_of_terms(index i, index j) const { return real(residual_(i, j)); }

    [[nodiscard]] REAM_INLINE const balanced_sizes<V>& sizes() const { return sizes_; }
    [[nodiscard]] REAM_INLINE matrix<V> right_side() const { return c_; }
    [[nodiscard]] REAM_INLINE matrix<V> solution() const { return x_; }

    /// The same equation with another right side. The copy shares x and the workspace with this object.
    [[nodiscard]] REAM_INLINE sylvester_refinement with_right_side(matrix<V> c) const {
        sylvester_refinement other = *this;
        other.c_ = c;
        return other;
    }

private:
    sylvester_kind kind_;
    coefficient a_, b_;
    matrix<V> c_, x_, residual_, spare_, carried_;
    balanced_sizes<V> sizes_;

    [[nodiscard]] REAM_INLINE sylvester_equation<V> equation() const { return {kind_, a_.entries, b_.entries, c_}; }

    /// Refines a solution in single precision, with residuals formed in double. A solution whose terms are 10ᵏ times
    /// larger than the right side has lost k digits to cancellation, and single precision has few to lose.
    REAM_INLINE void sharpen() const {
        constexpr int most_steps = 12;
        const R left = largest_entry(a_.form.triangle), right = largest_entry(b_.form.triangle);
        const R peak = sizes_.find_peaks(x_, 1),
                gain = kind_ == sylvester_kind::continuous ? left + right : 1 + left * right;
        if (!is_finite(peak) || peak * gain <= 256 * sizes_.find_peaks(c_, 1)) return;
        R previous = peak;
        for (int step = 0; step < most_steps && previous > 16 * epsilon<V> * peak; ++step) {
            residual_in_double(equation(), x_, residual_, carried_);
            if (!all_finite(residual_) || solve_for_correction(0) != 0) return;
            const R size = sizes_.find_peaks(residual_, 1);
            if (size >= previous) return;
            add_correction();
            previous = size;
        }
    }

    REAM_INLINE void add_correction() const {
        for (index i = 0; i < x_.rows; ++i) {
            for (index j = 0; j < x_.cols; ++j) x_.set(i, j, x_(i, j) + residual_(i, j));
        }
    }

    /// Corrects x until its residual is only rounding error, and returns the status. Balanced sizes are multiplied by
    /// `shrink` to keep them in range. `cut` is passed to `solve_for_correction`.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE int iterate(R shrink, R cut) const {
        constexpr int most_steps = 64;
        for (int step = 0;; ++step) {
            const R peak = larger(sizes_.find_peaks(x_, shrink), smallest_normal<V>);
            if (!is_finite(peak)) return status_overflow;
            const R evenness = sizes_.evenness(x_, peak, shrink), error = find_residual(peak, shrink, false);
            if (!is_finite(error)) return status_overflow;
            if (error <= residual_rounding(x_)) return 0;
            if (step == most_steps) return error <= sqrt(epsilon<V>) ? 0 : status_not_converged;
            if (const int status = solve_for_correction(cut); status != 0) return status;
            // An ill-conditioned equation magnifies the residual's own rounding, which can cost more than is gained.
            if (cut == 0 && sizes_.find_peaks(residual_, shrink) * evenness > 64 * epsilon<V> * peak) return 0;
            add_correction();
        }
    }

    /// Calls `relative_residual` for the current x. `peak` must come from `find_peaks(x, shrink)`.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE R find_residual(R peak, R shrink, bool keep_terms) const {
        sizes_.find_entry_sizes(x_, peak, shrink, spare_);
        return relative_residual(equation(), x_, spare_, keep_terms, residual_, carried_);
    }

    /// Replaces the residual by the correction to x, and returns the status. Entries whose balanced size is below `cut`
    /// times the largest are left to a later step, since their rounding errors could overflow in the caller's units.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE int solve_for_correction(R cut) const {
        // The residual is brought to order 1 in the balanced units by two factors, whose product may be out of range.
        const R first = scale_of(largest_entry(residual_)), second = scale_of(sizes_.find_peaks(residual_, 1 / first));
        for (index i = 0; i < x_.rows; ++i) {
            for (index j = 0; j < x_.cols; ++j) residual_.set(i, j, residual_(i, j) / first / second);
        }
        multiply(a_.form.inverse, residual_, spare_);
        multiply(spare_, b_.form.vectors, residual_);
        const triangular_sylvester<V> system{kind_, a_.form.triangle, b_.form.triangle, residual_, spare_, carried_};
        if (const int status = system.solve(0); status != 0) return status;
        multiply(a_.form.vectors, spare_, residual_);
        multiply(residual_, b_.form.inverse, spare_);
        const R least = cut * sizes_.find_peaks(spare_, 1);
        for (index i = 0; i < x_.rows; ++i) {
            for (index j = 0; j < x_.cols; ++j) {
                const bool waits = largest_part(spare_(i, j)) * sizes_.to_balanced(i, j) < least;
                residual_.set(i, j, waits ? V(0) : spare_(i, j) * second * first);
            }
        }
        return all_finite(residual_) ? 0 : status_overflow;
    }

    [[gnu::noinline]] REAM_PORTABLE static void multiply(matrix<V> a, matrix<V> b, matrix<V> c) { matmul(a, b, c); }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

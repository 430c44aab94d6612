// Recovers the small entries of the solution of one Sylvester equation. Bartels and Stewart's errors are small beside
// the largest entry in the units that balance A and B. Those need not be the solution's own units, for instance if
// states are weakly coupled. Then it is refined until each scalar equation holds to the rounding of its own terms.
#pragma once

#include "balanced_schur.hpp"
#include "../matmul/kernel.hpp"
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

    /// For an m x n solution, `work` is (3 m + 2) x (n + 4).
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
          rows_(work.block(0, x.cols + 2, x.rows, 2)),
          columns_(work.block(2 * x.rows, 0, 2, x.cols).transposed()),
          probe_(work.block(2 * x.rows + 2, 0, x.rows, x.cols)) {}

    /// Improves x in place. Takes the status so far, and returns the final one.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE int operator()(int status) const {
        if (x_.rows == 0 || x_.cols == 0) return status;
        if (status == status_undefined) return solve_if_graded();
        if (status != 0 && status != status_overflow) return status;
        const bool finite = all_finite(x_);
        if (!finite && !(all_finite(c_) && all_finite(a_.form.triangle) && all_finite(b_.form.triangle))) return status;
        find_units(a_.form.inverse.transposed(), rows_);
        find_units(b_.form.vectors, columns_);
        if (finite) {
            if constexpr (std::is_same_v<R, float>) sharpen();
            const R peak = find_peaks(x_, 1),
                    least = smaller(least_of(rows_, line_peak), least_of(columns_, line_peak));
            const bool in_range = is_finite(peak) && least > negligible<V>;
            if (in_range && evenness_below(peak, 1) > R(1) / 128) return 0;
            if (iterate(in_range ? 1 : 1 / scale_of(largest_entry(c_)), 0) == 0) return 0;
        }
        // Extreme units may be the only cause of the failure, so try again from zero in more cautious steps.
        fill(x_, V(0));
        return iterate(1 / scale_of(largest_entry(c_)), sqrt(epsilon<V>));
    }

private:
    sylvester_kind kind_;
    coefficient a_, b_;
    matrix<V> c_, x_, residual_, spare_, carried_;
    /// For each row and each column of x: its factor into balanced units, and its largest entry in them.
    matrix<V> rows_, columns_;
    matrix<V> probe_;
    static constexpr index unit = 0, line_peak = 1;

    /// A stiff equation can be singular to within the rounding of its largest coefficients, yet far from it when each
    /// is rounded by itself. Then random right sides are solved with terms not much larger than they are. For a
    /// singular equation each would have to be nearly orthogonal to the null vector, which one in a hundred is.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE int solve_if_graded() const {
        constexpr int probes = 5;
        const R most_growth = 1 / (1024 * epsilon<V> * sqrt(as_lane<V>(x_.rows * x_.cols)));
        find_units(a_.form.inverse.transposed(), rows_);
        find_units(b_.form.vectors, columns_);
        sylvester_refinement probing = *this;
        probing.c_ = probe_;
        std::uint32_t dice = 1;
        // Each right side takes its sizes from the terms of the one before, and the first only finds those.
        for (int round = 0; round <= probes; ++round) {
            for (index i = 0; i < x_.rows; ++i) {
                for (index j = 0; j < x_.cols; ++j) {
                    dice = dice * 1664525U + 1013904223U;
                    const R draw = static_cast<R>(dice >> 8) / (1 << 24) - R(0.5);
                    const R size = round == 0 ? 1 / to_balanced(i, j) : real(residual_(i, j)) / 4;
                    probe_.set(i, j, V(size * (draw + (draw < 0 ? R(-0.5) : R(0.5)))));
                }
            }
            if (!probing.solves_from_zero()) return status_undefined;
            for (index i = 0; i < x_.rows && round > 0; ++i) {
                for (index j = 0; j < x_.cols; ++j) {
                    if (real(residual_(i, j)) / most_growth > abs1(probe_(i, j))) return status_undefined;
                }
            }
        }
        if (all_finite(c_)) return solves_from_zero() ? 0 : status_not_converged;
        fill(x_, poison<V>());
        return 0;
    }

    /// Whether each scalar equation comes to hold to rounding. Leaves the sizes of their terms in the residual's place.
    [[nodiscard]] REAM_INLINE bool solves_from_zero() const {
        const R shrink = 1 / scale_of(largest_entry(c_));
        fill(x_, V(0));
        if (iterate(shrink, sqrt(epsilon<V>)) != 0) return false;
        return find_residual(larger(find_peaks(x_, shrink), smallest_normal<V>), shrink, true) <= rounding();
    }

    [[nodiscard]] REAM_INLINE R rounding() const { return epsilon<V> * (4 + 2 * sqrt(as_lane<V>(x_.rows + x_.cols))); }

    /// A solution far larger than its right side has lost as many digits, and single precision has few to lose.
    /// Corrections for a residual in double bring them back.
    REAM_INLINE void sharpen() const {
        constexpr int most_steps = 12;
        const R left = largest_entry(a_.form.triangle), right = largest_entry(b_.form.triangle);
        const R peak = find_peaks(x_, 1), gain = kind_ == sylvester_kind::continuous ? left + right : 1 + left * right;
        if (!is_finite(peak) || peak * gain <= 256 * find_peaks(c_, 1)) return;
        R previous = peak;
        for (int step = 0; step < most_steps && previous > 16 * epsilon<V> * peak; ++step) {
            residual_in_double(kind_, a_.entries, b_.entries, c_, x_, residual_, carried_);
            if (!all_finite(residual_) || solve_for_correction(0) != 0) return;
            const R size = find_peaks(residual_, 1);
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

    /// Balanced sizes are kept times `shrink`. `cut` is for `solve_for_correction`. Returns the status.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE int iterate(R shrink, R cut) const {
        constexpr int most_steps = 64;
        for (int step = 0;; ++step) {
            const R peak = larger(find_peaks(x_, shrink), smallest_normal<V>);
            if (!is_finite(peak)) return status_overflow;
            const R evenness = evenness_below(peak, shrink), error = find_residual(peak, shrink, false);
            if (!is_finite(error)) return status_overflow;
            if (error <= rounding()) return 0;
            if (step == most_steps) return error <= sqrt(epsilon<V>) ? 0 : status_not_converged;
            if (const int status = solve_for_correction(cut); status != 0) return status;
            // An ill-conditioned equation magnifies the residual's own rounding, which can cost more than is gained.
            if (cut == 0 && find_peaks(residual_, shrink) * evenness > 64 * epsilon<V> * peak) return 0;
            add_correction();
        }
    }

    /// The rows of a unitary matrix have length 1, so those of `basis` have the length of their unit.
    REAM_INLINE static void find_units(matrix<V> basis, matrix<V> lines) {
        for (index i = 0; i < basis.rows; ++i) {
            R squares = 0;
            for (index k = 0; k < basis.cols; ++k) squares += abs2(basis(i, k));
            lines.set(i, unit, V(sqrt(squares)));
        }
    }

    [[nodiscard]] REAM_INLINE R to_balanced(index i, index j) const {
        return real(rows_(i, unit)) * real(columns_(j, unit));
    }

    /// Notes the largest balanced entry of each row and column, times `shrink`, and returns the largest of all.
    [[nodiscard]] REAM_PORTABLE R find_peaks(matrix<V> y, R shrink) const {
        R peak = 0;
        for (index j = 0; j < y.cols; ++j) columns_.set(j, line_peak, V(0));
        for (index i = 0; i < y.rows; ++i) {
            R row = 0;
            for (index j = 0; j < y.cols; ++j) {
                const R size = largest_part(y(i, j)) * shrink * to_balanced(i, j);
                row = larger(row, size);
                columns_.set(j, line_peak, V(larger(real(columns_(j, line_peak)), size)));
            }
            rows_.set(i, line_peak, V(row));
            peak = larger(peak, row);
        }
        return peak;
    }

    [[nodiscard]] REAM_INLINE static R least_of(matrix<V> lines, index column) {
        R least = infinity<V>;
        for (index i = 0; i < lines.rows; ++i) least = smaller(least, real(lines(i, column)));
        return least;
    }

    /// Errors are in proportion to the balanced `peak`; this is the least share of it that matters. That is where the
    /// smallest row and column cross, or else the smallest entry, as far as the units could magnify it.
    [[nodiscard]] REAM_INLINE R evenness_below(R peak, R shrink) const {
        const R crossing = least_of(rows_, line_peak) / peak * (least_of(columns_, line_peak) / peak);
        const R narrowest = least_of(rows_, unit) / largest_entry(rows_.block(0, unit, x_.rows, 1)) *
                            (least_of(columns_, unit) / largest_entry(columns_.block(0, unit, x_.cols, 1)));
        if (crossing <= narrowest) return crossing;
        R least = peak;
        for (index i = 0; i < x_.rows; ++i) {
            for (index j = 0; j < x_.cols; ++j)
                least = smaller(least, largest_part(x_(i, j)) * shrink * to_balanced(i, j));
        }
        return smaller(crossing, larger(least / peak, narrowest));
    }

    /// Returns the largest residual relative to its terms. One well within rounding is cleared, since the
    /// correction would spread its rounding over the small entries again. `keep_terms` stores their sizes instead.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE R find_residual(R peak, R shrink, bool keep_terms) const {
        const matrix<V> a = a_.entries, b = b_.entries, sizes = spare_;
        const bool continuous = kind_ == sylvester_kind::continuous;
        const R highest_floor = epsilon<V> * largest_entry(x_), negligible_error = rounding() / 2;
        for (index i = 0; i < x_.rows; ++i) {
            // An entry that should be zero is never right beside itself, so its row and column give it a size.
            const R share = epsilon<V> * (real(rows_(i, line_peak)) / peak);
            for (index j = 0; j < x_.cols; ++j) {
                const R floor = share * real(columns_(j, line_peak)) / to_balanced(i, j) / shrink;
                sizes.set(i, j, V(abs1(x_(i, j)) + smaller(floor, highest_floor) + smallest_normal<V>));
            }
        }
        R worst = 0;
        for (index j = 0; j < x_.cols; ++j) {
            // The column of X B, and the size of its terms.
            for (index i = 0; i < x_.rows; ++i) {
                V sum(0);
                R size = 0;
                for (index k = 0; k < x_.cols; ++k) {
                    sum = multiply_add(x_(i, k), b(k, j), sum);
                    size += real(sizes(i, k)) * abs1(b(k, j));
                }
                carried_.set(i, 0, sum);
                carried_.set(i, 1, V(size));
            }
            for (index i = 0; i < x_.rows; ++i) {
                V sum = continuous ? carried_(i, 0) : -x_(i, j);
                R size = real(continuous ? carried_(i, 1) : sizes(i, j)) + abs1(c_(i, j)) + smallest_normal<V>;
                for (index k = 0; k < x_.rows; ++k) {
                    sum = multiply_add(a(i, k), continuous ? x_(k, j) : carried_(k, 0), sum);
                    size += abs1(a(i, k)) * real(continuous ? sizes(k, j) : carried_(k, 1));
                }
                const V rest = continuous ? c_(i, j) - sum : c_(i, j) + sum;
                const R error = is_finite(size) ? abs1(rest) / size : infinity<V>;
                residual_.set(i, j, keep_terms ? V(size) : error > negligible_error ? rest : V(0));
                worst = larger(worst, error);
            }
        }
        return worst;
    }

    /// Overwrites the residual, and returns the status. Balanced entries below `cut` times the largest are left to a
    /// later step, since their rounding errors could overflow in the caller's units.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE int solve_for_correction(R cut) const {
        // The residual is brought to order 1 in the balanced units by two factors, whose product may be out of range.
        const R first = scale_of(largest_entry(residual_)), second = scale_of(find_peaks(residual_, 1 / first));
        for (index i = 0; i < x_.rows; ++i) {
            for (index j = 0; j < x_.cols; ++j) residual_.set(i, j, residual_(i, j) / first / second);
        }
        multiply(a_.form.inverse, residual_, spare_);
        multiply(spare_, b_.form.vectors, residual_);
        const triangular_sylvester<V> system{kind_, a_.form.triangle, b_.form.triangle, residual_, spare_, carried_};
        if (const int status = system.solve(0); status != 0) return status;
        multiply(a_.form.vectors, spare_, residual_);
        multiply(residual_, b_.form.inverse, spare_);
        const R least = cut * find_peaks(spare_, 1);
        for (index i = 0; i < x_.rows; ++i) {
            for (index j = 0; j < x_.cols; ++j) {
                const bool waits = largest_part(spare_(i, j)) * to_balanced(i, j) < least;
                residual_.set(i, j, waits ? V(0) : spare_(i, j) * second * first);
            }
        }
        return all_finite(residual_) ? 0 : status_overflow;
    }

    [[gnu::noinline]] REAM_PORTABLE static void multiply(matrix<V> a, matrix<V> b, matrix<V> c) { matmul(a, b, c); }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

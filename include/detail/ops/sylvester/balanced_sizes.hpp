// Measures the entries of the solution X of a Sylvester equation in "balanced units": scaled by the diagonal matrices
// that balance A and B (balanced_schur.hpp).
#pragma once

#include "../../lanes/columns.hpp"
#include "balanced_schur.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class V>
class balanced_sizes {
    using R = real_of<V>;

public:
    /// `rows` and `columns` are workspaces of two columns, with a row for each row and each column of the solution.
    REAM_INLINE balanced_sizes(const schur_form<V>& a, const schur_form<V>& b, matrix<V> rows, matrix<V> columns)
        : rows_(rows), columns_(columns) {
        find_units(a.inverse.transposed(), rows_);
        find_units(b.vectors, columns_);
    }

    /// The factor that takes an entry to balanced units.
    [[nodiscard]] REAM_INLINE R to_balanced(index i, index j) const {
        return real(rows_(i, unit)) * real(columns_(j, unit));
    }

    /// Records the largest balanced entry of each row and column of y, and returns the largest of all. Every size is
    /// multiplied by `shrink`, to keep it in range.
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

    // The next functions read what `find_peaks(x, shrink)` has recorded, and their `peak` is what that call returned.

    [[nodiscard]] REAM_INLINE R least_peak() const {
        return smaller(least_of(rows_, line_peak), least_of(columns_, line_peak));
    }

    /// The smallest fraction of `peak` that matters, given that errors are in proportion to `peak`. It is the size to
    /// expect where the smallest row and the smallest column cross. If the smallest entry is smaller still, that entry
    /// counts instead, but only as far as the spread of the units could magnify it.
    [[nodiscard]] REAM_INLINE R evenness(matrix<V> x, R peak, R shrink) const {
        const R crossing = least_of(rows_, line_peak) / peak * (least_of(columns_, line_peak) / peak);
        const R narrowest = least_of(rows_, unit) / largest_entry(rows_.block(0, unit, x.rows, 1)) *
                            (least_of(columns_, unit) / largest_entry(columns_.block(0, unit, x.cols, 1)));
        if (crossing <= narrowest) return crossing;
        return smaller(crossing, larger(least_entry(x, shrink) / peak, narrowest));
    }

    /// The smallest entry of x in balanced units, times `shrink`.
    [[nodiscard]] REAM_INLINE R least_entry(matrix<V> x, R shrink) const {
        R least = infinity<V>;
        for (index i = 0; i < x.rows; ++i) {
            for (index j = 0; j < x.cols; ++j)
                least = smaller(least, largest_part(x(i, j)) * shrink * to_balanced(i, j));
        }
        return least;
    }

    /// Writes the size of each entry of x in the caller's units. An entry that should be zero is never accurate
    /// relative to itself, so each size has a floor that comes from the entry's row and column.
    REAM_INLINE void find_entry_sizes(matrix<V> x, R peak, R shrink, matrix<V> sizes) const {
        const R highest_floor = epsilon<V> * largest_entry(x);
        for (index i = 0; i < x.rows; ++i) {
            const R share = epsilon<V> * (real(rows_(i, line_peak)) / peak);
            for (index j = 0; j < x.cols; ++j) {
                const R floor = share * real(columns_(j, line_peak)) / to_balanced(i, j) / shrink;
                sizes.set(i, j, V(abs1(x(i, j)) + smaller(floor, highest_floor) + smallest_normal<V>));
            }
        }
    }

private:
    /// For each row and each column of X: its factor into balanced units, and its largest entry in those units.
    matrix<V> rows_, columns_;
    static constexpr index unit = 0, line_peak = 1;

    /// Recovers the units from a `basis` that is a unitary matrix with its rows scaled by them: each row's length is
    /// its unit.
    REAM_INLINE static void find_units(matrix<V> basis, matrix<V> lines) {
        for (index i = 0; i < basis.rows; ++i) {
            R squares = 0;
            for (index k = 0; k < basis.cols; ++k) squares += abs2(basis(i, k));
            lines.set(i, unit, V(sqrt(squares)));
        }
    }

    [[nodiscard]] REAM_INLINE static R least_of(matrix<V> lines, index column) {
        R least = infinity<V>;
        for (index i = 0; i < lines.rows; ++i) least = smaller(least, real(lines(i, column)));
        return least;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

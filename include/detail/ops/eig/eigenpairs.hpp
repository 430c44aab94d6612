// Gives the eigenvalues and vectors of one general matrix ream's order, norm and phase. The kernel, LAPACK and cuSOLVER
// all end here.
#pragma once

#include "../../lanes/anchor.hpp"
#include "../../lanes/columns.hpp"
#include "../../lanes/each_lane.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class R>
struct eigenpairs {
    using C = complex<R>;

    matrix<C> values, vectors;
    /// Marks the anchor of each vector: the entry that was made real and positive.
    matrix<bool> anchors;

    /// Writes vector j from LAPACK's packed form. For a real matrix, that form stores a conjugate pair of vectors as
    /// two neighbouring columns: the real part, then the imaginary part.
    template <class V>
    REAM_PORTABLE void unpack_column(matrix<V> packed, index j) const {
        const R side = is_complex_lane<V> ? R(0) : values(j, 0).im;
        for (index i = 0; i < vectors.rows; ++i) {
            if (side == 0) {
                vectors.set(i, j, C(packed(i, j)));
            } else {
                const index first = side > 0 ? j : j - 1;
                vectors.set(i, j, C(real(packed(i, first)), sign(side) * real(packed(i, first + 1))));
            }
        }
    }

    /// Takes the status so far, and returns the final one. Sorts and normalises the results, or fills them with NaN if
    /// the matrix has failed.
    [[nodiscard]] REAM_PORTABLE int finish(int status) const {
        if (status == 0) {
            sort();
            for (index j = 0; j < vectors.cols; ++j) normalise(j);
            if (all_finite(values) && all_finite(vectors)) return 0;
            status = status_overflow;
        }
        fill(values, poison<C>());
        fill(vectors, poison<C>());
        fill(anchors, false);
        return status;
    }

private:
    REAM_INLINE void sort() const {
        for (index j = 0; j < values.rows; ++j) {
            index least = j;
            for (index k = j + 1; k < values.rows; ++k) {
                const C x = values(k, 0), y = values(least, 0);
                if (x.re < y.re || (x.re == y.re && x.im < y.im)) least = k;
            }
            exchange_rows(values, j, least);
            exchange_columns(vectors, j, least);
        }
    }

    REAM_INLINE void normalise(index j) const {
        const index n = vectors.rows;
        R peak = 0, squares = 0;
        for (index i = 0; i < n; ++i) peak = larger(peak, largest_part(vectors(i, j)));
        const R shrink = 1 / scale_of(peak);
        for (index i = 0; i < n; ++i) {
            const C entry = vectors(i, j) * shrink;
            squares += abs2(entry);
            vectors.set(i, j, entry);
        }
        anchor<C> phase(column_of(vectors, j));
        phase.divide_by(sqrt(squares));
        for (index i = 0; i < n; ++i) {
            vectors.set(i, j, phase.turned(vectors(i, j), i));
            anchors.set(i, j, phase.is_at(i));
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

// Balancing: permutes and scales one matrix so that its eigenvalues are less sensitive to rounding (Parlett and Reinsch
// 1969). Each step replaces H by S⁻¹ H S and Z by Z S, with no rounding error.
#pragma once

#include "columns.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// A unit is an entry of the diagonal scaling. Each lies between this bound and its reciprocal, so the ratio of two
/// units is a normal number.
template <class V>
inline constexpr scalar_of<V> widest_unit = static_cast<scalar_of<V>>(sizeof(scalar_of<V>) == 4 ? 0x1p48 : 0x1p480);

/// Rows and columns [begin, end).
struct index_range {
    index begin, end;
};

template <class V>
REAM_INLINE bool row_is_isolated(matrix<V> h, index i, index_range rest) {
    for (index j = rest.begin; j < rest.end; ++j) {
        if (j != i && h(i, j) != V(0)) return false;
    }
    return true;
}

/// Moves eigenvalues that can be read off the diagonal to the corners. H is triangular outside the range returned.
template <class V>
REAM_PORTABLE index_range isolate_eigenvalues(matrix<V> h, matrix<V> z) {
    index_range rest{0, h.rows};
    for (index i = rest.end - 1; i >= rest.begin; --i) {
        const bool sinks = row_is_isolated(h, i, rest);
        if (!sinks && !row_is_isolated(h.transposed(), i, rest)) continue;
        const index place = sinks ? --rest.end : rest.begin++;
        exchange_rows(h, i, place);
        exchange_columns(h, i, place);
        exchange_columns(z, i, place);
        i = rest.end;
    }
    return rest;
}

/// Scales by powers of two until the 2-norm of each row is near that of its column. Using that norm, with the diagonal
/// entry counted in both, keeps a nearly triangular matrix from being scaled so far that its eigenvectors are lost
/// (James, Langou and Lowery 2014).
template <class V>
REAM_PORTABLE void equalise_norms(matrix<V> h, matrix<V> z, index_range rest) {
    using R = real_of<V>;
    constexpr int most_sweeps = 64;
    constexpr R widest = widest_unit<V>;
    bool changed = true;
    for (int sweep = 0; changed && sweep < most_sweeps; ++sweep) {
        changed = false;
        for (index i = rest.begin; i < rest.end; ++i) {
            const index length = rest.end - rest.begin;
            const R column = column_norm(h.block(rest.begin, i, length, 1));
            const R row = column_norm(h.block(i, rest.begin, 1, length).transposed());
            R so_far = 0, peak = 0;
            if (!(column > 0 && row > 0 && is_finite(column + row)) || (row < 2 * column && column < 2 * row)) continue;
            for (index j = 0; j < z.rows; ++j) so_far = larger(so_far, abs1(z(j, i)));
            const R ideal = scale_of(sqrt(row) / sqrt(column) * sqrt(R(2)));
            const R factor = smaller(larger(ideal, 1 / widest / so_far), widest / so_far);
            if (column * factor + row / factor >= R(0.95) * (column + row)) continue;
            for (index j = 0; j < h.rows; ++j) {
                if (j != i) peak = larger(peak, larger(abs1(h(j, i)) * factor, abs1(h(i, j)) / factor));
            }
            if (!is_finite(peak)) continue;
            for (index j = 0; j < z.rows; ++j) z.set(j, i, z(j, i) * factor);
            for (index j = 0; j < h.rows; ++j) {
                if (j == i) continue;
                h.set(j, i, h(j, i) * factor);
                h.set(i, j, h(i, j) / factor);
            }
            changed = true;
        }
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

// A = W T W⁻¹ for one matrix, with T in Schur form and W = D P Z. As in control theory, a "state" is an index of A's
// rows and columns, and the diagonal D changes the "unit" of each state.
// The permutation P makes A block triangular, the powers of two in D balance each diagonal block, and the unitary Z
// mixes states only within a block. So the rounding error of each block is small relative to that block, whatever the
// units of the states.
#pragma once

#include "../../lanes/even_out.hpp"
#include "../../lanes/schur.hpp"
#include "irreducible_blocks.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// T, W and W⁻¹. T is triangular, except that a real T has a 2 x 2 block for each conjugate pair of eigenvalues.
template <class V>
struct schur_form {
    matrix<V> triangle, vectors, inverse;
};

/// Returns the mean σ of the real parts of the diagonal if ‖S - σ I‖ < `nearness` |σ| in the Frobenius norm, and
/// otherwise 0.
template <class V>
REAM_PORTABLE real_of<V> nearby_multiple_of_identity(matrix<V> s, real_of<V> nearness) {
    using R = real_of<V>;
    R mean = 0, squares = 0;
    for (index i = 0; i < s.rows; ++i) mean += real(s(i, i)) / as_lane<V>(s.rows);
    const R radius = nearness * abs1(mean);
    for (index i = 0; i < s.rows; ++i) {
        for (index j = 0; j < s.cols; ++j) {
            const V rest = s(i, j) - V(i == j ? mean : 0);
            if (largest_part(rest) >= radius) return 0;
            squares += abs2(rest / radius);
        }
    }
    return squares < 1 ? mean : 0;
}

template <class V>
struct balanced_schur {
    using R = real_of<V>;

    sylvester_kind kind;
    matrix<V> a;
    schur_form<V> form;
    /// A result: for each row of T, the label of the diagonal block that the row belongs to.
    index_column labels;
    /// Workspaces of three columns. The first column of `states` holds P, and `changes` has a row for each state in P's
    /// order.
    index_column states;
    matrix<R> changes;
    schur_reduction<V> reduction;

    /// Runs the factorisation and returns the status. `triangularise()` must take `reduction.h` to Schur form, write
    /// `reduction.z`, and return whether it converged.
    template <class Triangularise>
    [[nodiscard]] REAM_INLINE int operator()(Triangularise triangularise) const {
        find_irreducible_blocks(a, states, labels, states.block(0, 1, a.rows, 2));
        if (!all_finite(a)) return fail(status_not_finite);
        for (index begin = 0, end = 0; begin < a.rows; begin = end) {
            end = end_of_block(labels, begin);
            choose_units({begin, end});
        }
        write_balanced();
        for (index begin = 0, end = 0; begin < a.rows; begin = end) {
            end = end_of_block(labels, begin);
            normalise({begin, end});
        }
        if (!all_finite(reduction.h)) return fail(status_overflow);
        if (!triangularise()) return fail(status_not_converged);
        write_form();
        return all_finite(form.triangle) ? 0 : fail(status_overflow);
    }

    /// Runs the factorisation with the QR iteration of `eig`. `eigenvalues` is a workspace.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE int by_francis_steps(matrix<complex_of<V>> eigenvalues) const {
        return (*this)([&] {
            for (index i = 0; i < a.rows; ++i) {
                for (index j = 0; j < a.rows; ++j) reduction.z.set(i, j, V(i == j ? 1 : 0));
            }
            reduction.to_hessenberg({0, a.rows});
            return reduction.to_triangular(eigenvalues);
        });
    }

private:
    /// The columns of `changes`: the diagonal of D, and the scale and the shift that `normalise` took out of the
    /// state's block.
    static constexpr index unit = 0, scale = 1, shift = 2;

    [[nodiscard]] REAM_INLINE V permuted(index i, index j) const { return a(states(i, 0), states(j, 0)); }

    [[nodiscard]] REAM_PORTABLE int fail(int status) const {
        fill(form.triangle, poison<V>());
        fill(form.vectors, poison<V>());
        fill(form.inverse, poison<V>());
        return status;
    }

    /// The sum of the magnitudes in a block once it is balanced by D, or by √D if `roots`. A diagonal entry counts by
    /// its distance from the imaginary axis (continuous) or the unit circle (discrete), since off-diagonal entries
    /// smaller than that distance do the equation no harm.
    [[nodiscard]] REAM_PORTABLE R size_in_units(index_range block, bool roots) const {
        R sum = 0;
        for (index i = block.begin; i < block.end; ++i) {
            sum += abs1(kind == sylvester_kind::continuous ? real(permuted(i, i)) : 1 - abs(permuted(i, i)));
            for (index j = block.begin; j < block.end; ++j) {
                if (j == i) continue;
                const R ratio = changes(j, unit) / changes(i, unit);
                sum += abs1(permuted(i, j)) * (roots ? sqrt(ratio) : ratio);
            }
        }
        return sum;
    }

    /// Finds the entries of D that balance one block.
    REAM_INLINE void choose_units(index_range block) const {
        const index n = block.end - block.begin;
        const matrix<R> d = changes.block(block.begin, unit, n, 1);
        const matrix<V> magnitudes = reduction.h.block(0, 0, n, n);
        for (index i = 0; i < n; ++i) {
            d.set(i, 0, 1);
            for (index j = 0; j < n; ++j)
                magnitudes.set(i, j, V(i == j ? R(0) : largest_part(permuted(block.begin + i, block.begin + j))));
        }
        // Along a chain of n states, an imbalance of x at each state adds up to a factor of exp(x n² / 5) in the units.
        // So the tolerance tightens with n².
        const R count = as_lane<V>(n);
        even_out(magnitudes, d, R(0), 1 + (4 + 48 / count) / (count * count) + count * epsilon<V>, n > 1);

        R low = d(0, 0), high = low;
        for (index i = 1; i < n; ++i) {
            low = smaller(low, d(i, 0));
            high = larger(high, d(i, 0));
        }
        if (high < 2 * low) return fill(d, R(1));
        // A nearly triangular block gets extreme units that gain little, and that could make a solution overflow. Their
        // square roots are taken for as long as that at most doubles the block's size.
        constexpr auto extreme = static_cast<R>(sizeof(R) == 4 ? 0x1p32 : 0x1p64);
        const R allowed = high > extreme * low ? 2 * size_in_units(block, false) : 0;
        while (high > extreme * low && is_finite(allowed) && size_in_units(block, true) <= allowed) {
            for (index i = 0; i < n; ++i) d.set(i, 0, sqrt(d(i, 0)));
            low = sqrt(low);
            high = sqrt(high);
        }
        const R to_centre = sqrt(2 / (low * high));
        for (index i = 0; i < n; ++i) d.set(i, 0, scale_of(d(i, 0) * to_centre));
    }

    /// H = Pᵀ D⁻¹ A D P.
    REAM_INLINE void write_balanced() const {
        for (index i = 0; i < a.rows; ++i) {
            const R reciprocal = 1 / changes(i, unit);
            for (index j = 0; j < a.rows; ++j) reduction.h.set(i, j, permuted(i, j) * (changes(j, unit) * reciprocal));
        }
    }

    /// Scales a block's rows so that the block is of order 1. If the block is near a multiple of the identity, as
    /// I + dt A is, that multiple is subtracted first, since the QR iteration would round it again at each step.
    /// Neither change alters Z.
    REAM_INLINE void normalise(index_range block) const {
        const index n = block.end - block.begin;
        const matrix<V> h = reduction.h, square = h.block(block.begin, block.begin, n, n);
        const R size = n > 1 ? scale_of(largest_entry(square)) : 1, shrink = 1 / size;
        const R centre = nearby_multiple_of_identity(square, R(0.5));
        for (index i = block.begin; i < block.end; ++i) {
            changes.set(i, scale, size);
            changes.set(i, shift, centre);
            h.set(i, i, h(i, i) - V(centre));
            for (index j = block.begin; j < a.rows; ++j) h.set(i, j, h(i, j) * shrink);
        }
    }

    REAM_INLINE void write_form() const {
        for (index i = 0; i < a.rows; ++i) {
            const index state = states(i, 0);
            const R size = changes(i, scale), factor = changes(i, unit), reciprocal = 1 / factor;
            for (index j = 0; j < a.rows; ++j) {
                form.triangle.set(i, j, reduction.h(i, j) * size);
                form.vectors.set(state, j, reduction.z(i, j) * factor);
                form.inverse.set(j, state, conj(reduction.z(i, j)) * reciprocal);
            }
            form.triangle.set(i, i, form.triangle(i, i) + V(changes(i, shift)));
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

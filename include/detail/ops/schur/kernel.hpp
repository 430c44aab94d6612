// The Schur factorisation A = W T W⁻¹ of one matrix, with T in standard Schur form and W = P D Z. The permutation P
// isolates the eigenvalues that can be read off the diagonal, Z is unitary, and the diagonal D is the identity or else
// balances A as `eig` does.
#pragma once

#include "../sylvester/balanced_schur.hpp"
#include "standard_blocks.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class V>
struct schur_factorisation {
    using R = real_of<V>;

    matrix<V> a;
    /// T, W and W⁻¹. A is balanced only if `form.inverse` has rows.
    schur_form<V> form;
    /// A result of two numbers: the beginning and the end of the rows of T that P did not isolate. The eigenvalues
    /// outside those rows are exact.
    index_column coupled;
    /// A workspace of two rows: the permutation P, as original row numbers, and the diagonal of D.
    matrix<V> states;
    schur_reduction<V> reduction;

    /// Runs the factorisation and returns the status. `triangularise(rest)` must take `reduction.h` to standard Schur
    /// form, write `reduction.z`, and return whether it converged. `rest` is the range of rows not isolated.
    template <class Triangularise>
    [[nodiscard]] REAM_INLINE int operator()(Triangularise triangularise) const {
        if (!all_finite(a)) return fail(status_not_finite);
        const index_range rest = permute_and_balance();
        const index m = rest.end - rest.begin;
        const matrix<V> square = reduction.h.block(rest.begin, rest.begin, m, m);
        // Neither the shift nor the scaling changes Z. Without the shift, the iteration would round a large multiple of
        // the identity again at each step.
        const R centre = nearby_multiple_of_identity(square, R(0.5));
        for (index i = 0; i < m; ++i) square.set(i, i, square(i, i) - V(centre));
        const R size = scale_of(largest_entry(square));
        rescale(square, 1 / size);
        if (!triangularise(rest)) return fail(status_not_converged);
        rescale(square, size);
        for (index i = 0; i < m; ++i) square.set(i, i, square(i, i) + V(centre));
        write_form(rest);
        return all_finite(form.triangle) ? 0 : fail(status_overflow);
    }

    /// Runs the factorisation with the QR iteration of `eig`. `eigenvalues` is a workspace.
    [[nodiscard, gnu::noinline]] REAM_PORTABLE int by_francis_steps(matrix<complex_of<V>> eigenvalues) const {
        return (*this)([&](index_range rest) {
            constexpr index cautious_steps = 4;
            for (index i = 0; i < a.rows; ++i) {
                for (index j = 0; j < a.rows; ++j) reduction.z.set(i, j, V(i == j ? 1 : 0));
            }
            reduction.to_hessenberg(rest);
            if (!reduction.to_triangular(eigenvalues, cautious_steps)) return false;
            if constexpr (!is_complex_lane<V>) {
                for (index k = rest.begin; k < rest.end; ++k) {
                    if (width_of_block(reduction.h, k) == 2) standardise_block(reduction, k, eigenvalues(k, 0).im);
                }
            }
            return true;
        });
    }

private:
    [[nodiscard]] REAM_PORTABLE int fail(int status) const {
        fill(form.triangle, poison<V>());
        fill(form.vectors, poison<V>());
        fill(form.inverse, poison<V>());
        fill(coupled, 0);
        return status;
    }

    [[nodiscard]] REAM_INLINE index_range permute_and_balance() const {
        copy(a, reduction.h);
        for (index j = 0; j < a.rows; ++j) {
            states.set(0, j, V(as_lane<V>(j)));
            states.set(1, j, V(1));
        }
        const index_range rest = isolate_eigenvalues(reduction.h, states);
        if (form.inverse.rows > 0) equalise_norms(reduction.h, states.block(1, 0, 1, a.rows), rest);
        return rest;
    }

    REAM_INLINE void write_form(index_range rest) const {
        coupled.set(0, 0, static_cast<std::int32_t>(rest.begin));
        coupled.set(1, 0, static_cast<std::int32_t>(rest.end));
        copy(reduction.h, form.triangle);
        for (index i = 0; i < a.rows; ++i) {
            const auto state = static_cast<index>(real(states(0, i)));
            const R unit = real(states(1, i)), reciprocal = 1 / unit;
            for (index j = 0; j < a.rows; ++j) form.vectors.set(state, j, reduction.z(i, j) * unit);
            for (index j = 0; j < form.inverse.rows; ++j)
                form.inverse.set(j, state, conj(reduction.z(i, j)) * reciprocal);
        }
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

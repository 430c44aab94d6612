// Helpers that the square root and the logarithm of a Schur form share.
#pragma once

#include <cstdint>

#include "../../lanes/iterate.hpp"
#include "../schur/standard_blocks.hpp"
#include "../sylvester/kernel.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

enum class principal_kind : std::uint8_t { root, logarithm };

/// ε^(3/4): how far, relative to the norm, rounding may have moved a simple but ill-conditioned eigenvalue. Rounding
/// splits a Jordan block by more than that: √ε at least.
template <class V>
inline constexpr scalar_of<V> simple_eigenvalue_error = epsilon<V> / fourth_root_of_epsilon<V>;

/// Overwrites C with the Y in S Y + Y T = C, and returns the status. `carried` is a workspace of two columns.
template <class V>
[[nodiscard]] REAM_INLINE int solve_sylvester_in_place(matrix<V> s, matrix<V> t, matrix<V> c, matrix<V> carried) {
    return triangular_sylvester<V>{sylvester_kind::continuous, s, t, c, c, carried}.solve(0);
}

/// Overwrites a column c with (T + shift I)⁻¹ c, and returns the status.
template <class V>
[[nodiscard]] REAM_INLINE int solve_shifted(matrix<V> t, V shift, matrix<V> c, matrix<V> carried) {
    return solve_sylvester_in_place(t, as_matrix(shift), c, carried);
}

/// Writes f(B) for a standard diagonal block B with the eigenvalue λ, given `image` = f(λ). For a conjugate pair, rise
/// / run must equal Im f(λ) / Im λ. The two are passed separately because their quotient may overflow.
template <class V>
REAM_INLINE void write_function_of_block(matrix<V> block, complex_of<V> image, real_of<V> rise, real_of<V> run,
                                         matrix<V> to) {
    if constexpr (is_complex_lane<V>) {
        to.set(0, 0, image);
    } else {
        for (index i = 0; i < block.rows; ++i) {
            for (index j = 0; j < block.rows; ++j) to.set(i, j, i == j ? image.re : block(i, j) / run * rise);
        }
    }
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

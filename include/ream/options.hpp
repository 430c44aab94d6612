// The options that several factorisations and solvers share.
#pragma once

#include "../detail/lanes/matrix.hpp"

namespace ream {

/// Which triangle of a matrix is read. A unit triangle has ones on its diagonal, which is not read.
struct triangle_kind {
    detail::lanes::part part;
    bool unit;

    [[nodiscard]] REAM_PER_TARGET constexpr triangle_kind transposed() const noexcept {
        using enum detail::lanes::part;
        return {part == lower ? upper : lower, unit};
    }
};
inline constexpr triangle_kind lower{detail::lanes::part::lower, false};
inline constexpr triangle_kind upper{detail::lanes::part::upper, false};
inline constexpr triangle_kind unit_lower{detail::lanes::part::lower, true};
inline constexpr triangle_kind unit_upper{detail::lanes::part::upper, true};

struct from_right_t {
    REAM_PER_TARGET explicit from_right_t() = default;
};
/// Asks a solver for the x with x a = b.
inline constexpr from_right_t from_right{};

struct as_hermitian_t {
    REAM_PER_TARGET explicit as_hermitian_t() = default;
};
/// Tells `pinv` and `matrix_rank` to read only the lower triangle, and the real part of the diagonal.
inline constexpr as_hermitian_t as_hermitian{};

enum class factor_mode { reduced, complete };

/// The factors that A needs: with k = min(m, n), k columns of Q or U, and k rows of R or Vᴴ.
inline constexpr factor_mode reduced = factor_mode::reduced;
/// Square unitary factors.
inline constexpr factor_mode complete = factor_mode::complete;

enum class on_tie {
    /// The matrix fails, unless the loss uses neither vector of the pair.
    fail,
    /// The pair contributes zero. Exact if the loss sees tied vectors only through the subspace they span.
    mask
};

/// How the signs on the diagonal of R are chosen.
enum class qr_signs { householder, positive };
/// No entry on R's diagonal is negative, which makes the reduced factors of a full-rank matrix unique and smooth.
inline constexpr qr_signs positive_diagonal = qr_signs::positive;

}  // namespace ream

// The options that several factorisations and solvers share.
#pragma once

#include "../detail/lanes/matrix.hpp"

namespace ream {

/// Names the triangle of a matrix that a function reads. Pass one of `lower`, `upper`, `unit_lower` and `unit_upper`.
struct triangle_kind {
    detail::lanes::part part;  ///< Whether it is the lower or the upper triangle.
    bool unit;                 ///< Whether the diagonal is taken to be ones, and so is not read.

    /// The triangle that holds the same entries in the transpose of the matrix.
    [[nodiscard]] REAM_PER_TARGET constexpr triangle_kind transposed() const noexcept {
        using enum detail::lanes::part;
        return {part == lower ? upper : lower, unit};
    }
};
/// The lower triangle, with the diagonal.
inline constexpr triangle_kind lower{detail::lanes::part::lower, false};
/// The upper triangle, with the diagonal.
inline constexpr triangle_kind upper{detail::lanes::part::upper, false};
/// The entries below the diagonal. The diagonal is not read, and is taken to be ones.
inline constexpr triangle_kind unit_lower{detail::lanes::part::lower, true};
/// The entries above the diagonal. The diagonal is not read, and is taken to be ones.
inline constexpr triangle_kind unit_upper{detail::lanes::part::upper, true};

/// The type of `from_right`.
struct from_right_t {
    /// Explicit, so that `{}` is never taken for this tag.
    REAM_PER_TARGET explicit from_right_t() = default;
};
/// Asks a solver for the X with X A = B, in place of A X = B.
inline constexpr from_right_t from_right{};

/// The type of `as_hermitian`.
struct as_hermitian_t {
    /// Explicit, so that `{}` is never taken for this tag.
    REAM_PER_TARGET explicit as_hermitian_t() = default;
};
/// Tells `pinv` and `matrix_rank` that the matrix is Hermitian. They then read only its lower triangle and the real
/// part of its diagonal, and use `eigh` in place of the SVD.
inline constexpr as_hermitian_t as_hermitian{};

/// How large the factors of `qr`, `qr_pivoted` and `svd` are.
enum class factor_mode {
    reduced,  ///< The value of `ream::reduced`.
    complete  ///< The value of `ream::complete`.
};

/// Asks for the smallest factors whose product is A. For an m × n matrix and k = min(m, n), Q or U has k columns, and R
/// or Vᴴ has k rows.
inline constexpr factor_mode reduced = factor_mode::reduced;
/// Asks for square unitary factors. For an m × n matrix, Q or U is m × m, and Vᴴ is n × n.
inline constexpr factor_mode complete = factor_mode::complete;

/// What the gradient of `eigh` or `svd` does when two eigenvalues or singular values are equal. The values and vectors
/// themselves do not depend on it.
enum class on_tie {
    /// The gradient of that matrix fails if the loss uses either of the two vectors.
    fail,
    /// The term that couples the two vectors is left out of the gradient. That is exact if the loss depends on tied
    /// vectors only through the subspace that they span.
    mask
};

/// How `qr` and `qr_pivoted` choose the signs on the diagonal of R.
enum class qr_signs {
    householder,  ///< The signs that Householder's reflections give, as in LAPACK.
    positive      ///< The value of `ream::positive_diagonal`.
};
/// Asks for an R with no negative entry on its diagonal. The reduced factors of a matrix of full rank are then unique
/// and smooth.
inline constexpr qr_signs positive_diagonal = qr_signs::positive;

}  // namespace ream

// Builds the block matrix that gives the Fréchet derivative L of a matrix function f:
// f([A E; 0 A]) = [f(A) L(A, E); 0 f(A)].
#pragma once

#include "../../../ream/core/constants.hpp"
#include "../../../ream/core/join.hpp"

namespace ream::inline REAM_TARGET::detail {

/// [diagonal corner; 0 diagonal].
template <class Matrices>
[[nodiscard]] Matrices block_triangle(const Matrices& diagonal, const Matrices& corner) {
    const auto join = [](const Matrices& x, const Matrices& y, int axis) { return Matrices(concat(x, y, axis)); };
    return join(join(diagonal, corner, -1), join(zeros<typename Matrices::value_type>(corner.shape()), diagonal, -1),
                -2);
}

}  // namespace ream::inline REAM_TARGET::detail

// Triangular systems.
#pragma once

#include "../detail/ops/solve_triangular/adjoint.hpp"
#include "../detail/ops/solve_triangular/host.hpp"
#include "../detail/ops/solve_triangular/lapack.hpp"
#include "core.hpp"

namespace ream::inline REAM_TARGET {

/// The x with t x = b, reading one triangle of t. A zero on the diagonal fails, as does NaN or infinity in the
/// triangle; in b they only propagate.
template <matrix_expression T, matrix_expression B>
requires detail::square_system<T, B>
auto solve_triangular(const T& t, const B& b, triangle_kind triangle) {
    return detail::substitute({"solve_triangular", "is singular"}, "t", t, b, triangle);
}
REAM_REFUSE_UNLESS_SYSTEM(solve_triangular);

}  // namespace ream::inline REAM_TARGET

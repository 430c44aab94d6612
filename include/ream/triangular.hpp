// Triangular systems.
#pragma once

#include "../detail/ops/solve_triangular/adjoint.hpp"
#include "../detail/ops/solve_triangular/host.hpp"
#include "../detail/ops/solve_triangular/lapack.hpp"
#include "../detail/ops/solve_triangular/sides_op.hpp"
#include "../detail/ops/with_status/adjoint.hpp"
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

/// The x with x t = b.
template <matrix_expression T, matrix_expression B>
requires detail::right_system<T, B>
auto solve_triangular(const T& t, const B& b, triangle_kind triangle, from_right_t /*side*/) {
    detail::require_right_system("solve_triangular", "t", t.shape(), b.shape());
    return detail::transposed_result(solve_triangular(transpose(t), transpose(b), triangle.transposed()));
}
REAM_REFUSE_UNLESS_RIGHT_SYSTEM(solve_triangular, triangle_kind, from_right_t);

}  // namespace ream::inline REAM_TARGET

// Triangular systems. The gradients are in docs/reference/cholesky.md, and the common conventions in @ref linalg.
#pragma once

#include "../detail/ops/solve_triangular/adjoint.hpp"
#include "../detail/ops/solve_triangular/host.hpp"
#include "../detail/ops/solve_triangular/lapack.hpp"
#include "../detail/ops/solve_triangular/sides_op.hpp"
#include "../detail/ops/with_status/adjoint.hpp"
#include "core.hpp"

namespace ream::inline REAM_TARGET {

/// Solves T X = B for a triangular T.
/// A matrix fails if its diagonal has a zero, and the status is the position of that zero, counted from 1. NaN or
/// infinity in the triangle fails with status −1. In `b` they only propagate to the result.
/// @param t The matrices, of shape (…, n, n).
/// @param b The right-hand sides, of shape (…, n, k).
/// @param triangle The part of `t` that is read: `lower`, `upper`, `unit_lower` or `unit_upper`.
/// @return An expression of shape (…, n, k).
template <matrix_expression T, matrix_expression B>
requires detail::square_system<T, B>
auto solve_triangular(const T& t, const B& b, triangle_kind triangle) {
    return detail::substitute({"solve_triangular", "is singular"}, "t", t, b, triangle);
}
REAM_REFUSE_UNLESS_SYSTEM(solve_triangular);

/// Solves X T = B for a triangular T, when the last argument is `from_right`. `b` has shape (…, k, n). It reads `t`,
/// and fails, as the solve from the left does.
/// @return An expression of shape (…, k, n).
template <matrix_expression T, matrix_expression B>
requires detail::right_system<T, B>
auto solve_triangular(const T& t, const B& b, triangle_kind triangle, from_right_t /*side*/) {
    detail::require_right_system("solve_triangular", "t", t.shape(), b.shape());
    return detail::transposed_result(solve_triangular(transpose(t), transpose(b), triangle.transposed()));
}
REAM_REFUSE_UNLESS_RIGHT_SYSTEM(solve_triangular, triangle_kind, from_right_t);

}  // namespace ream::inline REAM_TARGET

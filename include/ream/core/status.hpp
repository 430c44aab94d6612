// Tells which matrices failed in a factorisation or a solver, and why. docs/evaluation.md describes failure.
#pragma once

#include <cstdint>
#include <tuple>

#include "../../detail/ops/matrix_op.hpp"

namespace ream::inline REAM_TARGET {

/// The status of each matrix in the result of a factorisation, a solver or a matrix function.
///
/// | Status | Meaning |
/// |---|---|
/// | 0 | Success. |
/// | k > 0 | The operation failed at pivot k, counted from 1. |
/// | −1 | The part of the input that was read holds NaN or infinity. |
/// | −2 | The iteration did not converge. |
/// | −4 | The result overflows. |
/// | −5 | The result is undefined, as outside a function's domain, or for an equation with no unique solution. |
/// | −6 | A `while_loop` reached its limit on steps. |
///
/// Evaluating a status without the result itself does not throw for a failed matrix. Only the status of a `while_loop`
/// can throw, which it does if an operation fails in a step that an item really took.
/// @param x The result itself, not an expression that was computed from it.
/// @return An expression of `std::int32_t`, of shape (…, 1, 1).
/// @throws shape_error if x is not the result of an operation that has a status.
template <matrix_expression X>
[[nodiscard]] auto status(const X& x) {
    using space = detail::space_of<X>;
    return detail::term<std::int32_t, space, X::tracked, 1, 1>(
        detail::status_value(detail::value_as<typename X::value_type, space>(x)));
}

/// The status of each matrix in a result struct, such as `svd_result`, before it is evaluated.
/// @return An expression of `std::int32_t`, of shape (…, 1, 1).
template <class Result>
requires requires(const Result& result) { result.members(); }
[[nodiscard]] auto status(const Result& result) { return status(std::get<0>(result.members())); }

}  // namespace ream::inline REAM_TARGET

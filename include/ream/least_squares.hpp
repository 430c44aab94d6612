// Nonlinear least squares and roots by Levenberg-Marquardt, for one problem or a batch of independent ones. The
// function that you pass is traced on placeholders, so it cannot evaluate anything that depends on its argument. An
// option that is out of range throws `shape_error`. Convergence, derivatives and cost are in docs/fitting.md.
#pragma once

#include "../detail/solvers/lazy_solutions.hpp"
#include "../detail/solvers/least_squares.hpp"
#include "lu.hpp"
#include "qr.hpp"
#include "scan.hpp"

namespace ream::inline REAM_TARGET {

/// Finds the parameters that minimise half the sum of the squares of a residual. It runs at once, and is not lazy.
///
/// A problem that does not converge throws nothing and disturbs no other, so check `converged()` or `outcomes`.
/// @param residual Takes parameters in the form of `start`, and returns an expression of any shape, or a tuple of them.
/// With `batch_axes`, each must start with the axes that count the problems.
/// @param start The first guess: an array, a map or a tuple, with one real or complex element type.
/// @return A @ref ream::least_squares_result, whose parameters are evaluated and have the form of `start`.
/// @throws shape_error If the parameters and the residual do not all start with the same `batch_axes` extents, or if
/// the residual of one problem depends on the parameters of another.
/// @throws error If it is called inside `grad` or its like, and the residual or a bound depends on an argument of that.
/// `find_least_squares` has derivatives.
template <class Function, detail::expression_tree Parameters>
[[nodiscard]] auto least_squares(Function&& residual, const Parameters& start, const least_squares_options& o = {}) {
    return detail::run_least_squares(residual, start, o);
}

/// Minimises half the sum of the squares of a residual, keeping real parameters within bounds.
///
/// The start is first moved to the nearest point within the bounds, and the residual is never evaluated outside them.
/// Otherwise it is like the form without bounds.
/// @return A @ref ream::least_squares_result, whose parameters are evaluated and have the form of `start`.
/// @throws linalg_error If a lower bound is above its upper bound, or a bound is NaN. Under `on_failure::nan` that
/// problem ends as `fit_status::not_finite` instead.
template <class Function, detail::expression_tree Parameters, class Lower, class Upper>
[[nodiscard]] auto least_squares(Function&& residual, const Parameters& start, const fit_bounds<Lower, Upper>& bounds,
                                 const least_squares_options& o = {}) {
    return detail::run_least_squares(residual, start, o, bounds);
}

/// For each item of a batch, the matrix x that minimises the sum of the squares of `residual(x)`, as an expression.
///
/// It can be differentiated with respect to what `residual` captures. The derivatives are those of the solution, not of
/// the steps that led there. An item that does not converge fails, with status −2.
/// @param residual Takes matrices like `start`, and returns one expression of the same element type, of shape
/// (…, p, q).
/// @param start The first guess, real and of shape (…, m, n). Its batch broadcasts against that of the residual.
/// @return An expression of shape (…, m, n), with the common batch.
template <class Function, matrix_expression Start>
[[nodiscard]] auto find_least_squares(Function&& residual, const Start& start,
                                      const find_least_squares_options& o = {}) {
    return detail::lazy_least_squares(residual, start, o);
}

/// For each item of a batch, the least-squares solution within bounds, as an expression.
///
/// Each bound is a number, or an expression that broadcasts to the result. The result can be differentiated with
/// respect to the bounds too. An item whose bounds cross fails. Otherwise it is like the form without bounds.
/// @return An expression of shape (…, m, n), where the matrices of `start` are m×n.
template <class Function, matrix_expression Start, operand Lower, operand Upper>
[[nodiscard]] auto find_least_squares(Function&& residual, const Start& start, const fit_bounds<Lower, Upper>& bounds,
                                      const find_least_squares_options& o = {}) {
    return detail::lazy_least_squares(residual, start, o, bounds);
}

/// For each item of a batch, a matrix x with f(x) = 0, as an expression.
///
/// It can be differentiated with respect to what `f` captures. The derivatives are those of the root, not of the steps
/// that led there. The search is local: an item fails, with status −2, if the search from its start ends at no root.
/// @param f Takes matrices like `start`, and returns one expression of the same element type, with m n entries for each
/// item.
/// @param start The first guess, real and of shape (…, m, n). Its batch broadcasts against that of the result of `f`.
/// @return An expression of shape (…, m, n), with the common batch.
/// @throws shape_error If `f` gives another number of entries.
template <class Function, matrix_expression Start>
[[nodiscard]] auto find_root(Function&& f, const Start& start, const find_root_options& o = {}) {
    using namespace detail;
    using R = typename Start::value_type;
    using space = space_of<Start>;
    const item_problem<R, space> problem("find_root", f, start);
    return lazy_for<space, Start>(lazy_solutions<R, space>::root("find_root", problem, o));
}

}  // namespace ream::inline REAM_TARGET

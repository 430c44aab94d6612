// Nonlinear least squares and roots, for one problem or a batch of independent ones.
#pragma once

#include "../detail/solvers/lazy_solutions.hpp"
#include "../detail/solvers/least_squares.hpp"
#include "lu.hpp"
#include "qr.hpp"
#include "scan.hpp"

namespace ream::inline REAM_TARGET {

/// Minimises by Levenberg-Marquardt half the sum of the squares of what `residual` returns: an expression, or a tuple
/// of them. The parameters are an array, a map or a tuple. Each problem has its own outcome, and none throws.
template <class Function, detail::expression_tree Parameters>
[[nodiscard]] auto least_squares(Function&& residual, const Parameters& start, const least_squares_options& o = {}) {
    return detail::run_least_squares(residual, start, o);
}

/// The same within bounds. A start outside them moves to the nearest point inside.
template <class Function, detail::expression_tree Parameters, class Lower, class Upper>
[[nodiscard]] auto least_squares(Function&& residual, const Parameters& start, const fit_bounds<Lower, Upper>& bounds,
                                 const least_squares_options& o = {}) {
    return detail::run_least_squares(residual, start, o, bounds);
}

/// For each item, the matrix x that minimises the squares of `residual(x)`, as an expression. Its derivatives in what
/// `residual` captures are those of the solution, and not of the steps to it. An item that does not converge fails.
template <class Function, matrix_expression Start>
[[nodiscard]] auto find_least_squares(Function&& residual, const Start& start,
                                      const find_least_squares_options& o = {}) {
    return detail::lazy_least_squares(residual, start, o);
}

/// The same within bounds, which are numbers or expressions. It has derivatives in those too.
template <class Function, matrix_expression Start, operand Lower, operand Upper>
[[nodiscard]] auto find_least_squares(Function&& residual, const Start& start, const fit_bounds<Lower, Upper>& bounds,
                                      const find_least_squares_options& o = {}) {
    return detail::lazy_least_squares(residual, start, o, bounds);
}

/// For each item, a matrix x with f(x) = 0, as an expression. f gives as many entries as x has. The derivatives in what
/// f captures are those of the root. An item fails if the search from its start finds none.
template <class Function, matrix_expression Start>
[[nodiscard]] auto find_root(Function&& f, const Start& start, const find_root_options& o = {}) {
    using namespace detail;
    using R = typename Start::value_type;
    using space = space_of<Start>;
    const item_problem<R, space> problem("find_root", f, start);
    return lazy_for<space, Start>(lazy_solutions<R, space>::root("find_root", problem, o));
}

}  // namespace ream::inline REAM_TARGET

// The LU factorisation, packed or as three matrices, and solves with its factors. The mathematics is in
// docs/reference/lu.md, and the common conventions are in @ref linalg.
// A is m × n, and k = min(m, n). In single precision, more than 2²⁴ rows throw `shape_error`.
#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>
#include <type_traits>

#include "../detail/ops/lu/unpack_adjoint.hpp"
#include "cholesky.hpp"
#include "solve.hpp"

namespace ream {

/// How the LU factorisation picks its pivots.
enum class row_pivoting : std::uint8_t {
    partial,  ///< The value of `ream::partial_pivoting`.
    none      ///< The value of `ream::no_pivoting`.
};

/// Exchanges rows so that each pivot is the entry of largest |Re| + |Im| in the rest of its column. Of equal entries,
/// the first is taken.
inline constexpr row_pivoting partial_pivoting = row_pivoting::partial;
/// Keeps the rows in their order, so that P = I. A matrix with a zero pivot then fails.
inline constexpr row_pivoting no_pivoting = row_pivoting::none;

/// The type of `with_adjoint`.
struct with_adjoint_t {
    /// Explicit, so that `{}` is never taken for this tag.
    REAM_PER_TARGET explicit with_adjoint_t() = default;
};
/// Asks `lu_solve` to solve with the conjugate transpose Aᴴ, from the factors of A.
inline constexpr with_adjoint_t with_adjoint{};

/// The factors of A = P L U in packed form, as `lu_factor` returns them. A is m × n, and k = min(m, n).
template <class Packed, class Pivots>
struct lu_factors {
    /// L and U in one matrix of shape (…, m, n). U is on and above the diagonal. L is below it, and its unit diagonal
    /// is not stored.
    Packed lu;
    /// The row swaps, as integers of shape (…, k, 1), counted from 0. Step i exchanged row i with row `pivots[i]`,
    /// which is at least i.
    Pivots pivots;

    /// The members in order, so that functions such as `eval` can treat the struct as a tuple.
    /// @return A `std::tuple` of references.
    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(lu, pivots); }
};
/// Lets `lu_factors{lu, pivots}` put packed factors together from two arrays or expressions.
template <class Packed, class Pivots>
lu_factors(Packed, Pivots) -> lu_factors<Packed, Pivots>;

/// The three factors of A = P L U, as `lu` and `lu_unpack` return them. A is m × n, and k = min(m, n).
template <class P, class L, class U>
struct lu_result {
    P p;  ///< The permutation matrix, of shape (…, m, m). It is formed only if it is used.
    L l;  ///< Lower triangular with ones on its diagonal, of shape (…, m, k).
    U u;  ///< Upper triangular, of shape (…, k, n).

    /// The members in order, so that functions such as `eval` can treat the struct as a tuple.
    /// @return A `std::tuple` of references.
    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(p, l, u); }
};

inline namespace REAM_TARGET {
namespace detail {

template <class A>
[[nodiscard]] auto factor_lu(const char* function, const A& a, row_pivoting pivoting) {
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    require_matrices(function, "a", a.shape());
    require_countable_rows<T>(function, a.shape());
    const bool pivoted = pivoting == partial_pivoting;
    const lu_factor_op<T> op{{{function, "cannot be factored without pivoting"}}, pivoted, !pivoted};
    const value lu = make_lu_node<space, A::tracked>(op, value_as<T, space>(a));
    const value pivots = lu.sibling(lu_factor_op<T>::pivots), first_zero = lu.sibling(lu_factor_op<T>::first_zero);
    return lu_factors{
        term<T, space, A::tracked, A::static_rows, A::static_cols>(with_status<T, space, A::tracked>(lu, first_zero)),
        term<std::int64_t, space, false, static_min(A::static_rows, A::static_cols), 1>(
            with_status<std::int64_t, space, false>(pivots, first_zero))};
}

/// Checks the shapes of packed factors, which the caller may have put together by hand, and returns their pivots.
template <class T, class Space, class Pivots>
[[nodiscard]] value checked_pivots(const char* function, const shape& s, const Pivots& pivots) {
    static_assert(std::is_integral_v<typename Pivots::value_type>, "ream: the pivots of an LU must be integers");
    const shape given = pivots.shape();
    require_matrices(function, "lu", s);
    require_matrices(function, "pivots", given);
    require_countable_rows<T>(function, s);
    const std::int64_t k = std::min(rows(s), cols(s));
    if (rows(given) != k || cols(given) != 1) {
        fail(function, "pivots must be ", k, " x 1 to match lu ", s, ", but has shape ", given);
    }
    return value_as<std::int64_t, Space>(pivots);
}

/// Splits packed factors into p, l and u. If `status` is given, it becomes the status of all three.
template <class Packed, class Pivots>
[[nodiscard]] auto unpack_lu(const failure_label& label, const lu_factors<Packed, Pivots>& factors,
                             const value& status = {}) {
    using T = inexact_t<typename Packed::value_type>;
    using space = space_of<Packed, Pivots>;
    constexpr bool tracked = Packed::tracked;
    const value pivots = checked_pivots<T, space>(label.caller, factors.lu.shape(), factors.pivots);
    const std::int64_t m = rows(factors.lu.shape()), n = cols(factors.lu.shape()), k = std::min(m, n);
    const shape s = common_batch(label.caller, factors.lu.shape(), pivots.shape(), m, k);
    value l = make_matrix_node<space, tracked>(lu_unpack_op<T>{{label}}, {value_as<T, space>(factors.lu), pivots},
                                               {result<T>(s), result<T>(with_matrix(s, k, n))});
    value u = l.sibling(lu_unpack_op<T>::u);
    // P is a node of its own, since most callers never read it, and for a tall matrix it is very large.
    value p =
        to_value<space>(swap_rows(label, untracked<T, space>(value_as<T, space>(eye<T>(m))), pivots, swap_order::undo));
    if (status) {
        p = with_status<T, space, false>(p, status);
        l = with_status<T, space, tracked>(l, status);
        u = with_status<T, space, tracked>(u, status);
    }
    constexpr auto sm = Packed::static_rows, sn = Packed::static_cols, sk = static_min(sm, sn);
    using P = term<T, space, false, sm, sm>;
    using L = term<T, space, tracked, sm, sk>;
    using U = term<T, space, tracked, sk, sn>;
    return lu_result<P, L, U>{P(p), L(l), U(u)};
}

/// The x with P L U x = b, or with (P L U)ᵀ x = b.
template <bool Transposed, class Packed, class Pivots, class B>
[[nodiscard]] auto solve_with_lu(const Packed& lu, const Pivots& swaps, const B& b) {
    using T = inexact_t<common_t<Packed, B>>;
    using space = space_of<Packed, Pivots, B>;
    constexpr bool tracked = any_tracked<Packed, B>;
    using solution = term<T, space, tracked, known_of(Packed::static_rows, B::static_rows), B::static_cols>;
    require_square("lu_solve", "lu", lu.shape());
    const value pivots = checked_pivots<T, space>("lu_solve", lu.shape(), swaps);
    const shape s = solution_shape("lu_solve", "lu", lu.shape(), b.shape());

    const term<T, space, tracked> packed(value_as<T, space>(lu));
    const term<T, space, tracked> right(view_value<T, space, tracked>(value_as<T, space>(b), {{}, s}));
    constexpr failure_label singular{"lu_solve", "is singular"}, bad_swap{"lu_solve", bad_swap_reason};
    if constexpr (Transposed) {
        const auto y = substitute(singular, "lu", transpose(packed), right, lower);
        const auto z = substitute(singular, "lu", transpose(packed), y, unit_upper);
        const auto x = swap_rows(bad_swap, z, pivots, swap_order::undo);
        return solution(with_status(x, first_failure<space>(z, y, x)));
    } else {
        const auto swapped = swap_rows(bad_swap, right, pivots, swap_order::apply);
        const auto y = substitute(singular, "lu", packed, swapped, unit_lower);
        const auto x = substitute(singular, "lu", packed, y, upper);
        return solution(with_status(x, first_failure<space>(y, x, swapped)));
    }
}

}  // namespace detail

/// The factorisation A = P L U in packed form, for `a` of any shape (…, m, n).
/// With `partial_pivoting`, a singular matrix has valid factors and does not fail, although its `status` is the
/// position of the first zero pivot, counted from 1. With `no_pivoting`, a zero pivot fails with that status. NaN or
/// infinity in `a`, or factors that overflow, fail with status −1. Under `on_failure::nan`, the pivots of a failed
/// matrix are −1.
/// @return An @ref lu_factors of expressions, whose pivots are `std::int64_t`.
template <matrix_expression A>
auto lu_factor(const A& a, row_pivoting pivoting = partial_pivoting) {
    return detail::factor_lu("lu_factor", a, pivoting);
}

/// Splits packed factors into the matrices P, L and U. A matrix fails if a swap is out of range, that is, unless
/// `i <= pivots[i] < m`. The status is the position of that swap, counted from 1.
/// @return An @ref lu_result of expressions.
template <matrix_expression Packed, matrix_expression Pivots>
auto lu_unpack(const lu_factors<Packed, Pivots>& factors) {
    return detail::unpack_lu({"lu_unpack", detail::bad_swap_reason}, factors);
}

/// The factorisation A = P L U as three matrices, for `a` of any shape (…, m, n). It fails as `lu_factor` does.
/// @return An @ref lu_result of expressions.
template <matrix_expression A>
auto lu(const A& a, row_pivoting pivoting = partial_pivoting) {
    const auto factors = detail::factor_lu("lu", a, pivoting);
    return detail::unpack_lu(detail::trusted_swaps, factors,
                             detail::status_value(detail::to_value<detail::space_of<A>>(factors.lu)));
}

/// Solves A X = B, given the packed factors of a square A.
/// A zero pivot fails, and the status is its position, counted from 1. NaN or infinity in the factors fails with status
/// −1, and a swap that is out of range fails too. NaN or infinity in `b` only propagates to the result.
/// @param factors The result of `lu_factor`, evaluated or not, for matrices of shape (…, n, n).
/// @param b The right-hand sides, of shape (…, n, r).
/// @return An expression of shape (…, n, r).
template <matrix_expression Packed, matrix_expression Pivots, matrix_expression B>
requires detail::square_system<Packed, B>
auto lu_solve(const lu_factors<Packed, Pivots>& factors, const B& b) {
    return detail::solve_with_lu<false>(factors.lu, factors.pivots, b);
}
REAM_REFUSE("ream::lu_solve: the factors must be square, and b must have their rows; transpose b, or use lstsq",
            (matrix_expression Packed, matrix_expression Pivots, matrix_expression B, class... Options),
            (!detail::square_system<Packed, B>),
            void lu_solve(const lu_factors<Packed, Pivots>&, const B&, const Options&...));

/// Solves Aᴴ X = B, given the packed factors of A and `with_adjoint`. It fails as `lu_solve(factors, b)` does.
/// @return An expression of shape (…, n, r), for `b` of shape (…, n, r).
template <matrix_expression Packed, matrix_expression Pivots, matrix_expression B>
requires detail::square_system<Packed, B>
auto lu_solve(const lu_factors<Packed, Pivots>& factors, const B& b, with_adjoint_t /*form*/) {
    return detail::solve_with_lu<true>(conj(factors.lu), factors.pivots, b);
}

/// Solves X A = B, given the packed factors of A and `from_right`. It fails as `lu_solve(factors, b)` does.
/// @return An expression of shape (…, r, n), for `b` of shape (…, r, n).
template <matrix_expression Packed, matrix_expression Pivots, matrix_expression B>
requires detail::right_system<Packed, B>
auto lu_solve(const lu_factors<Packed, Pivots>& factors, const B& b, from_right_t /*side*/) {
    detail::require_right_system("lu_solve", "lu", factors.lu.shape(), b.shape());
    return detail::transposed_result(detail::solve_with_lu<true>(factors.lu, factors.pivots, transpose(b)));
}
REAM_REFUSE("ream::lu_solve: from the right, the factors must be square, and b must have their columns",
            (matrix_expression Packed, matrix_expression Pivots, matrix_expression B),
            (!detail::right_system<Packed, B>),
            void lu_solve(const lu_factors<Packed, Pivots>&, const B&, from_right_t));

/// Solves X Aᴴ = B, given the packed factors of A, `with_adjoint` and `from_right`. It fails as `lu_solve(factors, b)`
/// does.
/// @return An expression of shape (…, r, n), for `b` of shape (…, r, n).
template <matrix_expression Packed, matrix_expression Pivots, matrix_expression B>
requires detail::right_system<Packed, B>
auto lu_solve(const lu_factors<Packed, Pivots>& factors, const B& b, with_adjoint_t /*form*/, from_right_t /*side*/) {
    detail::require_right_system("lu_solve", "lu", factors.lu.shape(), b.shape());
    return detail::transposed_result(detail::solve_with_lu<false>(conj(factors.lu), factors.pivots, transpose(b)));
}

}  // namespace REAM_TARGET
}  // namespace ream

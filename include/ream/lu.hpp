// The LU factorisation, packed or as three matrices, and solves with its factors.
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
enum class row_pivoting : std::uint8_t { partial, none };

/// Each pivot is the first entry of largest |Re| + |Im| in its column.
inline constexpr row_pivoting partial_pivoting = row_pivoting::partial;
/// The rows keep their order, and a zero pivot is a failure.
inline constexpr row_pivoting no_pivoting = row_pivoting::none;

struct with_adjoint_t {
    REAM_PER_TARGET explicit with_adjoint_t() = default;
};
/// Asks `lu_solve` to solve with Aᴴ, from the factors of A.
inline constexpr with_adjoint_t with_adjoint{};

/// a = P L U, packed as `lu_factor` gives it.
template <class Packed, class Pivots>
struct lu_factors {
    /// U, and below its diagonal L.
    Packed lu;
    /// A column of swaps, counted from 0: step i exchanged rows i and pivots[i] >= i.
    Pivots pivots;

    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(lu, pivots); }
};
template <class Packed, class Pivots>
lu_factors(Packed, Pivots) -> lu_factors<Packed, Pivots>;

/// a = p l u.
template <class P, class L, class U>
struct lu_result {
    P p;
    L l;
    U u;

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

/// Checks factors that may come from anywhere, and gives their pivots.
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

/// Each member answers `status` with the given one, if there is one.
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
    // A node of its own, since most callers never read it and a tall matrix has a very large one.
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

/// A = P L U, packed, for a of any shape. With pivoting a singular matrix has factors like any other, and only its
/// `status` names the first zero pivot.
template <matrix_expression A>
auto lu_factor(const A& a, row_pivoting pivoting = partial_pivoting) {
    return detail::factor_lu("lu_factor", a, pivoting);
}

/// The p, l and u of packed factors. A swap that is out of range fails.
template <matrix_expression Packed, matrix_expression Pivots>
auto lu_unpack(const lu_factors<Packed, Pivots>& factors) {
    return detail::unpack_lu({"lu_unpack", detail::bad_swap_reason}, factors);
}

/// A = P L U for an m x n matrix: with k = min(m, n), P is an m x m permutation, L is m x k with a unit diagonal, and
/// U is k x n. Fails as `lu_factor` does.
template <matrix_expression A>
auto lu(const A& a, row_pivoting pivoting = partial_pivoting) {
    const auto factors = detail::factor_lu("lu", a, pivoting);
    return detail::unpack_lu(detail::trusted_swaps, factors,
                             detail::status_value(detail::to_value<detail::space_of<A>>(factors.lu)));
}

/// The x with P L U x = b, for square factors. A zero pivot fails, as does a swap that is out of range.
template <matrix_expression Packed, matrix_expression Pivots, matrix_expression B>
requires detail::square_system<Packed, B>
auto lu_solve(const lu_factors<Packed, Pivots>& factors, const B& b) {
    return detail::solve_with_lu<false>(factors.lu, factors.pivots, b);
}
REAM_REFUSE("ream::lu_solve: the factors must be square, and b must have their rows; transpose b, or use lstsq",
            (matrix_expression Packed, matrix_expression Pivots, matrix_expression B, class... Options),
            (!detail::square_system<Packed, B>),
            void lu_solve(const lu_factors<Packed, Pivots>&, const B&, const Options&...));

/// The x with (P L U)ᴴ x = b.
template <matrix_expression Packed, matrix_expression Pivots, matrix_expression B>
requires detail::square_system<Packed, B>
auto lu_solve(const lu_factors<Packed, Pivots>& factors, const B& b, with_adjoint_t /*form*/) {
    return detail::solve_with_lu<true>(conj(factors.lu), factors.pivots, b);
}

/// The x with x P L U = b.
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

/// The x with x (P L U)ᴴ = b.
template <matrix_expression Packed, matrix_expression Pivots, matrix_expression B>
requires detail::right_system<Packed, B>
auto lu_solve(const lu_factors<Packed, Pivots>& factors, const B& b, with_adjoint_t /*form*/, from_right_t /*side*/) {
    detail::require_right_system("lu_solve", "lu", factors.lu.shape(), b.shape());
    return detail::transposed_result(detail::solve_with_lu<false>(conj(factors.lu), factors.pivots, transpose(b)));
}

}  // namespace REAM_TARGET
}  // namespace ream

// The LU factorisation as three matrices.
#pragma once

#include "../../ream/core/constants.hpp"
#include "lu/op.hpp"
#include "row_swaps/op.hpp"

namespace ream {

template <class P, class L, class U>
struct lu_result {
    P p;
    L l;
    U u;

    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(p, l, u); }
};

inline namespace REAM_TARGET {
namespace detail {

/// Operands: the packed factors, the pivots, L, U.
template <class T>
struct lu_unpack_op : matrix_op<T, true> {
    static constexpr const char* name = "lu_unpack";

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::split_factors(m[0], m.template as<lanes::lanes_like<V, std::int64_t>>(1), m[2], m[3]);
    }
};

/// Checks factors that may come from anywhere, and gives their pivots.
template <class T, class Space, class Packed, class Pivots>
[[nodiscard]] value checked_pivots(const char* function, const lu_factors<Packed, Pivots>& factors) {
    static_assert(std::is_integral_v<typename Pivots::value_type>, "ream: the pivots of an LU must be integers");
    const shape s = factors.lu.shape(), given = factors.pivots.shape();
    require_matrices(function, "lu", s);
    require_matrices(function, "pivots", given);
    require_countable_rows<T>(function, s);
    const std::int64_t k = std::min(rows(s), cols(s));
    if (rows(given) != k || cols(given) != 1) {
        fail(function, "pivots must be ", k, " x 1 to match lu ", s, ", but has shape ", given);
    }
    return value_as<std::int64_t, Space>(factors.pivots);
}

/// Each member answers `status` with the given one, if there is one.
template <class Packed, class Pivots>
[[nodiscard]] auto unpack_lu(const failure_label& label, const lu_factors<Packed, Pivots>& factors,
                             const value& status = {}) {
    using T = inexact_t<typename Packed::value_type>;
    using space = space_of<Packed, Pivots>;
    constexpr bool tracked = Packed::tracked;
    const value pivots = checked_pivots<T, space>(label.caller, factors);
    const std::int64_t m = rows(factors.lu.shape()), n = cols(factors.lu.shape()), k = std::min(m, n);
    const shape s = common_batch(label.caller, factors.lu.shape(), pivots.shape(), m, k);
    value l = make_matrix_node<space, tracked>(lu_unpack_op<T>{{label}}, {value_as<T, space>(factors.lu), pivots},
                                               {result<T>(s), result<T>(with_matrix(s, k, n))});
    value u = l.sibling(1);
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

}  // namespace detail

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

}  // namespace REAM_TARGET
}  // namespace ream

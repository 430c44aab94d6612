// The nodes of least squares. A is factored once, however many right-hand sides it is broadcast to, and the adjoint
// reuses the factors.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <tuple>

#include "../../../ream/core/matmul.hpp"
#include "../../../ream/core/views.hpp"
#include "../qr/op.hpp"
#include "../solve_triangular/op.hpp"
#include "../svd/rank_op.hpp"
#include "balance_system.hpp"
#include "kernel.hpp"
#include "rank_routines.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Computes G = s A, or s Aᴴ if A is wide; the power of two s; and the norms of the columns of s A.
template <class T>
struct balance_system_op : matrix_op<T> {
    static constexpr const char* name = "balance_system";
    static constexpr bool traces = true;
    enum slot : int { a, g, s, norms };

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::balance_system(m[a], m[g], m[s], m[norms]);
    }
};

/// Turns the QR factors of G into G = Q T Zᴴ, and finds the rank (see kernel.hpp).
template <class T>
struct reveal_rank_op : matrix_op<T, true> {
    static constexpr const char* name = "reveal_rank";
    static constexpr bool traces = true;
    static constexpr bool may_overwrite = true;
    /// The last three are workspaces.
    enum slot : int { given_q, r, g, norms, q, t, z, rank, square, tall, values };
    real_t<T> rcond;
    bool wide;

    [[nodiscard]] auto key() const noexcept { return std::tuple(rcond, wide); }

    template <class Routines, class V>
    [[nodiscard]] REAM_INLINE auto run_with(const lanes::frame<V>& m) const {
        const lanes::rank_operands<V> factors{
            m[g], m[r], m[norms], m[q], m[t], m[z], m[square].transposed(), m[tall].transposed(), m[values], wide};
        return lanes::reveal_rank<Routines>(m[given_q], factors,
                                            m.template as<lanes::lanes_like<V, std::int64_t>>(rank), rcond);
    }

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return run_with<lanes::own_rank_routines>(m);
    }
};

/// A composite for X = M⁺ B, or if `residual` for B - M M⁺ B. M is A, or Aᴴ if `is_conj_transposed`. The operands q and
/// s are the members of a `factored_system`.
template <class T>
struct lstsq_op : composite_op<T, true> {
    static constexpr const char* name = "lstsq";
    enum slot : int { a, b, q, s, x };
    bool is_conj_transposed, residual;
};

/// The matrix M of a system, which is A or Aᴴ, with the factors G = Q T Zᴴ. G is s A, or s Aᴴ if A is wide.
template <class T, class Space>
struct factored_system {
    using matrix = term<T, Space, false>;
    using factors = reveal_rank_op<T>;

    /// T, Z, the rank and the status are siblings of q.
    value a, q, s;
    bool is_conj_transposed = false;

    [[nodiscard]] static factored_system of(const char* function, const value& a, std::optional<double> rcond) {
        const shape& extents = a.shape();
        const std::int64_t n = cols(extents), p = std::max(rows(extents), n), k = std::min(rows(extents), n);
        const double cutoff = checked_rcond<T>(function, extents, rcond);
        const auto output = [&](std::int64_t row_count, std::int64_t col_count) {
            return result<T>(with_matrix(extents, row_count, col_count));
        };
        const value g =
            make_matrix_node<Space, false>(balance_system_op<T>{}, {a}, {output(p, k), output(1, 1), output(n, 1)});
        const value q = qr_value<T, Space, false>({.caller = function, .silent = true}, g, {});
        const reveal_rank_op<T> op{{{function}}, static_cast<real_t<T>>(std::min(cutoff, 1.0)), k < n};
        return {a,
                make_matrix_node<Space, false>(
                    op, {q, q.sibling(qr_op<T>::r), g, g.sibling(balance_system_op<T>::norms)},
                    {output(p, k), output(k, k), output(k, k), result<std::int64_t>(with_matrix(extents, 1, 1))},
                    {output(k, k), output(k, p), output(k, 1)}),
                g.sibling(balance_system_op<T>::s)};
    }

    [[nodiscard]] factored_system conjugate_transposed() const { return {a, q, s, !is_conj_transposed}; }
    [[nodiscard]] value rank() const { return q.sibling(factors::rank); }

    /// M⁺ B.
    template <bool Tracked>
    [[nodiscard]] value solve(const value& b) const {
        const matrix t(q.sibling(factors::t)), scaled(to_value<Space>(matrix(b) * matrix(s)));
        const matrix y(to_value<Space>(matmul(conj_transpose(range()), scaled)));
        const auto w = is_tall() ? substitute_silently(t, y, upper)
                                 : substitute_silently(matrix(to_value<Space>(conj_transpose(t))), y, lower);
        return with_rule<Tracked>(to_value<Space>(matmul(conjugate_transposed().range(), w)), b, false);
    }

    /// B - M M⁺ B. For a tall M the projection is repeated, to remove what rounding has left in the range of M.
    [[nodiscard]] value residual(const value& b) const {
        const matrix basis = range();
        value e = b;
        for (int pass = 0; pass < (is_tall() ? 2 : 1); ++pass) {
            e = to_value<Space>(matrix(e) - matmul(basis, matmul(conj_transpose(basis), matrix(e))));
        }
        return with_rule<true>(e, b, true);
    }

    /// Gives x, a solution or residual for the right-hand side b, the adjoint of `lstsq_op` and the status of the
    /// factors.
    template <bool Tracked>
    [[nodiscard]] value with_rule(const value& x, const value& b, bool is_residual) const {
        const value statuses =
            view_value<std::int32_t, Space, false>(status_value(q), {{}, with_matrix(x.shape(), 1, 1)});
        return make_composite_node<Space, Tracked>(lstsq_op<T>{{}, is_conj_transposed, is_residual}, {x, statuses},
                                                   {a, b, q, s});
    }

private:
    [[nodiscard]] bool is_tall() const { return (rows(a.shape()) >= cols(a.shape())) != is_conj_transposed; }
    /// An orthonormal basis of the range of M, padded with zeros.
    [[nodiscard]] matrix range() const { return matrix(is_tall() ? q : q.sibling(factors::z)); }
};

template <class A, class B>
[[nodiscard]] auto factor_system(const char* function, const A& a, const B& b, std::optional<double> rcond) {
    using T = inexact_t<common_t<A, B>>;
    using space = space_of<A, B>;
    (void)solution_shape(function, "a", a.shape(), b.shape());
    return factored_system<T, space>::of(function, value_as<T, space>(a), rcond);
}

}  // namespace ream::inline REAM_TARGET::detail

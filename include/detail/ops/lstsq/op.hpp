// Least squares. A is factored once, however many right-hand sides it is broadcast to, and the adjoint reuses that.
#pragma once

#include <optional>

#include "balance_system.hpp"
#include "../../kernels/lstsq.hpp"
#include "../matmul/op.hpp"
#include "../svd/rank_op.hpp"
#include "../qr.hpp"
#include "../reduce/op.hpp"
#include "../solve_triangular/op.hpp"
#include "../view/op.hpp"

namespace ream {

template <class X, class SquaredResiduals, class Rank>
struct lstsq_result {
    X x;
    SquaredResiduals squared_residuals;
    Rank rank;

    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(x, squared_residuals, rank); }
};

inline namespace REAM_TARGET {
namespace detail {

/// From A to G, s and the column norms.
template <class T>
struct balance_system_op : matrix_op<T> {
    static constexpr const char* name = "balance_system";

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::balance_system(m[0], m[1], m[2], m[3]);
    }
};

template <class T>
struct reveal_rank_op : matrix_op<T, true> {
    static constexpr const char* name = "reveal_rank";
    static constexpr bool may_overwrite = true;
    real_t<T> rcond;
    bool wide;

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::reveal_rank<lanes::own_rank_routines>(m, wide, rcond);
    }
};

/// M⁺ B, or the residual B - M M⁺ B, where M is A or Aᴴ. The arguments are A, B, Q and s of a `factored_system`.
template <class T>
struct lstsq_op : composite_op<T, true> {
    static constexpr const char* name = "lstsq";
    bool adjoint, residual;
};

/// M, which is A or Aᴴ, with the factors of G = Q T Zᴴ. G is s times whichever of the two is tall.
template <class T, class Space>
struct factored_system {
    using matrix = term<T, Space, false>;

    /// T, Z, the rank and the status are siblings of q.
    value a, q, s;
    bool adjoint = false;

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
                    op, {q, q.sibling(qr_op<T>::r_output), g, g.sibling(2)},
                    {output(p, k), output(k, k), output(k, k), result<std::int64_t>(with_matrix(extents, 1, 1)),
                     output(k, k), output(k, p), output(k, 1)}),
                g.sibling(1)};
    }

    [[nodiscard]] factored_system conjugate_transposed() const { return {a, q, s, !adjoint}; }
    [[nodiscard]] value rank() const { return q.sibling(3); }

    /// M⁺ B.
    template <bool Tracked>
    [[nodiscard]] value solve(const value& b) const {
        const matrix t(q.sibling(1)), scaled(to_value<Space>(matrix(b) * matrix(s)));
        const matrix y(to_value<Space>(matmul(conj_transpose(range()), scaled)));
        const auto w = is_tall() ? substitute_silently(t, y, upper)
                                 : substitute_silently(matrix(to_value<Space>(conj_transpose(t))), y, lower);
        return with_rule<Tracked>(to_value<Space>(matmul(conjugate_transposed().range(), w)), b, false);
    }

    /// B - M M⁺ B. The second projection removes what rounding left of the first in the range of M.
    [[nodiscard]] value residual(const value& b) const {
        const matrix basis = range();
        value e = b;
        for (int pass = 0; pass < (is_tall() ? 2 : 1); ++pass) {
            e = to_value<Space>(matrix(e) - matmul(basis, matmul(conj_transpose(basis), matrix(e))));
        }
        return with_rule<true>(e, b, true);
    }

    template <bool Tracked>
    [[nodiscard]] value with_rule(const value& x, const value& b, bool is_residual) const {
        const value statuses =
            view_value<std::int32_t, Space, false>(status_value(q), {{}, with_matrix(x.shape(), 1, 1)});
        return make_composite_node<Space, Tracked>(lstsq_op<T>{{}, adjoint, is_residual}, {x, statuses}, {a, b, q, s});
    }

private:
    [[nodiscard]] bool is_tall() const { return (rows(a.shape()) >= cols(a.shape())) != adjoint; }
    /// An orthonormal basis of the range of M, padded with zeros.
    [[nodiscard]] matrix range() const { return matrix(is_tall() ? q : q.sibling(2)); }
};

template <class A, class B>
[[nodiscard]] auto factor_system(const char* function, const A& a, const B& b, std::optional<double> rcond) {
    using T = inexact_t<common_t<A, B>>;
    using space = space_of<A, B>;
    static_assert(may_equal(A::static_rows, B::static_rows), "ream: b must have the rows of the system's matrix");
    (void)solution_shape(function, "a", a.shape(), b.shape());
    return factored_system<T, space>::of(function, value_as<T, space>(a), rcond);
}

}  // namespace detail

/// The x of least norm among those that minimise ‖a x - b‖, for any shape and rank. With the columns of a scaled to
/// unit norm, singular values up to `rcond` times the largest count as zero; the default is ε max(m, n).
template <matrix_expression A, matrix_expression B>
auto lstsq(const A& a, const B& b, std::optional<double> rcond = {}) {
    using namespace detail;
    using T = inexact_t<common_t<A, B>>;
    using space = space_of<A, B>;
    constexpr bool tracked = any_tracked<A, B>;
    const value right = value_as<T, space>(b);
    return term<T, space, tracked, A::static_cols, B::static_cols>(
        factor_system("lstsq", a, b, rcond).template solve<tracked>(right));
}

/// The x of `lstsq`, a row with ‖a x - b‖² for each column of b, and the rank that was found.
template <matrix_expression A, matrix_expression B>
auto lstsq_fit(const A& a, const B& b, std::optional<double> rcond = {}) {
    using namespace detail;
    using T = inexact_t<common_t<A, B>>;
    using space = space_of<A, B>;
    constexpr bool tracked = any_tracked<A, B>;
    const value right = value_as<T, space>(b);
    const auto system = factor_system("lstsq_fit", a, b, rcond);
    const value x = system.template solve<tracked>(right);
    // Not a projection of b, which would leave out what the discarded singular values add.
    const auto misfit = untracked<T, space>(right) - matmul(untracked<T, space>(system.a), untracked<T, space>(x));
    const term<T, space, tracked> e(system.template with_rule<tracked>(to_value<space>(misfit), right, true));

    using x_type = term<T, space, tracked, A::static_cols, B::static_cols>;
    using squares_type = term<real_t<T>, space, tracked, 1, B::static_cols>;
    using rank_type = term<std::int64_t, space, tracked, 1, 1>;
    return lstsq_result<x_type, squares_type, rank_type>{
        x_type(x), squares_type(to_value<space>(sum(real(conj(e) * e), -2))),
        rank_type(view_value<std::int64_t, space, false>(system.rank(), {{}, with_matrix(x.shape(), 1, 1)}))};
}

}  // namespace REAM_TARGET
}  // namespace ream

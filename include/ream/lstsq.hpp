// Linear least squares, for matrices of any shape and rank. The mathematics is in docs/reference/lstsq.md, and the
// common conventions are in @ref linalg.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <tuple>

#include "../detail/ops/lstsq/adjoint.hpp"
#include "../detail/ops/lstsq/lapack.hpp"
#include "../detail/ops/truncation/adjoint.hpp"
#include "qr.hpp"

namespace ream {

/// What `lstsq_fit` returns, for an m × n matrix A and r right-hand sides.
template <class X, class SquaredResiduals, class Rank>
struct lstsq_result {
    /// The solution that `lstsq` gives, of shape (…, n, r).
    X x;
    /// The real number ‖A x − b‖² for each column, of shape (…, 1, r). It is computed for every shape and rank of A.
    SquaredResiduals squared_residuals;
    /// The rank that was found, as a `std::int64_t` of shape (…, 1, 1). It is −1 for a failed matrix.
    Rank rank;

    /// The members in order, so that functions such as `eval` can treat the struct as a tuple.
    /// @return A `std::tuple` of references.
    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(x, squared_residuals, rank); }
};

inline namespace REAM_TARGET {

/// The least-squares solution of A X = B. Of all the X that minimise ‖A X − B‖, it is the one of least norm.
/// A loss of rank is no failure. NaN or infinity in `a` fails with status −1, and in `b` only propagates to the result.
/// The status is −2 if the SVD that finds the rank does not converge.
/// @param a Of shape (…, m, n). The rank may differ from matrix to matrix. A matrix that the batch shares is factored
/// once.
/// @param b The right-hand sides, of shape (…, m, r).
/// @param rcond The cut-off for the rank. With the columns of A scaled to unit norm, singular values up to `rcond`
/// times the largest count as zero. The default is ε max(m, n).
/// @return An expression of shape (…, n, r).
/// @throws shape_error If `rcond` is negative or NaN.
template <matrix_expression A, matrix_expression B>
requires detail::same_rows<A, B>
auto lstsq(const A& a, const B& b, std::optional<double> rcond = {}) {
    using namespace detail;
    using T = inexact_t<common_t<A, B>>;
    using space = space_of<A, B>;
    constexpr bool tracked = any_tracked<A, B>;
    const value right = value_as<T, space>(b);
    auto system = factor_system("lstsq", a, b, rcond);
    if constexpr (A::tracked) {
        if (may_truncate<T>(a.shape(), rcond))
            system.a = truncation<T, space>::of_unit_columns("lstsq", system.a, system.rank()).kept();
    }
    return term<T, space, tracked, A::static_cols, B::static_cols>(system.template solve<tracked>(right));
}
REAM_REFUSE("ream::lstsq: b must have the rows of a; transpose one of them",
            (matrix_expression A, matrix_expression B, class... Options), (!detail::same_rows<A, B>),
            void lstsq(const A&, const B&, const Options&...));

/// The least-squares solution of A X = B, with its squared residuals and the rank of A. The arguments and the failures
/// are those of `lstsq`.
/// @return An @ref lstsq_result of expressions.
template <matrix_expression A, matrix_expression B>
requires detail::same_rows<A, B>
auto lstsq_fit(const A& a, const B& b, std::optional<double> rcond = {}) {
    using namespace detail;
    using T = inexact_t<common_t<A, B>>;
    using space = space_of<A, B>;
    constexpr bool tracked = any_tracked<A, B>;
    const value right = value_as<T, space>(b);
    auto system = factor_system("lstsq_fit", a, b, rcond);
    value tail;
    if constexpr (A::tracked) {
        if (may_truncate<T>(a.shape(), rcond)) {
            const auto cut = truncation<T, space>::of_unit_columns("lstsq_fit", system.a, system.rank());
            system.a = cut.kept();
            tail = value_as<T, space>(cut.tail());
        }
    }
    const value x = system.template solve<tracked>(right);
    // The residual is b - A x. A projection of b would leave out what the discarded singular values add to A x.
    const auto misfit = untracked<T, space>(right) - matmul(untracked<T, space>(system.a), untracked<T, space>(x));
    value residual = system.template with_rule<tracked>(to_value<space>(misfit), right, true);
    if constexpr (A::tracked) {
        if (tail) residual = with_tail<T, space>(system, residual, right, tail, x);
    }
    const term<T, space, tracked> e(residual);

    using x_type = term<T, space, tracked, A::static_cols, B::static_cols>;
    using squares_type = term<real_t<T>, space, tracked, 1, B::static_cols>;
    using rank_type = term<std::int64_t, space, tracked, 1, 1>;
    return lstsq_result<x_type, squares_type, rank_type>{
        x_type(x), squares_type(to_value<space>(sum(real(conj(e) * e), -2))),
        rank_type(view_value<std::int64_t, space, false>(system.rank(), {{}, with_matrix(x.shape(), 1, 1)}))};
}
REAM_REFUSE("ream::lstsq_fit: b must have the rows of a; transpose one of them",
            (matrix_expression A, matrix_expression B, class... Options), (!detail::same_rows<A, B>),
            void lstsq_fit(const A&, const B&, const Options&...));

/// The Vandermonde matrix of a polynomial fit, whose columns are the powers 1, x, x², … of a column x.
/// @param x Of shape (…, m, 1).
/// @param columns The number n of powers. The default is m.
/// @return An expression of shape (…, m, n). Integers stay integers, and those of fewer than 64 bits become
/// `std::int64_t`.
/// @throws shape_error If `columns` is negative.
template <column_vector X>
auto vander(const X& x, std::optional<std::int64_t> columns = {}) {
    using namespace detail;
    using T = total_t<typename X::value_type>;
    using space = space_of<X>;
    using matrices = term<T, space, X::tracked>;
    const shape s = x.shape();
    require_matrices("vander", "x", s);
    if (cols(s) != 1) fail("vander", "x must be columns, but has shape ", s);
    const std::int64_t n = columns.value_or(rows(s));
    if (n < 0) fail("vander", "the number of columns must not be negative, but is ", n);
    value powers = value_as<T, space>(full<T>(with_matrix(s, rows(s), std::min<std::int64_t>(n, 1)), 1));
    if (n > 1) {
        // `positive` holds the powers 1 to `done`. Multiplying them by the highest one doubles their number.
        value positive = value_as<T, space>(x);
        for (std::int64_t done = 1; done < n - 1; done = cols(positive.shape())) {
            const matrices known(positive);
            const auto next =
                block(known, 0, 0, rows(s), std::min(done, n - 1 - done)) * block(known, 0, done - 1, rows(s), 1);
            positive = to_value<space>(concat(known, matrices(to_value<space>(next)), -1));
        }
        powers = to_value<space>(concat(matrices(powers), matrices(positive), -1));
    }
    return term<T, space, X::tracked, X::static_rows, dynamic>(powers);
}

}  // namespace REAM_TARGET
}  // namespace ream

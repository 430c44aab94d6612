// The QR factorisation, with and without column pivoting. The mathematics is in docs/reference/qr.md, and the common
// conventions are in @ref linalg.
// A is m × n, and k = min(m, n). A may have any rank, and any scale at which R can be represented. In `qr` and
// `qr_pivoted`, only a matrix that holds NaN or infinity fails, with status −1.
#pragma once

#include <cstdint>
#include <tuple>

#include "../detail/ops/qr/adjoint.hpp"
#include "../detail/ops/qr/lapack.hpp"
#include "../detail/ops/qr/rewrite.hpp"
#include "cholesky.hpp"

namespace ream {

/// The type of `r_only`.
struct r_only_t {
    /// Explicit, so that `{}` is never taken for this tag.
    REAM_PER_TARGET explicit r_only_t() = default;
};
/// Asks `qr` for R alone, which saves the work of forming Q.
inline constexpr r_only_t r_only{};

/// The factors of A = Q R, as `qr` returns them. A is m × n, and k = min(m, n).
template <class Q, class R>
struct qr_result {
    Q q;  ///< Has orthonormal columns. Its shape is (…, m, k), or (…, m, m) with `complete`.
    R r;  ///< Upper triangular, with a real diagonal. Its shape is (…, k, n), or (…, m, n) with `complete`.

    /// The members in order, so that functions such as `eval` can treat the struct as a tuple.
    /// @return A `std::tuple` of references.
    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(q, r); }
};

/// What `qr_pivoted` returns: the QR factors of A with its columns reordered.
template <class Q, class R, class Permutation>
struct qr_pivoted_result {
    /// Has orthonormal columns, and the same shape as in @ref qr_result.
    Q q;
    /// Upper triangular, with the same shape as in @ref qr_result. The moduli on its diagonal never increase.
    R r;
    /// Column j of Q R is column `permutation[j]` of A. It holds `std::int64_t`, and has shape (…, n, 1).
    Permutation permutation;

    /// The members in order, so that functions such as `eval` can treat the struct as a tuple.
    /// @return A `std::tuple` of references.
    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(q, r, permutation); }
};

inline namespace REAM_TARGET {
namespace detail {

template <class A>
[[nodiscard]] auto factor_qr(const char* function, const A& a, qr_options options) {
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    // The extent that Q and R share depends on the mode, unless A cannot be tall.
    constexpr auto inner = A::static_rows != dynamic && A::static_rows <= A::static_cols ? A::static_rows : dynamic;
    using q_type = term<T, space, A::tracked, A::static_rows, inner>;
    using r_type = term<T, space, A::tracked, inner, A::static_cols>;
    using permutation_type = term<std::int64_t, space, A::tracked, A::static_cols, 1>;
    const value q = qr_value<T, space, A::tracked>({function}, value_as<T, space>(a), options);
    return qr_pivoted_result<q_type, r_type, permutation_type>{q_type(q), r_type(q.sibling(qr_op<T>::r)),
                                                               permutation_type(q.sibling(qr_op<T>::permutation))};
}

[[nodiscard]] constexpr qr_form qr_form_of(factor_mode mode) noexcept {
    return mode == complete ? qr_form::complete : qr_form::reduced;
}

}  // namespace detail

/// The factorisation A = Q R, with orthonormal columns in Q and an upper triangular R.
/// @param a Of shape (…, m, n).
/// @param mode `reduced` or `complete`.
/// @param signs The signs on the diagonal of R: LAPACK's by default, or `positive_diagonal`.
/// @return A @ref qr_result of expressions.
template <matrix_expression A>
auto qr(const A& a, factor_mode mode = reduced, qr_signs signs = qr_signs::householder) {
    const auto factors = detail::factor_qr("qr", a, {detail::qr_form_of(mode), signs});
    return qr_result<decltype(factors.q), decltype(factors.r)>{factors.q, factors.r};
}

/// The reduced QR factorisation with a choice of signs, as in `qr(a, positive_diagonal)`.
/// @return A @ref qr_result of expressions.
template <matrix_expression A>
auto qr(const A& a, qr_signs signs) {
    return qr(a, reduced, signs);
}

/// The R of the reduced QR factorisation, when the second argument is `r_only`.
/// @return An expression of shape (…, k, n).
template <matrix_expression A>
auto qr(const A& a, r_only_t /*mode*/, qr_signs signs = qr_signs::householder) {
    return detail::factor_qr("qr", a, {detail::qr_form::r_only, signs}).r;
}

/// The QR factorisation with column pivoting. Each step takes the remaining column of largest norm. The arguments are
/// those of `qr`.
/// @return A @ref qr_pivoted_result of expressions.
template <matrix_expression A>
auto qr_pivoted(const A& a, factor_mode mode = reduced, qr_signs signs = qr_signs::householder) {
    return detail::factor_qr("qr_pivoted", a, {detail::qr_form_of(mode), signs, true});
}

/// The reduced QR factorisation with column pivoting and a choice of signs, as in `qr_pivoted(a, positive_diagonal)`.
/// @return A @ref qr_pivoted_result of expressions.
template <matrix_expression A>
auto qr_pivoted(const A& a, qr_signs signs) {
    return qr_pivoted(a, reduced, signs);
}

/// Forms Q from Householder reflectors that are stored as LAPACK's `geqrf` leaves them. Q is the first n columns of
/// H₁ ⋯ Hₖ, where Hⱼ = I − τⱼ vⱼ vⱼᴴ, and here k is the number of reflectors.
/// It never fails. NaN or infinity in one reflector may spread through the whole Q of that matrix.
/// @param a Of shape (…, m, n). Column j holds vⱼ below the diagonal. The rest of `a` is not read: vⱼ has 1 on the
/// diagonal and zeros above it.
/// @param tau The factors τⱼ, of shape (…, k, 1).
/// @return An expression of shape (…, m, n).
/// @throws shape_error Unless m ≥ n ≥ k.
template <matrix_expression A, column_vector Tau>
auto householder_product(const A& a, const Tau& tau) {
    using namespace detail;
    using T = inexact_t<common_t<A, Tau>>;
    using space = space_of<A, Tau>;
    using matrices = term<T, space, any_tracked<A, Tau>>;
    require_matrices("householder_product", "a", a.shape());
    require_matrices("householder_product", "tau", tau.shape());
    const std::int64_t m = rows(a.shape()), n = cols(a.shape()), k = rows(tau.shape());
    if (m < n || n < k || cols(tau.shape()) != 1) {
        fail("householder_product", "a must be m x n and tau k x 1, with m >= n >= k, but they have shapes ", a.shape(),
             " and ", tau.shape());
    }
    (void)common_batch("householder_product", a.shape(), tau.shape(), m, n);
    const matrices weights(value_as<T, space>(tau));
    const matrices v(to_value<space>(tril(block(matrices(value_as<T, space>(a)), 0, 0, m, k), -1) + eye<T>(m, k)));
    const auto weighted = matrices(to_value<space>(weights * conj_transpose(v)));
    // The product is I - V S⁻¹ diag(τ) Vᴴ, where S is the unit upper triangle of diag(τ) Vᴴ V.
    const auto solved = substitute_silently(matmul(weighted, v), block(weighted, 0, 0, k, n), unit_upper);
    return with_extents<A::static_rows, A::static_cols>(matrices(to_value<space>(eye<T>(m, n) - matmul(v, solved))));
}

}  // namespace REAM_TARGET
}  // namespace ream

// The QR factorisation, with and without column pivoting.
#pragma once

#include <cstdint>
#include <tuple>

#include "../detail/ops/qr/adjoint.hpp"
#include "../detail/ops/qr/lapack.hpp"
#include "../detail/ops/qr/rewrite.hpp"
#include "cholesky.hpp"

namespace ream {

struct r_only_t {
    REAM_PER_TARGET explicit r_only_t() = default;
};
/// Asks `qr` for R alone, and saves forming Q.
inline constexpr r_only_t r_only{};

/// a = q r.
template <class Q, class R>
struct qr_result {
    Q q;
    R r;

    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(q, r); }
};

/// Column j of q r is column `permutation[j]` of a.
template <class Q, class R, class Permutation>
struct qr_pivoted_result {
    Q q;
    R r;
    Permutation permutation;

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

/// A = Q R, with orthonormal columns in Q and an upper triangular R whose diagonal is real. The signs are LAPACK's.
/// Any shape and rank will do; only NaN or infinity fails.
template <matrix_expression A>
auto qr(const A& a, factor_mode mode = reduced, qr_signs signs = qr_signs::householder) {
    const auto factors = detail::factor_qr("qr", a, {detail::qr_form_of(mode), signs});
    return qr_result<decltype(factors.q), decltype(factors.r)>{factors.q, factors.r};
}

/// The reduced factorisation, with a choice of signs.
template <matrix_expression A>
auto qr(const A& a, qr_signs signs) {
    return qr(a, reduced, signs);
}

/// The R of the reduced factorisation.
template <matrix_expression A>
auto qr(const A& a, r_only_t /*mode*/, qr_signs signs = qr_signs::householder) {
    return detail::factor_qr("qr", a, {detail::qr_form::r_only, signs}).r;
}

/// Column j of Q R is column `permutation[j]` of A, and the diagonal of R never grows in size.
template <matrix_expression A>
auto qr_pivoted(const A& a, factor_mode mode = reduced, qr_signs signs = qr_signs::householder) {
    return detail::factor_qr("qr_pivoted", a, {detail::qr_form_of(mode), signs, true});
}

/// The reduced factorisation with pivots, and a choice of signs.
template <matrix_expression A>
auto qr_pivoted(const A& a, qr_signs signs) {
    return qr_pivoted(a, reduced, signs);
}

/// The first n columns of H₁ … Hₖ, where Hⱼ = I - τⱼ vⱼ vⱼᴴ, as LAPACK's `geqrf` stores them: a is m x n, tau is k x 1,
/// m >= n >= k, and vⱼ is column j of a below the diagonal, with 1 on it.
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

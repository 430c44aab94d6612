// The QR factorisation, with and without column pivoting.
#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>

#include "qr/kernel.hpp"
#include "factor_mode.hpp"
#include "matrix_op.hpp"

namespace ream {

/// How the signs on the diagonal of R are chosen.
enum class qr_signs { householder, positive };
/// No entry on R's diagonal is negative, which makes the reduced factors of a full-rank matrix unique and smooth.
inline constexpr qr_signs positive_diagonal = qr_signs::positive;

struct r_only_t {
    REAM_PER_TARGET explicit r_only_t() = default;
};
/// Asks `qr` for R alone, and saves forming Q.
inline constexpr r_only_t r_only{};

template <class Q, class R>
struct qr_result {
    Q q;
    R r;

    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(q, r); }
};

template <class Q, class R, class Permutation>
struct qr_pivoted_result {
    Q q;
    R r;
    Permutation permutation;

    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(q, r, permutation); }
};

inline namespace REAM_TARGET {
namespace detail {

enum class qr_form : std::uint8_t { r_only, reduced, complete };

struct qr_options {
    qr_form form = qr_form::reduced;
    qr_signs signs = qr_signs::householder;
    bool pivots = false;
};

/// The outputs are those of `lanes::qr_operands`.
template <class T>
struct qr_op : matrix_op<T, true> {
    static constexpr const char* name = "qr";
    static constexpr int q_output = 0, r_output = 1, flips_output = 2, permutation_output = 5;
    qr_options options;

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::qr(lanes::qr_operands<V>(m), options.signs == qr_signs::positive);
    }
};

/// Q, whose siblings are the other outputs.
template <class T, class Space, bool Tracked>
[[nodiscard]] value qr_value(const failure_label& label, const value& a, qr_options options) {
    const shape& s = a.shape();
    require_matrices(label.caller, "a", s);
    const std::int64_t m = rows(s), n = cols(s), k = std::min(m, n);
    const std::int64_t inner = options.form == qr_form::complete ? m : k, pivots = options.pivots ? n : 0;
    const auto output = [&](std::int64_t row_count, std::int64_t col_count) {
        return result<T>(with_matrix(s, row_count, col_count));
    };
    return make_matrix_node<Space, Tracked>(
        qr_op<T>{{label}, options}, {a},
        {output(m, options.form == qr_form::r_only ? 0 : inner), output(inner, n), output(k, 1), output(n, m),
         output(1, pivots), result<std::int64_t>(with_matrix(s, pivots, 1))});
}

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
    return qr_pivoted_result<q_type, r_type, permutation_type>{
        q_type(q), r_type(q.sibling(qr_op<T>::r_output)), permutation_type(q.sibling(qr_op<T>::permutation_output))};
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

template <matrix_expression A>
auto qr_pivoted(const A& a, qr_signs signs) {
    return qr_pivoted(a, reduced, signs);
}

}  // namespace REAM_TARGET
}  // namespace ream

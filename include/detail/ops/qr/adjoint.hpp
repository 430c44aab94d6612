// The adjoint of A = Q R.
//
// With C = Qᴴ Q̄, W = R̄ Rᴴ - C, R₁ the first k columns of R, and Φ the lower triangle with its diagonal halved,
//
//     Ā = Q R̄ + [(Q̄ - Q C + Q Φ(Wᴴ - W)) R₁⁻ᴴ, 0].
//
// This is the rule of Seeger et al., "Auto-differentiating linear algebra", with Q R̄ taken out of the solve. So it
// covers wide matrices too, and a pivot that the loss does not depend on only ever divides exact zeros.
#pragma once

#include <cmath>
#include <optional>

#include "../../../ream/core/constants.hpp"
#include "../../autodiff/hidden_failure.hpp"
#include "../solve_triangular/adjoint.hpp"
#include "backward_op.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<reorder_columns_op<T>, Space> {
    [[nodiscard]] static term<T, Space, true> reorder(const value& x, const value& permutation, bool inverse) {
        return term<T, Space, true>(make_matrix_node<Space, true>(reorder_columns_op<T>{{}, inverse}, {x, permutation},
                                                                  {result<T>(x.shape())}));
    }

    [[gnu::noinline]] static void apply(backward_step& step) {
        using op = reorder_columns_op<T>;
        const backward<T, Space> b(step);
        const value y_bar = to_value<Space>(b.cotangent(op::y));
        b.add(op::x, reorder(y_bar, step.input(op::permutation), !b.template op<op>().inverse));
    }
};

template <class T, class Space>
struct rule<qr_pivots_op<T>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        using op = qr_pivots_op<T>;
        const backward<T, Space> b(step);
        const auto scaled_bar = b.cotangent(op::scaled_r);
        b.add(op::r, zero_guard(scaled_bar * stop_gradient(b.output(op::s)), scaled_bar));
    }
};

template <class T, class Space>
struct rule<qr_op<T>, Space> {
    using matrix = lazy<T, dynamic, dynamic, Space>;
    using cotangent = std::optional<matrix>;

    static void apply(backward_step& step);

private:
    [[nodiscard]] static value value_of(const matrix& x) { return value_as<T, Space>(x); }
    [[nodiscard]] static matrix conj_transposed(const matrix& x) { return conj_transpose(x); }

    /// Y R⁻ᴴ.
    [[nodiscard]] static matrix divide(const matrix& y, const matrix& r) {
        return conj_transposed(substitute_silently(r, conj_transposed(y), upper));
    }

    /// Φ(Wᴴ - W).
    [[nodiscard]] static matrix skew_triangle(const matrix& w) {
        const matrix skew = conj_transposed(w) - w;
        if constexpr (is_complex<T>) {
            return matrix(tril(skew) + tril(skew, -1)) * matrix(real_t<T>(0.5));
        } else {
            return tril(skew, -1);
        }
    }

    /// The node that checks the pivots of R, for an m x k matrix Q.
    [[nodiscard]] static qr_pivots_op<T> judge_of(const qr_op<T>& op, std::int64_t m, std::int64_t k) {
        // In a real square Q, the other columns determine the last column, even if its pivot is lost.
        return {{{op.caller, "has dependent columns, where its factors have no derivative"}},
                4 * std::sqrt(static_cast<real_t<T>>(m)) * lanes::epsilon<real_t<T>>,
                m == k && !is_complex<T> && op.options.signs == qr_signs::householder};
    }

    /// A row of flags, true for the first pivot that `judge` finds lost and for all later pivots.
    [[nodiscard]] static term<bool, Space, false> after_lost_pivot(const qr_pivots_op<T>& judge, const matrix& r1) {
        const std::int64_t k = rows(r1.shape());
        const auto sizes = untracked<real_t<T>, Space>(to_value<Space>(abs(untracked<T, Space>(value_of(r1)))));
        const auto lost = diagonal(sizes) <= judge.tolerance * transpose(max(sizes, -2));
        const auto counted = triu(untracked<real_t<T>, Space>(
            value_as<real_t<T>, Space>(full<real_t<T>>({judge.last_is_free ? k - 1 : k, k}, 1))));
        return untracked<bool, Space>(
            to_value<Space>(any(block(lost, 0, 0, rows(counted.shape()), 1) && counted != 0, -2)));
    }

    /// Ā for the reduced factors, by the formula at the top of this file. R and Q̄ are both multiplied by a power of
    /// two s, so that R̄ Rᴴ stays in range.
    [[nodiscard]] static matrix reduced_rule(const qr_op<T>& op, const matrix& q, const matrix& r, cotangent q_bar,
                                             const cotangent& r_bar) {
        const std::int64_t m = rows(q.shape()), k = cols(q.shape()), n = cols(r.shape());
        const qr_pivots_op<T> judge = judge_of(op, m, k);
        const matrix absent = block(r, 0, 0, 0, 0);
        const value judged = make_matrix_node<Space, true>(
            judge, {value_of(r), value_of(q_bar.value_or(absent)), value_of(r_bar.value_or(absent))},
            {result<T>(r.shape()), result<T>(with_matrix(r.shape(), 1, 1))});
        const matrix scaled_r(judged), r1 = block(scaled_r, 0, 0, k, k);

        cotangent c;
        if (q_bar) {
            q_bar = *q_bar * stop_gradient(matrix(judged.sibling(qr_pivots_op<T>::s)));
            c = matmul(conj_transposed(q), *q_bar);
        }
        // Wᴴ - W is the same for -C and for Cᴴ.
        matrix w = r_bar ? matrix(matmul(*r_bar, conj_transposed(scaled_r))) : conj_transposed(*c);
        if (r_bar && c) w = w - *c;
        const matrix psi = skew_triangle(w);
        if (c && m > k) {
            const matrix solved = divide(*q_bar + matmul(q, matrix(psi - *c)), r1);
            return r_bar ? matrix(solved + matmul(q, *r_bar)) : solved;
        }
        // Here Q̄ - Q C is zero.
        matrix h = divide(psi, r1);
        if (n > k) h = concat(h, matrix(zeros<T>(with_matrix(r.shape(), k, n - k))), -1);
        return matmul(q, r_bar ? matrix(h + *r_bar) : h);
    }

    // Returns the cotangent of Q₁, with that of the extra columns Q₂ of a complete Q moved onto it. The change of the
    // span of Q₂ gives -Q₂ Q̄₂ᴴ Q₁. Within that span, Householder's Q₂ turns as Q₂ = [0; I] + D Zᴴ requires, where
    // D = Q₁ - I and Z = D₂ D₁⁻¹ (Papanicolopulos, "Derivatives of the full QR factorisation"). The turn gives
    // (Q₂ + [-Zᴴ; I]) S Z, where S = skew(Q₂ᴴ Q̄₂) is the `twist`.
    [[nodiscard]] static matrix fold_complement(const qr_op<T>& op, const matrix& q, const matrix& q_bar,
                                                const value& flips) {
        const std::int64_t m = rows(q.shape()), k = rows(flips.shape());
        const matrix q1 = block(q, 0, 0, m, k), q2 = block(q, 0, k, m, m - k), q2_bar = block(q_bar, 0, k, m, m - k);
        const matrix overlap = matmul(conj_transposed(q2), q2_bar);
        const matrix twist = matrix(overlap - conj_transposed(overlap)) * matrix(real_t<T>(0.5));
        const qr_complement_op<T> judge{{{op.caller, "is where the extra columns of its complete Q jump"}}};
        const matrix signs(make_constant(make_matrix_node<Space, false>(
            judge, {flips, value_of(twist), value_of(q2_bar)}, {result<T>(with_matrix(q.shape(), 1, k))})));

        const matrix d1 = matrix(block(q1, 0, 0, k, k) * signs) - matrix(eye<T>(k));
        const value d1_q = qr_value<T, Space, true>({.caller = op.caller, .silent = true}, value_of(d1), {});
        const matrix zh = substitute_silently(matrix(d1_q.sibling(qr_op<T>::r)),
                                              matmul(conj_transposed(matrix(d1_q)), block(q2, 0, 0, k, m - k)), upper);
        const matrix t = matmul(twist, conj_transposed(zh)) * signs;
        const matrix turn = matmul(q2, t) + concat(matrix(product(zh, t, {true})), t, -2);
        const matrix moved = turn - matmul(q2, matmul(conj_transposed(q2_bar), q1));
        return block(q_bar, 0, 0, m, k) + zero_guard(moved, q2_bar);
    }
};

template <class T, class Space>
void rule<qr_op<T>, Space>::apply(backward_step& step) {
    using op_type = qr_op<T>;
    const backward<T, Space> b(step);
    const auto& op = b.template op<op_type>();
    const value& a = step.input(op_type::a);
    const std::int64_t m = rows(a.shape()), n = cols(a.shape()), k = std::min(m, n);
    if (k == 0) return;

    const value factors = op.options.form == qr_form::r_only
                              ? qr_value<T, Space, true>(op, a, {qr_form::reduced, op.options.signs})
                              : to_value<Space>(b.output(op_type::q));
    const matrix q(factors), r(factors.sibling(op_type::r));
    cotangent q_bar, r_bar;
    if (b.has_cotangent(op_type::q)) q_bar = b.cotangent(op_type::q);
    if (b.has_cotangent(op_type::r)) r_bar = triu(block(b.cotangent(op_type::r), 0, 0, k, n));
    if (q_bar && cols(q.shape()) > k) q_bar = fold_complement(op, q, *q_bar, factors.sibling(op_type::flips));

    matrix a_bar = reduced_rule(op, block(q, 0, 0, m, k), block(r, 0, 0, k, n), q_bar, r_bar);
    a_bar = q_bar && r_bar ? zero_guard(a_bar, *q_bar, *r_bar) : zero_guard(a_bar, q_bar ? *q_bar : *r_bar);
    // Columns of Q and rows of R from a lost pivot on have no derivative. The next sweep must be told of them.
    const auto undefined = after_lost_pivot(judge_of(op, m, k), block(r, 0, 0, k, k));
    const auto expose = [&](const cotangent& bar, const auto& marks) {
        if (bar)
            a_bar =
                matrix(with_undefined_entries<T, Space>(value_of(a_bar), a, value_of(*bar), to_value<Space>(marks)));
    };
    expose(q_bar, undefined);
    expose(r_bar, transpose(undefined));
    if (op.options.pivots) {
        const value permutation = factors.sibling(op_type::permutation);
        a_bar = rule<reorder_columns_op<T>, Space>::reorder(value_of(a_bar), permutation, true);
    }
    b.add(op_type::a, a_bar);
}

}  // namespace ream::inline REAM_TARGET::detail

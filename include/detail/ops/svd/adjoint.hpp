// The adjoint of A = U S Vᴴ.
//
// With J = skew(Uᴴ Ū), K = skew(Vᴴ V̄), F[i, j] = 1 / (s[j] - s[i]) off the diagonal and G[i, j] = 1 / (s[i] + s[j]),
//     Ā = U (diag(s̄) + F ∘ (J + K) + G ∘ (J - K)) Vᴴ + (I - U Uᴴ) Ū S⁻¹ Vᴴ + U S⁻¹ V̄ᴴ (I - V Vᴴ)
// (Townsend, "Differentiating the singular value decomposition", 2016; Wan and Zhang 2019 for the diagonal of G).
// A singular vector whose cotangent is zero contributes nothing. If a vector has a cotangent but no derivative, the
// matrix fails.
#pragma once

#include <algorithm>
#include <limits>
#include <optional>

#include "../../autodiff/equivalent.hpp"
#include "../spectrum/adjoint.hpp"
#include "../spectrum/resolvent_adjoint.hpp"
#include "op.hpp"
#include "rank_op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The poles of the formula above, and its denominators. Both depend on the singular values alone.
template <class R, class Space>
struct singular_gaps {
    using reals = lazy<R, dynamic, dynamic, Space>;
    using masks = lazy<bool, dynamic, dynamic, Space>;

    masks diagonal, tied, zero;
    /// s[j] - s[i], (s[i] + s[j]) / 2 and s. Each is infinite where a term is left out. Each is exactly 0 at a pole, so
    /// that a higher derivative cannot come out finite but wrong.
    reals differences, means, values;

    singular_gaps(const reals& s, double rounding, on_tie tie) : diagonal(eye<bool>(rows(s.shape()))) {
        constexpr R never = std::numeric_limits<R>::infinity();
        const R pole = tie == on_tie::mask ? never : 0;
        const auto fixed = stop_gradient(s);
        tied = abs(transpose(fixed) - fixed) <= 8 * rounding * leading_value(fixed) && !diagonal;
        zero = fixed <= rounding * leading_value(fixed);
        differences = unless(diagonal, never, unless(tied, pole, transpose(s) - s));
        const reals half = 0.5 * s;
        means = unless(zero && transpose(zero), pole, transpose(half) + half);
        values = unless(zero, 0, s);
    }

    static reals unless(const masks& replaced, R replacement, const reals& x) {
        return where(replaced, replacement, x);
    }
};

template <class T, class Space>
struct rule<svd_op<T>, Space> {
    using R = real_t<T>;
    using matrices = lazy<T, dynamic, dynamic, Space>;
    using reals = lazy<R, dynamic, dynamic, Space>;
    using masks = lazy<bool, dynamic, dynamic, Space>;

    static constexpr failure_label at_equal_values{
        "svd",
        "has equal singular values, whose vectors have no gradient; polar, nearest_rotation and pinv have one "
        "there, and on_tie::mask serves a loss on subspaces"};
    static constexpr failure_label beyond_mask{"svd",
                                               "has equal singular values, whose vectors have no second derivative; "
                                               "polar, nearest_rotation and pinv have one there"};
    static constexpr failure_label at_zero_value{"svd", "has a zero singular value, whose vectors have no gradient"};
    static constexpr failure_label at_extra_basis{
        "svd", "has several vectors beyond the reduced ones, of which only the span has a gradient"};

    /// U or V, and its cotangent. `x` holds the k columns that have singular values, and `extra` the other columns of a
    /// complete decomposition.
    struct side {
        matrices x, extra;
        std::optional<matrices> whole_bar, bar, extra_bar;

        side(const matrices& all, const std::optional<matrices>& all_bar, std::int64_t k)
            : x(slice(all, -1, 0, k)), extra(slice(all, -1, k, cols(all.shape()))), whole_bar(all_bar) {
            if (all_bar) bar = slice(*all_bar, -1, 0, k);
            if (all_bar && cols(all.shape()) > k) extra_bar = slice(*all_bar, -1, k, cols(all.shape()));
        }
    };

    static matrices conj_transposed(const matrices& x) { return conj_transpose(x); }
    static matrices skew(const matrices& x) { return 0.5 * (x - conj_transposed(x)); }
    static matrices overlaps(const matrices& x, const matrices& y) { return matmul(conj_transposed(x), y); }
    static auto peak(const matrices& x, axis_set axes) {
        return reduce<lanes::maximum_fn, R>(abs(stop_gradient(x)), axes);
    }
    static masks anywhere(const masks& x) { return any(x); }
    /// A row that marks the vectors with a cotangent.
    static masks used(const matrices& bar) { return peak(bar, only(row_axis)) != 0; }

    /// Fixing the phases turns each complex vector by an angle that depends on its anchor entry (lanes/anchor.hpp). The
    /// imaginary part of `felt` measures how the loss responds to that angle. This returns the cotangent that the
    /// anchors get as a result.
    static matrices through_anchors(const matrices& x, const matrices& felt) {
        const term<R, Space, false> marks(make_constant(
            make_matrix_node<Space, false>(anchors_op<T>{}, {value_as<T, Space>(x)}, {result<R>(x.shape())})));
        const matrices turn = 0.5 * (matrices(conj(felt)) - felt), anchors = marks;
        return anchors * matrices(divided(turn, sum(anchors * x, -2)));
    }
    /// xᴴ x̄ for each column x.
    static matrices felt_by(const matrices& x, const matrices& bar) { return sum(matrices(conj(x)) * bar, -2); }

    /// (I - X Xᴴ) X̄, and what the extra vectors add by staying orthogonal to X.
    static matrices outside(const side& v) {
        const matrices own = *v.bar - matmul(v.x, overlaps(v.x, *v.bar));
        return v.extra_bar ? matrices(own - matmul(v.extra, overlaps(*v.extra_bar, v.x))) : own;
    }

    /// Whether the loss depends on the individual extra vectors. Only their span has a derivative.
    static masks sees_extra_basis(const side& v) {
        const double rounding = 64 * default_rcond<T>(v.x.shape());
        return peak(skew(overlaps(v.extra, *v.extra_bar)), matrix_axes) > rounding * peak(*v.extra_bar, matrix_axes);
    }

    /// Another form of the vectors' terms, for higher derivatives of a square or tall A at a pole. It treats V as the
    /// eigenvectors of Aᴴ A, with U = A V S⁻¹. That is less accurate, but differentiates only the vectors that are
    /// used. The row `tied` marks the vectors that must not be differentiated.
    static matrices beside_ties(const matrices& a, const side& u, const side& v, const reals& s,
                                const singular_gaps<R, Space>& gaps) {
        using limits = std::numeric_limits<R>;
        const reals factor = unit_factor<T, Space>(value_as<T, Space>(a)), sizes = s * factor,
                    across = transpose(sizes);
        const matrices b = a * matrices(factor), none = zeros<T>({1, 1}), u_bar = u.bar.value_or(none);
        const reals halves = reals(across - sizes) * reals(0.5 * reals(across + sizes));
        const reals half_gaps =
            gaps.unless(gaps.diagonal, limits::infinity(), gaps.unless(gaps.tied, limits::quiet_NaN(), halves));
        const masks tied = any(gaps.tied, -2);
        const resolvent<T, Space> r{value_as<T, Space>(overlaps(b, b)), value_as<T, Space>(v.x),
                                    make_constant(value_as<R, Space>(half_gaps)), value_as<bool, Space>(tied)};
        const matrices t = divided(r.without_tied(broadcast_to(u_bar, u.x.shape())), matrices(across));
        const matrices x_bar = v.bar.value_or(none) + r.without_tied(overlaps(b, t));
        const matrices turned = t - matrices(u.x * matrices(real(felt_by(u.x, t))));
        const matrices g = matmul(b, r.gradient(x_bar));
        return matrices(matrices(matmul(turned, conj_transposed(v.x)) + g) + g) * matrices(factor);
    }

    /// The terms of Ā that come from Ū and V̄, with the guards that fail a matrix which has no derivative.
    static matrices vector_terms(const matrices& input, side u, side v, const reals& s, on_tie tie) {
        const shape a = input.shape();
        const singular_gaps<R, Space> gaps(s, default_rcond<T>(a), tie);
        const bool tall = rows(a) > cols(a), wide = rows(a) < cols(a);
        const matrices nothing = zeros<T>({1, 1});
        const std::optional<matrices> given_v_bar = v.bar;
        const masks none = full(with_matrix(a, 1, 1), false);
        const masks u_used = u.bar ? used(*u.bar) : none, v_used = v.bar ? used(*v.bar) : none;
        // When a singular value passes through zero, its u changes sign. Its v stays smooth, unless it joins the null
        // space of a wide A.
        masks at_zero = anywhere(transpose(gaps.zero) && (wide ? masks(u_used || v_used) : u_used));
        const masks is_used = u_used || v_used, uses_tie = anywhere(gaps.tied && is_used);
        const masks at_tie = tie == on_tie::mask ? none : uses_tie;
        // The zero guard keeps the poles of a matrix that the loss does not use out of the next derivative.
        const auto over = [u_bar = u.whole_bar.value_or(nothing), v_bar = v.whole_bar.value_or(nothing)](
                              const matrices& x, const reals& divisor) -> matrices {
            return divided(zero_guard(x, u_bar, v_bar), matrices(divisor));
        };

        if constexpr (is_complex<T>) {
            const matrices felt = (u.bar ? felt_by(u.x, *u.bar) : nothing) + (v.bar ? felt_by(v.x, *v.bar) : nothing);
            const matrices untied = tie == on_tie::mask ? felt : matrices(where(any(gaps.tied, -2), 0, felt));
            v.bar = v.bar.value_or(nothing) + through_anchors(v.x, untied);
            if (side& longer = tall ? u : v; longer.extra_bar) {
                longer.extra_bar =
                    *longer.extra_bar + through_anchors(longer.extra, felt_by(longer.extra, *longer.extra_bar));
            }
        }
        const matrices j = u.bar ? skew(overlaps(u.x, *u.bar)) : nothing;
        const matrices k = v.bar ? skew(overlaps(v.x, *v.bar)) : nothing;
        // `through_anchors` has made the diagonal of K equal to that of -J. The latter is used here, because it is
        // exactly zero for a u with no cotangent.
        const matrices j_minus_k = j - matrices(where(gaps.diagonal, matrices(-j), k));
        const matrices vh = conj_transposed(v.x),
                       core = over(j + k, gaps.differences) + over(0.5 * j_minus_k, gaps.means);
        matrices a_bar = matmul(u.x, matmul(core, vh));
        if (tall && u.bar) a_bar = a_bar + matmul(over(outside(u), transpose(gaps.values)), vh);
        if (wide && v.bar) a_bar = a_bar + matmul(u.x, over(conj_transposed(outside(v)), gaps.values));

        // `form` is the expression that the next sweep differentiates in place of Ā.
        matrices form = a_bar;
        if (!(tall ? u : v).extra_bar) {
            const matrices other = wide ? conj_transposed(beside_ties(conj_transposed(input), v, u, s, gaps))
                                        : beside_ties(input, u, v, s, gaps);
            // With `on_tie::mask`, a matrix whose vectors have no cotangent keeps the usual formula. Its tied vectors
            // then have a tangent, which serves a loss that is zero at this point.
            const masks has_pole = anywhere(gaps.tied) || anywhere(gaps.zero);
            form = where(tie == on_tie::mask ? masks(has_pole && anywhere(is_used)) : has_pole, other, a_bar);
        }
        // `on_tie::mask` is exact to first order only.
        if (tie == on_tie::mask) form = fail_where(uses_tie, beyond_mask, form);
        const value computed = value_as<T, Space>(a_bar);
        a_bar = differentiated_as<T, Space>(computed, value_as<T, Space>(form), computed);
        const masks ties = tie == on_tie::mask ? none : masks(any(gaps.tied, -2)), poles = ties || transpose(gaps.zero);
        const auto expose = [&](const std::optional<matrices>& bar, const masks& marks) {
            if (!bar) return;
            a_bar = matrices(with_undefined_entries<T, Space>(value_as<T, Space>(a_bar), value_as<T, Space>(input),
                                                              value_as<T, Space>(*bar), value_as<bool, Space>(marks)));
        };
        expose(u.bar, poles);
        expose(given_v_bar, wide ? poles : ties);

        if (const side& longer = tall ? u : v; longer.extra_bar) {
            at_zero = at_zero || masks(anywhere(gaps.zero) && anywhere(used(*longer.extra_bar)));
            if (cols(longer.extra.shape()) > 1) a_bar = fail_where(sees_extra_basis(longer), at_extra_basis, a_bar);
        }
        return fail_where(at_tie, at_equal_values, fail_where(at_zero, at_zero_value, a_bar));
    }

    [[gnu::noinline]] static void apply(backward_step& step) {
        using op = svd_op<T>;
        const backward<T, Space> b(step);
        const shape a = b.input(op::a).shape();
        const std::int64_t k = std::min(rows(a), cols(a));
        if (k == 0) return;
        const auto cotangent = [&](typename op::slot output) {
            return b.has_cotangent(output) ? std::optional<matrices>(b.cotangent(output)) : std::nullopt;
        };
        const std::optional<matrices> u_bar = cotangent(op::u), vh_bar = cotangent(op::vh);
        const side u(b.output(op::u), u_bar, k);
        const side v(conj_transposed(b.output(op::vh)), vh_bar ? std::optional(conj_transposed(*vh_bar)) : std::nullopt,
                     k);
        const matrices nothing = zeros<T>({1, 1});
        const value s(step.n, step.n.output_at(op::s));
        if (b.has_cotangent(op::s)) {
            const spectrum_steps<T, Space> steps{
                b.template op<op>().caller, true,
                step.input(op::a),          s,
                value_as<T, Space>(u.x),    to_value<Space>(slice(b.output(op::vh), -2, 0, k))};
            b.add(op::a, matrices(steps.gradient(step.sweep, step.cotangents[s.output()])));
        }
        if (!u_bar && !vh_bar) return;
        b.add(op::a, zero_guard(vector_terms(b.input(op::a), u, v, reals(s), b.template op<op>().tie),
                                u_bar.value_or(nothing), vh_bar.value_or(nothing)));
    }
};

}  // namespace ream::inline REAM_TARGET::detail

// The kernels that apply a real function f to the eigenvalues w of a Hermitian matrix, and that compute the divided
// differences of f in forms that do not cancel.
#pragma once

#include <cstdint>

#include "../../lanes/team.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// `given` is a user's function, whose values other nodes compute. `at_least` is max(w, c) for a constant c.
enum class function_kind : std::uint8_t { sqrt, inv_sqrt, log, exp, whole_power, fractional_power, given, at_least };

struct scalar_function {
    function_kind kind;
    /// The exponent of a power, or the lower bound c of `at_least`.
    double exponent = 0;
};

/// Writes f(w) for the ascending w, or NaN if the matrix fails. Takes the eigensolver's status and returns the final
/// one. `given` is read only for a user's function, whose values it holds.
template <class R>
REAM_INLINE R map_eigenvalues(scalar_function f, matrix<R> w, matrix<R> given, R status, matrix<R> values) {
    const index n = w.rows;
    if (n == 0) return status;
    const bool is_root = f.kind == function_kind::sqrt || (f.kind == function_kind::fractional_power && f.exponent > 0);
    // Rounding leaves the zero eigenvalues of a semidefinite matrix on either side of zero.
    const R lowest = R(-8 * epsilon<R>) * as_lane<R>(n) * w(n - 1, 0);
    mask_of<R> outside(false), overflows(false);
    for (index i = 0; i < n; ++i) {
        R x = w(i, 0), y(0);
        if (is_root) x = select(x < R(0) && x >= lowest, R(0), x);
        switch (f.kind) {
            case function_kind::sqrt: y = sqrt(x); break;
            case function_kind::inv_sqrt: y = R(1) / sqrt(x); break;
            case function_kind::log: y = log(x); break;
            case function_kind::exp: y = exp(x); break;
            case function_kind::given: y = given(i, 0); break;
            case function_kind::at_least: y = larger(x, R(static_cast<scalar_of<R>>(f.exponent))); break;
            default: y = pow(x, R(static_cast<scalar_of<R>>(f.exponent)));
        }
        outside = outside || y != y || (!is_finite(y) && (x == R(0) || mask_of<R>(f.kind == function_kind::given)));
        overflows = overflows || !is_finite(x) || !is_finite(y);
        values.set(i, 0, y);
    }
    const R own = select(outside, as_lane<R>(status_undefined), select(overflows, as_lane<R>(status_overflow), R(0)));
    status = select(status != R(0), status, own);
    if (any(status != R(0))) fill_lanes(values, status != R(0), poison<R>());
    return status;
}

/// (aᵖ - bᵖ) / (a - b) for a ≥ b, given aᵖ⁻¹ and bᵖ⁻¹.
template <class R>
REAM_INLINE R power_difference(R p, R a, R b, R lowered_a, R lowered_b) {
    const auto a_leads = abs(a) >= abs(b);
    const R large = select(a_leads, a, b), small = select(a_leads, b, a);
    const R lowered = select(a_leads, lowered_a, lowered_b);
    const R r = (small - large) / large;
    // The logarithm of the ratio of the powers: NaN or infinite unless a and b have one sign.
    const R t = p * select(r > R(-0.5), log1p(r), log(small / large));
    const R half_gap = a * R(0.5) - b * R(0.5);
    const R apart = (a * R(0.5) / half_gap) * lowered_a - (b * R(0.5) / half_gap) * lowered_b;
    return select(a == b, p * lowered, select(abs(t) < R(1), lowered * (expm1(t) / r), apart));
}

template <class R, class Team>
[[gnu::noinline]] REAM_PORTABLE void power_differences(scalar_function f, matrix<R> w, matrix<R> gamma,
                                                       matrix<R> curvature, Team team) {
    if (f.exponent == 0 || f.exponent == 1) {
        team.each(w.rows, w.rows, [&](index i, index j) { gamma.set(i, j, R(f.exponent == 0 ? 0.0F : 1.0F)); });
        return team.each(w.rows, [&](index i) { curvature.set(i, 0, R(0)); });
    }
    const auto lane_of = [](double x) { return R(static_cast<scalar_of<R>>(x)); };
    const auto eigenvalue = [&](index i) {
        return f.kind == function_kind::whole_power ? w(i, 0) : larger(w(i, 0), R(0));
    };
    const R p = lane_of(f.exponent);
    const matrix<R> lowered = curvature;
    team.each(w.rows, [&](index i) {
        lowered.set(i, 0, pow(eigenvalue(i), lane_of(f.exponent - 1)));
        gamma.set(i, i, p * lowered(i, 0));
    });
    team.each_below(w.rows, 0, [&](index i, index j) {
        gamma.set(i, j, power_difference(p, eigenvalue(i), eigenvalue(j), lowered(i, 0), lowered(j, 0)));
        gamma.set(j, i, gamma(i, j));
    });
    const R factor = lane_of(f.exponent * (f.exponent - 1));
    team.each(w.rows, [&](index i) { curvature.set(i, 0, factor * pow(eigenvalue(i), lane_of(f.exponent - 2))); });
}

/// `divided_differences` for f(w) = max(w, least). At the kink, f′ is taken as ½, the mean of the two slopes.
template <class R, class Team>
REAM_INLINE void clamp_differences(R least, matrix<R> w, matrix<R> values, matrix<R> gamma, matrix<R> curvature,
                                   Team team) {
    team.each(w.rows, [&](index i) { curvature.set(i, 0, R(0)); });
    team.each(w.rows, w.rows, [&](index i, index j) {
        const R a = w(i, 0), b = w(j, 0), slope = select(a == least, R(0.5), select(a > least, R(1), R(0)));
        gamma.set(i, j, select(a == b, slope, (values(i, 0) - values(j, 0)) / (a - b)));
    });
}

/// Γ[i, j] = (f(w[i]) - f(w[j])) / (w[i] - w[j]), which is f′ at a tie, and the column f″(w). w is ascending.
template <class R, class Team>
REAM_INLINE void divided_differences(scalar_function f, matrix<R> w, matrix<R> values, matrix<R> gamma,
                                     matrix<R> curvature, Team team) {
    using kind = function_kind;
    if (f.kind == kind::whole_power || f.kind == kind::fractional_power) {
        return power_differences(f, w, gamma, curvature, team);
    }
    if (f.kind == kind::at_least)
        return clamp_differences(R(static_cast<scalar_of<R>>(f.exponent)), w, values, gamma, curvature, team);
    team.each(
        w.rows, [&](index i) __attribute__((always_inline)) {
            const R a = w(i, 0), fa = values(i, 0);
            R slope = fa, bend = fa;
            if (f.kind == kind::sqrt) {
                slope = R(0.5) / fa;
                bend = R(-0.5) * slope / a;
            } else if (f.kind != kind::exp) {
                const R inverse = R(1) / a;
                slope = f.kind == kind::log ? inverse : R(-0.5) * fa * inverse;
                bend = R(f.kind == kind::log ? -1.0F : -1.5F) * slope * inverse;
            }
            gamma.set(i, i, slope);
            curvature.set(i, 0, bend);
        });
    team.each_below(
        w.rows, 0, [&](index i, index j) __attribute__((always_inline)) {
            const R a = w(i, 0), fa = values(i, 0), b = w(j, 0), fb = values(j, 0), gap = a - b;
            R difference(0);
            if (f.kind == kind::sqrt) {
                difference = R(1) / (fa + fb);
            } else if (f.kind == kind::inv_sqrt) {
                difference = -(fa * fb) * (fa * (fb / (fa + fb)));
            } else if (f.kind == kind::log) {
                const R r = gap / b;
                difference = select(is_finite(r), log1p(r), fa - fb) / gap;
            } else {
                difference = fa * (expm1(-gap) / -gap);
            }
            difference = select(gap == R(0), gamma(i, i), difference);
            gamma.set(i, j, difference);
            gamma.set(j, i, difference);
        });
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

// Kernels for the derivatives of a function f of a Hermitian matrix. In the basis of eigenvectors, a derivative only
// multiplies the entries of its directions by divided differences of f (Daleckii and Krein 1965). w is the column of
// eigenvalues, Γ holds the first divided differences, and ∘ is the elementwise product.
#pragma once

#include <cstdint>

#include "../../lanes/team.hpp"
#include "../../lanes/zero.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// What `weigh` computes. In order: Γ ∘ herm(X), Γ ∘ skew(X), or X with column j multiplied by Γ[j, j].
enum class weighing : std::uint8_t { hermitian, skew, columns };

/// Handles the `undefined` lanes, whose weights are not finite, so that there is no derivative. Their results become
/// NaN. A lane fails only if its direction is not zero, as `changes` says; in the others a later `zero_guard` clears
/// the NaN. Returns the status.
template <class V, class Team>
REAM_INLINE real_of<V> settle_undefined(mask_of<V> undefined, mask_of<V> changes, matrix<V> result, Team team) {
    poison_by(team, result, undefined);
    return select(undefined && changes, as_lane<V>(status_no_derivative), real_of<V>(0));
}

/// Multiplies X by the weights Γ, which are real and symmetric, in the way that `how` says. Returns the status.
template <class V, class Team>
REAM_INLINE real_of<V> weigh(weighing how, matrix<V> x, matrix<real_of<V>> gamma, matrix<V> result, Team team) {
    using R = real_of<V>;
    mask_of<V> finite(true);
    if (how == weighing::columns) {
        team.each(
            x.cols, [&](index j) __attribute__((always_inline)) {
                const R weight = gamma(j, j);
                finite = finite && is_finite(weight);
                for (index i = 0; i < x.rows; ++i) result.set(i, j, x(i, j) * weight);
            });
    } else {
        const R parity(how == weighing::hermitian ? 1.0F : -1.0F), half(0.5);
        team.each_below(
            x.rows, 1, [&](index i, index j) __attribute__((always_inline)) {
                const R weight = gamma(i, j);
                const V entry = (x(i, j) * half + conj(x(j, i)) * (parity * half)) * weight;
                finite = finite && is_finite(weight);
                result.set(j, i, conj(entry) * parity);
                result.set(i, j, entry);
            });
    }
    finite = team.all_agree(finite);
    return all(finite) ? R(0) : settle_undefined(!finite, !all_zero(x), result, team);
}

/// The second divided differences of f, from the ascending w, the first differences Γ, and the column f″(w).
template <class R>
struct second_differences {
    matrix<R> w, gamma, curvature;

    /// f[w[low], w[middle], w[high]], for low ≤ middle ≤ high. The difference quotient has an error of ε / gap, and the
    /// mean of f″ / 2 an error of gap². So the better of the two is good to about ε^(2/3).
    [[nodiscard]] REAM_INLINE R operator()(index low, index middle, index high) const {
        const R gap = w(high, 0) - w(low, 0), size = larger(abs(w(high, 0)), abs(w(low, 0)));
        const R upper = gamma(high, middle), lower = gamma(middle, low), rise = upper - lower;
        const R mean = (curvature(low, 0) + curvature(middle, 0) + curvature(high, 0)) * R(scalar_of<R>(1.0 / 6));
        const R slopes = abs(upper) + abs(lower), rounding = R(16 * epsilon<R>) * (slopes + size * abs(mean));
        const R cube_root_of_epsilon(sizeof(scalar_of<R>) == 4 ? 0x1p-8F : 0x1p-18F);
        const auto consistent = abs(mean * gap - rise) <= rounding && is_finite(rounding);
        // A user's f′ may carry more rounding than `consistent` allows.
        const auto close = gap <= cube_root_of_epsilon * size && abs(rise) <= cube_root_of_epsilon * slopes;
        return select(gap == R(0) || consistent || close, mean, rise / gap);
    }
};

/// M[i, j] = Σ f[w[i], w[k], w[j]] (E[i, k] Z[k, j] + Z[i, k] E[k, j]) over k, on the Hermitian parts of E and Z.
/// Returns the status.
template <class V, class Team>
[[gnu::noinline]] REAM_PORTABLE real_of<V> weigh_pair(matrix<V> e, matrix<V> z, const second_differences<real_of<V>>& f,
                                                      matrix<V> result, Team team) {
    using R = real_of<V>;
    const auto hermitian = [](matrix<V> x, index i, index j) { return x(i, j) * R(0.5) + conj(x(j, i)) * R(0.5); };
    mask_of<V> finite(true);
    team.each_below(
        e.rows, 1, [&](index i, index j) __attribute__((always_inline)) {
            V sum(0);
            for (index k = 0; k < e.rows; ++k) {
                const R weight = f(k < j ? k : j, k < j ? j : (k < i ? k : i), k < i ? i : k);
                finite = finite && is_finite(weight);
                sum = sum + hermitian(e, i, k) * weight * hermitian(z, k, j) +
                      hermitian(z, i, k) * weight * hermitian(e, k, j);
            }
            result.set(j, i, conj(sum));
            result.set(i, j, sum);
        });
    finite = team.all_agree(finite);
    return all(finite) ? R(0) : settle_undefined(!finite, !all_zero(e) && !all_zero(z), result, team);
}

/// The third divided differences of f, from the second ones and the column f‴(w).
template <class R>
struct third_differences {
    second_differences<R> second;
    matrix<R> thirds;

    /// f[w[i], w[j], w[k], w[l]], for indices in any order. The difference quotient has an error of ε / gap², and the
    /// mean of f‴ / 6 an error of gap². So the better of the two is good to about √ε.
    [[nodiscard]] REAM_INLINE R operator()(index i, index j, index k, index l) const {
        index at[] = {i, j, k, l};
        for (int end = 3; end > 0; --end) {
            for (int m = 0; m < end; ++m) {
                const index low = at[m] < at[m + 1] ? at[m] : at[m + 1];
                at[m + 1] += at[m] - low;
                at[m] = low;
            }
        }
        const R gap = second.w(at[3], 0) - second.w(at[0], 0);
        const R size = larger(abs(second.w(at[3], 0)), abs(second.w(at[0], 0)));
        const R upper = second(at[1], at[2], at[3]), lower = second(at[0], at[1], at[2]), rise = upper - lower;
        const R mean = (thirds(i, 0) + thirds(j, 0) + thirds(k, 0) + thirds(l, 0)) * R(scalar_of<R>(1.0 / 24));
        const R slopes = abs(second.gamma(at[3], at[2])) + abs(second.gamma(at[1], at[0]));
        const R rounding = R(16 * epsilon<R>) * (slopes + size * (abs(upper) + abs(lower)));
        const auto consistent = abs(mean * gap - rise) * gap <= rounding && is_finite(rounding);
        const R narrow(fourth_root_of_epsilon<R>);
        const auto steady = abs(thirds(at[3], 0) - thirds(at[0], 0)) <= R(24) * narrow * abs(mean);
        const auto close = gap <= narrow * size && steady;
        return select(gap == R(0) || consistent || close, mean, rise / gap);
    }
};

/// M[i, j] = Σ f[w[i], w[k], w[l], w[j]] X[i, k] Y[k, l] Z[l, j], summed over k, l and the six ways to assign the three
/// Hermitian matrices in x to X, Y and Z. Returns the status.
template <class V, class Team>
[[gnu::noinline]] REAM_PORTABLE real_of<V> weigh_triple(const matrix<V> (&x)[3], const third_differences<real_of<V>>& f,
                                                        matrix<V> result, Team team) {
    using R = real_of<V>;
    const index n = result.rows;
    mask_of<V> finite(true);
    team.each_below(
        n, 1, [&](index i, index j) __attribute__((always_inline)) {
            V sum(0);
            for (index pair = 0; pair < n * n; ++pair) {
                const index k = pair / n, l = pair % n;
                const R weight = f(i, k, l, j);
                finite = finite && is_finite(weight);
                for (int first = 0; first < 3; ++first) {
                    const matrix<V> y = x[(first + 1) % 3], z = x[(first + 2) % 3];
                    sum = sum + x[first](i, k) * weight * (y(k, l) * z(l, j) + z(k, l) * y(l, j));
                }
            }
            result.set(j, i, conj(sum));
            result.set(i, j, sum);
        });
    finite = team.all_agree(finite);
    if (all(finite)) return R(0);
    return settle_undefined(!finite, !all_zero(x[0]) && !all_zero(x[1]) && !all_zero(x[2]), result, team);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

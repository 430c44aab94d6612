// The weights W[i, j] = (w̄[i] - w̄[j]) / (w[i] - w[j]) of a second derivative through sorted eigenvalues or singular
// values w, with their limits at ties. autodiff/poles.hpp explains blanks and probes.
//
// For a loss f that is symmetric in the values, W[i, j] tends to fᵢᵢ - fᵢⱼ at a tie (Lewis and Sendov, "Twice
// differentiable spectral functions", 2001). A probe that moves two neighbours apart by equal steps finds that limit,
// with an error of the order of their gap squared. Any other close pair takes the mean of the limits of the gaps
// between them, weighted by their widths. Singular values are followed by one more value, a fixed zero whose cotangent
// is zero.
#pragma once

#include <cstdint>

#include "../../autodiff/poles.hpp"
#include "../matmul/adjoint.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

template <class R, class Space>
class spectrum_gaps {
    using tests = pole_tests<R, Space>;
    using numbers = typename tests::numbers;
    using flags = typename tests::flags;
    using reals = lazy<R, dynamic, dynamic, Space>;

public:
    /// The blanks of a question. The first two are columns with an entry for each gap between neighbours, and the
    /// others are 1 x 1 masks.
    /// - limits: the limit of the quotient across the gap.
    /// - by_limit: that limit replaces the quotient.
    /// - undefined: there is no second derivative, so the matrix fails.
    /// - leaves_step: tied values are used outside this step of a loop.
    enum blank : std::size_t { limits, by_limit, undefined, leaves_step };

    /// `matrix` is the shape of the matrix that was decomposed.
    spectrum_gaps(const value& values, bool are_singular, const shape& matrix)
        : w_(values),
          ends_in_zero_(are_singular),
          size_(rows(values.shape())),
          gaps_(size_ - (are_singular ? 0 : 1)),
          rounding_(8 * tests::epsilon * static_cast<R>(std::max(rows(matrix), cols(matrix)))) {}

    [[nodiscard]] pooled_vector<value> blanks() const {
        const shape each = with_matrix(w_.shape(), gaps_, 1), one = with_matrix(w_.shape(), 1, 1);
        return {make_blank<R>(each), make_blank<bool>(each), make_blank<bool>(one), make_blank<bool>(one)};
    }

    [[nodiscard]] flags has_tie() const { return tests::held(any(is_tied())); }

    /// Tells the probes how to move these values. Neighbouring gaps share a value, so the even gaps and the odd gaps
    /// each have a probe of their own.
    void add_site(pooled_vector<probe_site>& sites, const value& matrix, const value& w_bar) const {
        probe_site& site = sites.emplace_back(probe_site{matrix, w_bar, &cotangents_of<R, Space>::algebra});
        const numbers close = tests::held(where(is_close(), R(1), R(0)));
        for (std::int64_t parity = 0; parity < std::min<std::int64_t>(gaps_, 2); ++parity) {
            const auto parting = table(size_, gaps_, [&](std::int64_t i, std::int64_t gap) {
                if (gap % 2 != parity || (i != gap && i != gap + 1)) return 0.0;
                return gap + 1 == size_ ? -1.0 : i == gap ? -0.5 : 0.5;
            });
            site.step(parity == 0 ? probe::even_pairs : probe::odd_pairs) = stepwise<Space>(matmul(parting, close));
        }
        site.step(probe::spectra_check) = value_as<R, Space>(full<R>(w_.shape(), 1));
        const numbers ranks = table(size_, 1, [](std::int64_t i, std::int64_t) { return i + 1; });
        site.nearby = {w_, stepwise<Space>(numbers(w_) + rounding_ * largest() * ranks)};
    }

    /// The values of the blanks. `has_tangent` says that the adjoint sends on a tangent of the values, which can carry
    /// NaN out of the step of a loop.
    [[nodiscard]] pooled_vector<value> answer(const pole_inquiry& inquiry, bool has_tangent) const {
        const auto response = [&](probe which) { return stepwise<Space>(tests::response(inquiry, which)); };
        const flags is_even =
            tests::held(table(gaps_, 1, [](std::int64_t gap, std::int64_t) { return 1 - gap % 2; }) > R(0));
        const auto limits_from = [&](const value& even, const value& odd) -> reals {
            return where(is_even, rises(even), rises(odd));
        };
        const reals own =
            limits_from(tests::own_slope(inquiry, probe::even_pairs), tests::own_slope(inquiry, probe::odd_pairs));
        const numbers slope = fixed(limits_from(response(probe::even_pairs), response(probe::odd_pairs)));
        const value w_bar = inquiry.cotangent(), check = response(probe::spectra_check);
        const numbers gap = fixed(rises(w_)), rise = fixed(rises(w_bar)),
                      curvature = tests::held(abs(slope) + larger_ends(check));
        const numbers overall = tests::held(max(tests::held(abs(numbers(check)))) + curvature);
        const numbers terms =
            tests::held(larger_ends(to_value<Space>(tests::size_of_terms(inquiry))) + larger_ends(w_) * curvature);
        // If the tied values are only rounding errors, as in a sum of cubes at zero, neither the quotient nor the limit
        // need mean anything. So a mismatch that is negligible beside the overall curvature is accepted.
        const flags tied = is_tied(),
                    is_negligible = tests::held(tied && abs(rise - slope * gap) <=
                                                            tests::widest_gap * tests::widest_gap * overall * abs(gap));
        const flags explained =
            tests::held(is_negligible || (is_close() && tests::explains(slope, rise, gap, terms, curvature)));

        value is_smooth = to_value<Space>(explained);
        if (inquiry.is_checked()) {
            const numbers steps =
                fixed(rises(inquiry.probed.factors_of(inquiry.question, probe::spectra_check, w_.type())));
            const numbers found = fixed(rises(check)), miss = tests::held(abs(found - slope * steps));
            // Where the loss is flat, a gap that rounding has opened can change the curvature by as much as its whole
            // size. So a miss is accepted if it is about as large as the change that such a gap makes.
            const value drift =
                stepwise<Space>(numbers(tests::or_zeros(inquiry, inquiry.response_nearby())) - numbers(check));
            const flags only_drifts = tests::held(gap != R(0) && miss <= R(8) * larger_ends(drift));
            is_smooth = stepwise<Space>(explained && (only_drifts || (!tied && R(16) * miss <= overall) ||
                                                      tests::confirms(slope, found, steps, overall)));
        }
        // In a loop, move all that the step reads. If the loss is symmetric within the step, the cotangents of tied
        // values move apart only as the values do. Otherwise the values are used outside the step.
        const value outside = response(probe::outside),
                    moved = tests::or_zeros(inquiry, inquiry.tangent_from_outside());
        const numbers noise = tests::held(
            256 * tests::epsilon * (terms + larger_ends(outside) + curvature * larger_ends(moved)) + abs(slope * gap));
        const flags leaves =
            tests::held(any(tests::held(tied && abs(fixed(rises(outside)) - slope * fixed(rises(moved))) > noise)));
        // The sweep of a probe sends no NaN out of a loop, so it cannot learn whether the values are dropped outside.
        if (!inquiry.may_fail() && inquiry.sweep.is_in_loop()) is_smooth = stepwise<Space>(flags(is_smooth) && !leaves);
        const flags is_broken = tests::held(tied && !flags(is_smooth));
        const flags may_be_dropped = tests::held(!any(tests::held(numbers(w_bar) != R(0))) && has_tangent);
        return {stepwise<Space>(where(is_broken, tests::nan, where(flags(is_smooth), own, R(0)))),
                stepwise<Space>(flags(is_smooth) || is_broken),
                stepwise<Space>(any(is_broken) || (leaves && !may_be_dropped)), stepwise<Space>(leaves)};
    }

    /// W, whose diagonal is zero. For singular values it has one more row and column, for the fixed zero.
    [[nodiscard]] reals weights(const value& w_bar, const pooled_vector<value>& blanks) const {
        const flags diagonal = tests::held(eye<bool>(gaps_ + 1));
        // Both differences are halved, since a whole one may overflow.
        const auto differences = [&](const value& x) -> reals {
            const reals half = reals(0.5) * with_end(x);
            return transpose(half) - half;
        };
        const reals quotients = divided(differences(w_bar), differences(w_));
        const reals shares = in_proportion(rises(w_)),
                    by_quotient = tests::held(where(flags(blanks[by_limit]), R(0), R(1)));
        const reals means = divided(over_spans(shares * reals(blanks[limits])), over_spans(shares));
        const flags is_cluster = tests::held(fixed(over_spans(by_quotient)) == R(0));
        return reals(stepwise<Space>(where(diagonal, R(0), where(is_cluster, means, quotients))));
    }

    /// W⁺[i, j] = (s̄[i] + s̄[j]) / (s[i] + s[j]) for singular values s, from `own`, the column of s̄ / s.
    [[nodiscard]] reals weights_of_sums(const reals& own) const {
        const reals shares = in_proportion(reals(w_)), weighed = scaled(own, shares);
        return divided(reals(weighed + transpose(weighed)), reals(shares + transpose(shares)));
    }

private:
    template <class Entry>
    [[nodiscard]] static numbers table(std::int64_t row_count, std::int64_t col_count, const Entry& entry) {
        const result_type type = result<R>({row_count, col_count});
        const value literal = make_literal(type, bytes_of(type));
        auto* next = reinterpret_cast<R*>(storage_of(literal).layout.base);
        for (std::int64_t i = 0; i < row_count * col_count; ++i)
            next[i] = static_cast<R>(entry(i / col_count, i % col_count));
        return numbers(literal);
    }

    [[nodiscard]] static numbers fixed(const reals& x) { return numbers(make_constant(value_as<R, Space>(x))); }

    /// The column, followed by the fixed zero if it belongs to singular values.
    [[nodiscard]] reals with_end(const value& column) const {
        if (!ends_in_zero_) return reals(column);
        return concat(reals(column), reals(zeros<R>(with_matrix(column.shape(), 1, 1))), -2);
    }

    /// For each gap, the entry after it minus the entry before it.
    [[nodiscard]] reals rises(const value& column) const {
        const reals x = with_end(column);
        return slice(x, -2, 1, gaps_ + 1) - slice(x, -2, 0, gaps_);
    }

    /// For each gap, the larger modulus of the two entries beside it.
    [[nodiscard]] numbers larger_ends(const value& column) const {
        const numbers x = fixed(with_end(column));
        return tests::held(maximum(abs(slice(x, -2, 1, gaps_ + 1)), abs(slice(x, -2, 0, gaps_))));
    }

    [[nodiscard]] numbers largest() const { return fixed(max(abs(numbers(w_)))); }
    [[nodiscard]] flags is_tied() const { return tests::held(abs(fixed(rises(w_))) <= rounding_ * largest()); }
    [[nodiscard]] flags is_close() const {
        return tests::held(is_tied() || abs(fixed(rises(w_))) <= tests::widest_gap * maximum(larger_ends(w_), R(1)));
    }

    /// Positive weights in proportion to |x|, whose entries have one sign. Entries that are zero get equal, tiny
    /// weights.
    [[nodiscard]] reals in_proportion(const reals& x) const {
        const numbers unit = fixed(tests::held(maximum(largest(), std::numeric_limits<R>::min())));
        const reals ratios = divided(x, reals(unit));
        return reals(where(tests::held(fixed(x) < R(0)), reals(-ratios), ratios)) +
               reals(tests::epsilon * tests::epsilon * tests::epsilon);
    }

    /// For each pair of values, the sum of x over the gaps between them.
    [[nodiscard]] reals over_spans(const reals& x) const {
        const reals from = table(gaps_ + 1, gaps_, [](std::int64_t i, std::int64_t gap) { return gap >= i ? 1 : 0; });
        const reals to = table(gaps_, gaps_ + 1, [](std::int64_t gap, std::int64_t j) { return gap < j ? 1 : 0; });
        const reals upper = matmul(reals(from * transpose(x)), to);
        return upper + transpose(upper);
    }

    value w_;
    bool ends_in_zero_;
    std::int64_t size_, gaps_;
    /// Two values tie if they differ by at most this fraction of the largest modulus.
    R rounding_;
};

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

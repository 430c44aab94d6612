// What `pinv` and `matrix_rank` share: the scaled matrix that they decompose, and which of its singular values count.
#pragma once

#include <cstdint>
#include <optional>

#include "../../../ream/core/reductions.hpp"
#include "../eigh/op.hpp"
#include "../mirror_lower/op.hpp"
#include "../svd/values_op.hpp"
#include "../with_status/op.hpp"
#include "cut_off_op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class A, class... Options>
struct rank_problem {
    using T = inexact_t<typename A::value_type>;
    using R = real_t<T>;
    using space = space_of<A>;
    using reals = term<R, space, false>;
    static constexpr bool is_hermitian = has_hermitian_tag<Options...>;
    static constexpr bool has_expressions = (per_matrix_tolerance<Options> || ...);

    cut_off<T, space> cut;
    /// `verdict` fails the matrices that have a bad tolerance. It is empty unless a tolerance is an expression.
    value input, verdict;
    /// The power of two that brings each matrix near 1. It is NaN where a tolerance is negative or NaN.
    reals factor;

    rank_problem(const char* function, const A& a, std::optional<double> rcond, const Options&... options)
        : cut(function, a.shape(), rcond), input(read(a, options...)), verdict(judge()), factor(scale()) {}

    [[nodiscard]] auto unit() const { return untracked<T, space>(input) * factor; }

    /// The mask of the singular values, or eigenvalues, of `unit()` that count.
    [[nodiscard]] auto counts(const reals& s) const {
        if constexpr (is_hermitian) {
            return abs(s) > cut.threshold(reduce<lanes::maximum_fn, R>(abs(s), matrix_axes), factor);
        } else {
            return s > cut.threshold(leading_value(s), factor);
        }
    }

    [[nodiscard]] value status_with(const reals& s) const {
        if constexpr (has_expressions) {
            return first_failure<space>(reals(verdict), s);
        } else {
            return status_value(to_value<space>(s));
        }
    }

private:
    value read(const A& a, const Options&... options) {
        (cut.set(options), ...);
        value whole = value_as<T, space>(a);
        if constexpr (is_hermitian) whole = to_value<space>(mirror_lower(term<T, space, A::tracked>(whole)));
        return whole.shape() == cut.whole() ? whole : view_value<T, space, A::tracked>(whole, {{}, cut.whole()});
    }

    [[nodiscard]] value judge() const {
        if constexpr (has_expressions) return to_value<space>(cut.verdict());
        return {};
    }

    [[nodiscard]] reals scale() const {
        if constexpr (has_expressions) return reals(to_value<space>(unit_factor<T, space>(input) + reals(verdict)));
        return unit_factor<T, space>(input);
    }
};

template <class A, class... Options>
[[nodiscard]] auto count_rank(const A& a, std::optional<double> rcond, const Options&... options) {
    using space = space_of<A>;
    using problem_type = rank_problem<A, Options...>;
    const problem_type problem("matrix_rank", a, rcond, options...);
    const typename problem_type::reals s([&] {
        if constexpr (problem_type::is_hermitian) {
            return to_value<space>(hermitian_values("matrix_rank", problem.unit()));
        } else {
            return to_value<space>(singular_values("matrix_rank", problem.unit()));
        }
    }());
    const value code = problem.status_with(s);
    const value rank = to_value<space>(where(untracked<std::int32_t, space>(code) == 0, sum(problem.counts(s)), -1));
    return term<std::int64_t, space, A::tracked, 1, 1>(
        make_composite_node<space, false>(matrix_rank_op{}, {rank, code}, {}));
}

}  // namespace ream::inline REAM_TARGET::detail

// The singular value decomposition, and the pseudo-inverse, rank and condition number that come from it. The
// mathematics is in docs/reference/svd.md, and the common conventions are in @ref linalg.
// A is m × n, and k = min(m, n). In every function, a matrix fails with status −1 if it holds NaN or infinity, and with
// −2 if the iteration does not converge.
#pragma once

#include <cstdint>
#include <limits>
#include <optional>
#include <tuple>
#include <type_traits>

#include "../detail/ops/pinv/adjoint.hpp"
#include "../detail/ops/svd/cond_adjoint.hpp"
#include "../detail/ops/truncation/adjoint.hpp"
#include "../detail/ops/truncation/problem_op.hpp"
#include "eigh.hpp"
#include "norms.hpp"
#include "solve.hpp"

namespace ream {

/// The factors of A = U diag(s) Vᴴ, as `svd` returns them. A is m × n, and k = min(m, n).
template <class U, class S, class Vh>
struct svd_result {
    U u;    ///< The left singular vectors, as columns. Its shape is (…, m, k), or (…, m, m) with `complete`.
    S s;    ///< The singular values, real and descending, of shape (…, k, 1).
    Vh vh;  ///< The conjugated right singular vectors, as rows: (…, k, n), or (…, n, n) with `complete`.

    /// The members in order, so that functions such as `eval` can treat the struct as a tuple.
    /// @return A `std::tuple` of references.
    [[nodiscard]] REAM_PER_TARGET auto members() const noexcept { return std::tie(u, s, vh); }
};

inline namespace REAM_TARGET {
namespace detail {

template <class A, class... Options>
[[nodiscard]] auto pseudo_inverse(const A& a, std::optional<double> rcond, const Options&... options) {
    using T = inexact_t<typename A::value_type>;
    using R = real_t<T>;
    using space = space_of<A>;
    using reals = term<R, space, false>;
    using problem_type = rank_problem<A, Options...>;
    const problem_type problem("pinv", a, rcond, options...);
    // With `as_hermitian`, this SVD is evaluated only for the gradient of a truncation.
    const auto [u, s, vh] = decompose_singular("pinv", problem.unit());
    value spectrum = to_value<space>(s);
    if constexpr (problem_type::is_hermitian)
        spectrum = make_eigh_node<T, space, false>("pinv", to_value<space>(problem.unit()));
    const reals inverses(to_value<space>(where(problem.counts(reals(spectrum)), 1 / reals(spectrum), 0)));
    value y, input = problem.input;
    if constexpr (problem_type::is_hermitian) {
        const auto v = untracked<T, space>(spectrum.sibling(eigh_op<T>::vectors));
        y = to_value<space>(matmul(v, conj_transpose(v) * inverses) * problem.factor);
    } else {
        y = to_value<space>(conj_transpose(matmul(u, vh * inverses)) * problem.factor);
    }
    if constexpr (A::tracked) {
        if (problem.cut.may_truncate()) {
            const value rank = to_value<space>(sum(where(inverses != 0, R(1), R(0))));
            const value least =
                make_matrix_node<space, false>(least_kept_op<R>{{}, static_cast<R>(default_rcond<T>(a.shape()))},
                                               {to_value<space>(s), rank}, {rank.type()});
            const truncation<T, space> dropped{
                {{}, "pinv", false}, input, input, value_as<T, space>(1), to_value<space>(u), to_value<space>(s),
                to_value<space>(vh), least};
            input = dropped.kept();
        }
    }
    return term<T, space, A::tracked, A::static_cols, A::static_rows>(
        make_composite_node<space, A::tracked>(pinv_op<T>{}, {y, problem.status_with(reals(spectrum))}, {input}));
}

template <class Kind>
concept norm_through_inverse = std::is_same_v<Kind, frobenius_norm_t> || std::is_same_v<Kind, nuclear_norm_t> ||
    std::is_same_v<Kind, one_norm_t> || std::is_same_v<Kind, minus_one_norm_t> ||
    std::is_same_v<Kind, infinity_norm_t> || std::is_same_v<Kind, minus_infinity_norm_t>;

/// A times the power of two that brings its largest entry near 1. That changes no condition number.
template <class A>
[[nodiscard]] auto scaled_for_cond(const A& a) {
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    using matrices = term<T, space, A::tracked>;
    require_matrices("cond", "a", a.shape());
    if (rows(a.shape()) == 0 || cols(a.shape()) == 0) {
        fail("cond", "a must have a row and a column, but has shape ", a.shape());
    }
    const value input = value_as<T, space>(a);
    return matrices(to_value<space>(matrices(input) * unit_factor<T, space>(input)));
}

}  // namespace detail

/// The singular value decomposition A = U diag(s) Vᴴ.
/// In each row of Vᴴ, the first entry within 0.1% of the largest modulus is real and positive, and that fixes the phase
/// of the matching column of U. The extra columns of a complete U obey the same rule themselves.
/// @param a Of shape (…, m, n).
/// @param mode `reduced` or `complete`.
/// @param tie What the gradient does at equal singular values.
/// @return An @ref svd_result of expressions.
template <matrix_expression A>
auto svd(const A& a, factor_mode mode = reduced, on_tie tie = on_tie::fail) {
    const auto f = detail::decompose_singular("svd", a, mode, tie);
    return svd_result<decltype(f.u), decltype(f.s), decltype(f.vh)>{f.u, f.s, f.vh};
}

/// The reduced singular value decomposition, with a choice of what its gradient does at equal singular values.
/// @return An @ref svd_result of expressions.
template <matrix_expression A>
auto svd(const A& a, on_tie tie) {
    return svd(a, reduced, tie);
}

/// The singular values, in descending order. The vectors are computed only if a derivative needs them.
/// @return A real expression of shape (…, k, 1).
template <matrix_expression A>
auto svdvals(const A& a) {
    return detail::singular_values("svdvals", a);
}

/// An option of `pinv` and `matrix_rank`: singular values up to `x` count as zero.
/// @param x A number, or a real expression of shape (…, 1, 1) whose batch broadcasts against that of the matrices. It
/// gets no gradient. If a number is negative or NaN, `pinv` and `matrix_rank` throw `shape_error`. If an element of an
/// expression is, that matrix fails with status −5.
/// @return An option to pass to one of those functions.
template <detail::tolerance_amount X>
[[nodiscard]] auto absolute_tolerance(const X& x) {
    return detail::make_tolerance<detail::tolerance_kind::absolute>(x);
}

/// An option of `pinv` and `matrix_rank`: singular values up to `x` times the largest count as zero.
/// @param x A number or an expression, as for `absolute_tolerance`.
/// @return An option to pass to one of those functions.
template <detail::tolerance_amount X>
[[nodiscard]] auto relative_tolerance(const X& x) {
    return detail::make_tolerance<detail::tolerance_kind::relative>(x);
}

/// The Moore–Penrose pseudo-inverse V diag(1 / s) Uᴴ, over the singular values that do not count as zero.
/// @param a Of shape (…, m, n).
/// @param rcond Singular values up to `rcond` times the largest count as zero. The default is ε max(m, n).
/// @return An expression of shape (…, n, m).
/// @throws shape_error If `rcond` is negative or NaN.
template <matrix_expression A>
auto pinv(const A& a, std::optional<double> rcond = {}) {
    return detail::pseudo_inverse(a, rcond);
}

/// The pseudo-inverse, with tolerances or for a Hermitian matrix.
/// A singular value is kept only if it exceeds both tolerances. The relative tolerance defaults to ε max(m, n), but to
/// 0 for a matrix whose absolute tolerance is positive.
/// @param a Of shape (…, m, n). With `as_hermitian` it must be square.
/// @param options Any of `absolute_tolerance(x)`, `relative_tolerance(x)` and `as_hermitian`, in any order, and each at
/// most once.
/// @return An expression of shape (…, n, m).
template <matrix_expression A, class... Options>
requires detail::rank_options<Options...>
auto pinv(const A& a, const Options&... options) { return detail::pseudo_inverse(a, {}, options...); }

/// The number of singular values that exceed `rcond` times the largest. The default of `rcond` is ε max(m, n).
/// @return An expression of `std::int64_t`, of shape (…, 1, 1). Under `on_failure::nan`, a failed matrix has −1.
/// @throws shape_error If `rcond` is negative or NaN.
template <matrix_expression A>
auto matrix_rank(const A& a, std::optional<double> rcond = {}) {
    return detail::count_rank(a, rcond);
}

/// The number of singular values that `pinv` would keep with the same options.
/// @return An expression of `std::int64_t`, of shape (…, 1, 1). Under `on_failure::nan`, a failed matrix has −1.
template <matrix_expression A, class... Options>
requires detail::rank_options<Options...>
auto matrix_rank(const A& a, const Options&... options) { return detail::count_rank(a, {}, options...); }

/// The condition number in the 2-norm: the largest singular value over the smallest. It is infinite if the smallest is
/// zero. The matrix need not be square.
/// @return A real expression of shape (…, 1, 1).
/// @throws shape_error If the matrices have no rows or no columns. So does every other form of `cond`.
template <matrix_expression A>
auto cond(const A& a) {
    using namespace detail;
    using R = real_t<inexact_t<typename A::value_type>>;
    using space = space_of<A>;
    const auto s = singular_values("cond", scaled_for_cond(a));
    const value largest = to_value<space>(max(s)), smallest = to_value<space>(min(s));
    const auto top = untracked<R, space>(largest), bottom = untracked<R, space>(smallest);
    const value ratio = to_value<space>(where(bottom == 0, std::numeric_limits<R>::infinity(), top / bottom));
    return term<R, space, A::tracked, 1, 1>(make_composite_node<space, A::tracked>(
        cond_op<R>{}, {ratio, status_value(to_value<space>(s))}, {largest, smallest}));
}

/// The condition number in the 2-norm, for the tag `two_norm`. It is the same as `cond(a)`.
/// @return A real expression of shape (…, 1, 1).
template <matrix_expression A>
auto cond(const A& a, two_norm_t /*kind*/) {
    return cond(a);
}

/// The smallest singular value over the largest, when the second argument is `minus_two_norm`. It is the reciprocal of
/// `cond(a)`, and so 0 for a zero matrix.
/// @return A real expression of shape (…, 1, 1).
template <matrix_expression A>
auto cond(const A& a, minus_two_norm_t /*kind*/) {
    using namespace detail;
    const auto s = singular_values("cond", scaled_for_cond(a));
    // abs changes no value. It makes the gradient 0 at the kink where a singular value is zero.
    const auto largest = max(s), smallest = min(abs(s));
    return decltype(largest)(
        with_status(where(largest == 0, 0, smallest / largest), status_value(to_value<space_of<A>>(s))));
}

/// The condition number ‖A‖ ‖A⁻¹‖ of a square matrix, in a norm that is computed from its inverse. It is infinite if
/// `inv` finds A singular, or if the inverse of A / max|A| overflows.
/// @param a Of shape (…, n, n).
/// @param kind `frobenius_norm`, `nuclear_norm`, `one_norm`, `minus_one_norm`, `infinity_norm` or
/// `minus_infinity_norm`.
/// @return A real expression of shape (…, 1, 1).
template <square_matrix A, detail::norm_through_inverse Kind>
auto cond(const A& a, Kind kind) {
    using namespace detail;
    using R = real_t<inexact_t<typename A::value_type>>;
    using space = space_of<A>;
    require_square("cond", "a", a.shape());
    const auto unit = scaled_for_cond(a);
    const auto inverse = invert_as({.caller = "cond", .silent = true}, unit);
    const term<R, space, A::tracked> size(to_value<space>(norm(unit, kind))),
        inverse_size(to_value<space>(norm(inverse, kind)));
    const auto top = untracked<R, space>(to_value<space>(size)),
               other = untracked<R, space>(to_value<space>(inverse_size));
    const auto ratio =
        fail_where(!all(isfinite(stop_gradient(unit))), {"cond"},
                   where(isfinite(other), top * other, std::numeric_limits<R>::infinity()), status_not_finite);
    return term<R, space, A::tracked, 1, 1>(make_composite_node<space, A::tracked>(
        cond_op<R>{}, {to_value<space>(ratio), status_value(to_value<space>(ratio))},
        {to_value<space>(size), to_value<space>(where(isfinite(other), 1 / inverse_size, 0))}));
}
REAM_REFUSE("ream::cond: a must be square for this norm; use two_norm or minus_two_norm",
            (matrix_expression A, detail::norm_through_inverse Kind), !square_matrix<A>, void cond(const A&, Kind));

}  // namespace REAM_TARGET
}  // namespace ream

// Functions of a matrix: of a Hermitian one, and the exponential, logarithm, square root and powers of any.
#pragma once

#include <cmath>
#include <concepts>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "../detail/ops/expm/adjoint.hpp"
#include "../detail/ops/expm/lapack.hpp"
#include "../detail/ops/funmh/adjoint.hpp"
#include "../detail/ops/hermitian_function/adjoint.hpp"
#include "../detail/ops/principal/adjoint.hpp"
#include "../detail/ops/schur/lapack.hpp"
#include "eigh.hpp"
#include "lu.hpp"
#include "polar.hpp"

namespace ream::inline REAM_TARGET {

// A function whose name ends in h takes a Hermitian matrix. It reads the lower triangle of a and the real part of its
// diagonal, and has a gradient at equal eigenvalues.

/// The positive semidefinite square root. An eigenvalue that is negative only by rounding counts as zero.
template <square_matrix A>
auto sqrtmh(const A& a) {
    return detail::hermitian_function({"sqrtmh", "is not positive semidefinite"}, {detail::lanes::function_kind::sqrt},
                                      a);
}
REAM_REFUSE_UNLESS_SQUARE(sqrtmh);

/// The inverse of the square root of a positive definite matrix.
template <square_matrix A>
auto inv_sqrtmh(const A& a) {
    return detail::hermitian_function({"inv_sqrtmh", "is not positive definite"},
                                      {detail::lanes::function_kind::inv_sqrt}, a);
}
REAM_REFUSE_UNLESS_SQUARE(inv_sqrtmh);

/// The logarithm of a positive definite matrix.
template <square_matrix A>
auto logmh(const A& a) {
    return detail::hermitian_function({"logmh", "is not positive definite"}, {detail::lanes::function_kind::log}, a);
}
REAM_REFUSE_UNLESS_SQUARE(logmh);

/// The exponential of a Hermitian matrix.
template <square_matrix A>
auto expmh(const A& a) {
    return detail::hermitian_function({"expmh"}, {detail::lanes::function_kind::exp}, a);
}
REAM_REFUSE_UNLESS_SQUARE(expmh);

/// Aᵖ. A fractional p needs a positive semidefinite matrix, and a negative one an invertible matrix.
template <square_matrix A>
auto powmh(const A& a, double p) {
    using kind = detail::lanes::function_kind;
    if (!std::isfinite(p)) detail::fail("powmh", "p must be finite");
    if (p == std::trunc(p)) return detail::hermitian_function({"powmh", "is singular"}, {kind::whole_power, p}, a);
    return detail::hermitian_function({"powmh", p > 0 ? "is not positive semidefinite" : "is not positive definite"},
                                      {kind::fractional_power, p}, a);
}
REAM_REFUSE_UNLESS_SQUARE(powmh);

/// The nearest positive semidefinite matrix, in the Frobenius norm: each eigenvalue below `least` is raised to it.
/// Reads the lower triangle of a.
template <square_matrix A>
auto nearest_psd(const A& a, double least = 0) {
    if (!(least >= 0 && std::isfinite(least))) detail::fail("nearest_psd", "least must be finite, and not negative");
    return detail::hermitian_function({"nearest_psd"}, {detail::lanes::function_kind::at_least, least}, a);
}
REAM_REFUSE_UNLESS_SQUARE(nearest_psd);

/// V f(w) Vᴴ, where f maps a `lazy` of real eigenvalues elementwise. Reads the lower triangle of a. The gradient holds
/// at equal eigenvalues, and reaches what f captures.
template <square_matrix A, class Function>
auto funmh(const A& a, Function&& f) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    using reals = lazy<real_t<T>, dynamic, dynamic, space>;
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    require_square("funmh", "a", a.shape());
    const auto erased = [&f](reals w) {
        const auto values = f(w);
        static_assert(!is_complex<typename operand_traits<std::remove_const_t<decltype(values)>>::value_type>,
                      "ream::funmh: f must give real values; expm takes a complex matrix");
        return reals(value_as<real_t<T>, space>(values));
    };
    return term<T, space, true, n, n>(make_funmh_node<T, space>(value_as<T, space>(a), erased));
}
REAM_REFUSE_UNLESS_SQUARE(funmh);

/// The matrix exponential. Each matrix is scaled by its own norm, and need not be diagonalisable.
template <square_matrix A>
auto expm(const A& a) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    require_square("expm", "a", a.shape());
    const value input = value_as<T, space>(a);
    return term<T, space, A::tracked, n, n>(make_expm_node<T, space, A::tracked>({{{"expm"}}, false}, input, input));
}
REAM_REFUSE_UNLESS_SQUARE(expm);

/// The principal square root, whose eigenvalues lie in the right half plane. It is real for real a, which fails if it
/// has a negative eigenvalue. A zero eigenvalue must not be defective.
template <square_matrix A>
auto sqrtm(const A& a) {
    const char* const reason =
        detail::is_complex<typename A::value_type>
            ? "has a defective eigenvalue that is zero or negative to working precision, and so no principal square "
              "root"
            : "has a negative or a defective zero eigenvalue, to working precision, and so no real principal square "
              "root; a complex matrix may have negative eigenvalues";
    return detail::principal_function({"sqrtm", reason}, detail::lanes::principal_kind::root, a);
}
REAM_REFUSE_UNLESS_SQUARE(sqrtm);

/// The principal logarithm, whose eigenvalues have imaginary parts in (-π, π]. It is real for real a, which fails if it
/// has a negative eigenvalue. A singular matrix fails.
template <square_matrix A>
auto logm(const A& a) {
    const char* const reason =
        detail::is_complex<typename A::value_type>
            ? "is singular or has a defective negative eigenvalue, to working precision, and so has no principal "
              "logarithm"
            : "is singular or has a negative eigenvalue, to working precision, and so has no real principal logarithm; "
              "a complex matrix may have negative eigenvalues";
    return detail::principal_function({"logm", reason}, detail::lanes::principal_kind::logarithm, a);
}
REAM_REFUSE_UNLESS_SQUARE(logm);

/// Aᵏ by repeated squaring: the identity for k = 0, and a power of the inverse for k < 0.
/// Its gradient is that of its products, which holds for every matrix.
template <square_matrix A, std::integral Exponent>
auto matrix_power(const A& a, Exponent k) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    using matrices = term<T, space, A::tracked>;
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    using power = term<T, space, A::tracked, n, n>;
    require_square("matrix_power", "a", a.shape());
    if (k == 0) return power(value_as<T, space>(broadcast_to(eye<T>(rows(a.shape())), a.shape())));
    const bool inverse = std::cmp_less(+k, 0);
    const auto bits = static_cast<std::uint64_t>(k);
    value square = value_as<T, space>(a), total;
    if (inverse) square = to_value<space>(invert_as({"matrix_power", "is singular"}, matrices(square)));
    for (std::uint64_t left = inverse ? 0 - bits : bits;;) {
        if (left % 2 == 1) total = total ? to_value<space>(matmul(matrices(total), matrices(square))) : square;
        if ((left /= 2) == 0) return power(total);
        square = to_value<space>(matmul(matrices(square), matrices(square)));
    }
}
REAM_REFUSE_UNLESS_SQUARE(matrix_power);

}  // namespace ream::inline REAM_TARGET

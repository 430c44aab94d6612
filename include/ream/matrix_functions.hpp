// Functions of a square matrix: roots, logarithms, exponentials and powers. The mathematics is in
// docs/reference/matrix_functions.md, and the common conventions are in @ref linalg.
// Each takes real or complex matrices of shape (…, n, n). `nearest_psd` and the functions whose names end in h take a
// Hermitian matrix. They read only its lower triangle and the real part of its diagonal, and their result is exactly
// Hermitian.
// Except in `matrix_power`, a matrix fails with status −1 if the part that is read holds NaN or infinity, with −2 if
// its eigenvalues do not converge, with −4 if the result or an eigenvalue overflows, and with −5 if an eigenvalue is
// outside the function's domain.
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

/// The positive semidefinite square root of a Hermitian matrix. A matrix that is not positive semidefinite fails, but
/// an eigenvalue that is negative only by rounding counts as zero.
/// @return An expression of shape (…, n, n).
template <square_matrix A>
auto sqrtmh(const A& a) {
    return detail::hermitian_function({"sqrtmh", "is not positive semidefinite"}, {detail::lanes::function_kind::sqrt},
                                      a);
}
REAM_REFUSE_UNLESS_SQUARE(sqrtmh);

/// The inverse of the square root of a Hermitian matrix. A matrix that is not positive definite fails.
/// @return An expression of shape (…, n, n).
template <square_matrix A>
auto inv_sqrtmh(const A& a) {
    return detail::hermitian_function({"inv_sqrtmh", "is not positive definite"},
                                      {detail::lanes::function_kind::inv_sqrt}, a);
}
REAM_REFUSE_UNLESS_SQUARE(inv_sqrtmh);

/// The logarithm of a Hermitian matrix. A matrix that is not positive definite fails.
/// @return An expression of shape (…, n, n).
template <square_matrix A>
auto logmh(const A& a) {
    return detail::hermitian_function({"logmh", "is not positive definite"}, {detail::lanes::function_kind::log}, a);
}
REAM_REFUSE_UNLESS_SQUARE(logmh);

/// The exponential of a Hermitian matrix.
/// @return An expression of shape (…, n, n).
template <square_matrix A>
auto expmh(const A& a) {
    return detail::hermitian_function({"expmh"}, {detail::lanes::function_kind::exp}, a);
}
REAM_REFUSE_UNLESS_SQUARE(expmh);

/// The power Aᵖ of a Hermitian matrix. If `p` is not a whole number, a matrix that is not positive semidefinite fails.
/// If `p` is negative, a singular matrix fails.
/// @return An expression of shape (…, n, n).
/// @throws shape_error If `p` is not finite.
template <square_matrix A>
auto powmh(const A& a, double p) {
    using kind = detail::lanes::function_kind;
    if (!std::isfinite(p)) detail::fail("powmh", "p must be finite");
    if (p == std::trunc(p)) return detail::hermitian_function({"powmh", "is singular"}, {kind::whole_power, p}, a);
    return detail::hermitian_function({"powmh", p > 0 ? "is not positive semidefinite" : "is not positive definite"},
                                      {kind::fractional_power, p}, a);
}
REAM_REFUSE_UNLESS_SQUARE(powmh);

/// The positive semidefinite matrix that is nearest to a Hermitian one, in the Frobenius norm.
/// @param a The Hermitian matrices.
/// @param least The least eigenvalue that the result may have. Each smaller eigenvalue of `a` is raised to it.
/// @return An expression of shape (…, n, n).
/// @throws shape_error If `least` is negative or not finite.
template <square_matrix A>
auto nearest_psd(const A& a, double least = 0) {
    if (!(least >= 0 && std::isfinite(least))) detail::fail("nearest_psd", "least must be finite, and not negative");
    return detail::hermitian_function({"nearest_psd"}, {detail::lanes::function_kind::at_least, least}, a);
}
REAM_REFUSE_UNLESS_SQUARE(nearest_psd);

/// Applies your own function to a Hermitian matrix: V diag(f(w)) Vᴴ, for A = V diag(w) Vᴴ. A matrix fails if `f` is not
/// finite at one of its eigenvalues.
/// @param a The Hermitian matrices.
/// @param f Takes a `lazy` of real numbers, and returns a real expression that is built from it by elementwise
/// functions. `funmh` calls it several times before returning, and keeps no reference to it. It may capture expressions
/// of shape (…, 1, 1), whose batch broadcasts against that of `a`, and those get gradients.
/// @return An expression of shape (…, n, n).
/// @throws shape_error If `f` reduces or rearranges its argument, or captures an expression that is not 1 × 1 per
/// matrix.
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

/// The exponential of any square matrix, which need not be diagonalisable.
/// @return An expression of shape (…, n, n).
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

/// The principal square root of a square matrix: the root whose eigenvalues have arguments in (−π/2, π/2].
/// The root of a real matrix is real, so a real matrix with a negative eigenvalue fails; cast it to a complex type to
/// get its root. A matrix with a defective zero eigenvalue fails, and a complex one with a defective negative
/// eigenvalue may.
/// @return An expression of shape (…, n, n).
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

/// The principal logarithm of a square matrix: the one whose eigenvalues have imaginary parts in (−π, π].
/// The logarithm of a real matrix is real, so a real matrix with a negative eigenvalue fails; cast it to a complex type
/// to get its logarithm. A singular matrix fails, and a complex one with a defective negative eigenvalue may.
/// @return An expression of shape (…, n, n).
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

/// The power Aᵏ of any square matrix for an integer k, by repeated squaring. It is the identity for k = 0, and a power
/// of the inverse for a negative k.
/// A matrix can fail only if k is negative, and then it fails as in `inv`. The result has no `status` of its own.
/// @return An expression of shape (…, n, n).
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

// Square systems, inverses and determinants, all by LU with partial pivoting. The mathematics is in
// docs/reference/lu.md, and the common conventions are in @ref linalg.
// Here a matrix is singular when a pivot is exactly zero. In every function, a matrix fails with status −1 if it holds
// NaN or infinity, or if its factors overflow.
#pragma once

#include <tuple>

#include "../detail/ops/det/adjoint.hpp"
#include "../detail/ops/det/rewrite.hpp"
#include "../detail/ops/det/slogdet_adjoint.hpp"
#include "../detail/ops/inv/adjoint.hpp"
#include "../detail/ops/inv/rewrite.hpp"
#include "../detail/ops/lu/adjoint.hpp"
#include "../detail/ops/lu/lapack.hpp"
#include "../detail/ops/lu/rewrite.hpp"
#include "../detail/ops/solve/adjoint.hpp"
#include "../detail/ops/solve/rewrite.hpp"
#include "triangular.hpp"

namespace ream {

/// What `slogdet` returns: det A = sign · exp(logabsdet). Each member has shape (…, 1, 1).
template <class Sign, class Logarithm>
struct slogdet_result {
    Sign sign;            ///< 1 or −1, or a complex number of modulus 1; but 0 for a singular matrix.
    Logarithm logabsdet;  ///< The real logarithm of |det A|; −∞ for a singular matrix.

    /// The members in order, so that functions such as `eval` can treat the struct as a tuple.
    /// @return A `std::tuple` of references.
    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(sign, logabsdet); }
};

inline namespace REAM_TARGET {

/// Solves A X = B for a square A.
/// A singular matrix fails, and its status is the position of the first zero pivot, counted from 1. NaN or infinity in
/// `b` only propagates to the result.
/// @param a The matrices, of shape (…, n, n). One that the batch shares is factored once.
/// @param b The right-hand sides, of shape (…, n, r). `as_vectors` turns vectors into columns.
/// @return An expression of shape (…, n, r).
template <matrix_expression A, matrix_expression B>
requires detail::square_system<A, B>
auto solve(const A& a, const B& b) { return detail::solve_as({"solve", "is singular"}, a, b); }
REAM_REFUSE_UNLESS_SYSTEM(solve);

/// Solves X A = B for a square A, when the last argument is `from_right`. It solves Aᵀ Xᵀ = Bᵀ, so the pivots, the
/// scaling and the status are those of Aᵀ.
/// @return An expression of shape (…, r, n), for `b` of shape (…, r, n).
template <matrix_expression A, matrix_expression B>
requires detail::right_system<A, B>
auto solve(const A& a, const B& b, from_right_t /*side*/) {
    detail::require_right_system("solve", "a", a.shape(), b.shape());
    return detail::transposed_result(solve(transpose(a), transpose(b)));
}
REAM_REFUSE_UNLESS_RIGHT_SYSTEM(solve, from_right_t);

/// The inverse of each matrix. A singular matrix fails, with the same status as in `solve`.
/// @return An expression of shape (…, n, n).
template <square_matrix A>
auto inv(const A& a) {
    return detail::invert_as({"inv", "is singular"}, a);
}
REAM_REFUSE_UNLESS_SQUARE(inv);

/// The determinant of each matrix. A singular matrix gives 0 and does not fail, and a 0 × 0 matrix gives 1. The product
/// of the pivots overflows or underflows only if the determinant does.
/// @return An expression of shape (…, 1, 1).
template <square_matrix A>
auto det(const A& a) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    const value matrix = value_as<T, space>(a);
    const auto f = balanced_lu<T, space>::of({"det"}, matrix);
    const value small = small_lu_value<T, space, false>({"det"}, matrix);
    return term<T, space, A::tracked, 1, 1>(make_composite_node<space, A::tracked>(
        det_op<T>{}, {small ? small : determinant_of(f), small ? status_value(small) : f.status()}, {matrix, f.lu}));
}
REAM_REFUSE_UNLESS_SQUARE(det);

/// The sign of each determinant, and the logarithm of its modulus. A singular matrix gives 0 and −∞, and does not fail.
/// @return A @ref slogdet_result of expressions.
template <square_matrix A>
auto slogdet(const A& a) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    const value matrix = value_as<T, space>(a);
    const auto f = balanced_lu<T, space>::of({"slogdet"}, matrix);
    const shape s = with_matrix(a.shape(), 1, 1);
    const value parts = make_matrix_node<space, false>(pivot_product_op<T>{{}, true}, {f.lu, f.pivots, f.scales},
                                                       {result<T>(s), result<real_t<T>>(s)});
    const value both = make_composite_node<space, A::tracked>(
        slogdet_op<T>{}, {parts, parts.sibling(pivot_product_op<T>::logarithm), f.status()}, {matrix, f.lu});
    using Sign = term<T, space, A::tracked, 1, 1>;
    using Logarithm = term<real_t<T>, space, A::tracked, 1, 1>;
    return slogdet_result<Sign, Logarithm>{Sign(both), Logarithm(both.sibling(slogdet_op<T>::logarithm))};
}
REAM_REFUSE_UNLESS_SQUARE(slogdet);

}  // namespace REAM_TARGET
}  // namespace ream

// Square systems, inverses and determinants, all by LU with partial pivoting.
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

template <class Sign, class Logarithm>
struct slogdet_result {
    Sign sign;
    Logarithm logabsdet;

    [[nodiscard]] REAM_PER_TARGET auto members() const { return std::tie(sign, logabsdet); }
};

inline namespace REAM_TARGET {

/// The x with a x = b, by LU with partial pivoting. b is always a matrix; `as_vectors` makes columns.
/// An exactly zero pivot fails, as does NaN or infinity in a; in b they only propagate.
template <matrix_expression A, matrix_expression B>
requires detail::square_system<A, B>
auto solve(const A& a, const B& b) { return detail::solve_as({"solve", "is singular"}, a, b); }
REAM_REFUSE_UNLESS_SYSTEM(solve);

/// The x with x a = b. It factors aᵀ, whose pivots a status counts.
template <matrix_expression A, matrix_expression B>
requires detail::right_system<A, B>
auto solve(const A& a, const B& b, from_right_t /*side*/) {
    detail::require_right_system("solve", "a", a.shape(), b.shape());
    return detail::transposed_result(solve(transpose(a), transpose(b)));
}
REAM_REFUSE_UNLESS_RIGHT_SYSTEM(solve, from_right_t);

/// A⁻¹. Fails as `solve` does.
template <square_matrix A>
auto inv(const A& a) {
    return detail::invert_as({"inv", "is singular"}, a);
}
REAM_REFUSE_UNLESS_SQUARE(inv);

/// The determinant, 1 x 1 per matrix. It overflows or underflows only if the answer does. A singular matrix gives 0.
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

/// det A = sign exp(logabsdet), where the sign has modulus 1. A singular matrix gives 0 and -∞.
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

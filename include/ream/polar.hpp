// The polar decomposition, and the nearest rotation. The mathematics is in docs/reference/polar.md, and the common
// conventions are in @ref linalg.
// Both functions run `svd`, and fail as it does. Where the answer is not unique, they return one of the answers.
#pragma once

#include <cstdint>
#include <tuple>

#include "../detail/ops/polar/adjoint.hpp"
#include "solve.hpp"
#include "svd.hpp"

namespace ream {

/// The factors of A = U P, as `polar` returns them for an m × n matrix.
template <class U, class P>
struct polar_result {
    /// The matrix nearest to A that has orthonormal columns, or orthonormal rows if A is wide. Its shape is (…, m, n).
    U u;
    /// Positive semidefinite and exactly Hermitian, of shape (…, n, n).
    P p;

    /// The members in order, so that functions such as `eval` can treat the struct as a tuple.
    /// @return A `std::tuple` of references.
    [[nodiscard]] REAM_PER_TARGET auto members() const noexcept { return std::tie(u, p); }
};

inline namespace REAM_TARGET {
namespace detail {

template <class A>
[[nodiscard]] auto decompose_polar(const A& a) {
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    using matrices = term<T, space, A::tracked>;
    require_matrices("polar", "a", a.shape());
    const bool wide = rows(a.shape()) < cols(a.shape());
    const matrices input(value_as<T, space>(a));
    const value tall = to_value<space>(wide ? transpose(input) : input);
    const auto [u, s, vh] = decompose_singular("polar", untracked<T, space>(tall));
    const value status = status_value(to_value<space>(u));
    const matrices of_tall(make_composite_node<space, A::tracked>(polar_op<T>{{}, false},
                                                                  {to_value<space>(matmul(u, vh)), status},
                                                                  {tall, to_value<space>(s), to_value<space>(vh)}));
    const matrices factor = wide ? matrices(with_status(transpose(of_tall), status)) : of_tall;
    using U = term<T, space, A::tracked, A::static_rows, A::static_cols>;
    using P = term<T, space, A::tracked, A::static_cols, A::static_cols>;
    return polar_result<U, P>{U(to_value<space>(factor)),
                              P(with_status(mirror_lower(matmul(conj_transpose(factor), input)), status))};
}

}  // namespace detail

// For complex operands, argument-dependent lookup also finds std::polar. Only a more specialised template wins against
// that one, so there are two overloads here in place of one for any `matrix_expression`.

/// The polar decomposition A = U P of a real or complex expression of shape (…, m, n). Its gradient exists at equal
/// singular values too.
/// @return A @ref polar_result of expressions.
template <class Formula, std::int64_t Rows, std::int64_t Cols, class Space, bool Tracked>
auto polar(const expression<Formula, Rows, Cols, Space, Tracked>& a) {
    return detail::decompose_polar(a);
}

/// The polar decomposition A = U P of an array, a view or a `lazy` of shape (…, m, n).
/// @return A @ref polar_result of expressions.
template <template <class, std::int64_t, std::int64_t, class> class A, class T, std::int64_t Rows, std::int64_t Cols,
          class Space>
requires matrix_expression<A<T, Rows, Cols, Space>>
auto polar(const A<T, Rows, Cols, Space>& a) { return detail::decompose_polar(a); }

/// The rotation that is nearest to a real square matrix, in the Frobenius norm. A rotation is an orthogonal matrix with
/// determinant 1. The gradient exists wherever that rotation is unique, which includes equal singular values and rank
/// n − 1. Complex matrices do not compile.
/// @return An expression of shape (…, n, n).
template <square_matrix A>
auto nearest_rotation(const A& a) {
    using namespace detail;
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    static_assert(!is_complex<T>, "ream::nearest_rotation: a must be real; polar gives the nearest unitary matrix");
    constexpr auto n = known_of(A::static_rows, A::static_cols);
    require_square("nearest_rotation", "a", a.shape());
    const value input = value_as<T, space>(a);
    const auto [u, s, vh] = decompose_singular("nearest_rotation", untracked<T, space>(input));
    const value turned = make_matrix_node<space, false>(
        orient_op<T>{}, {to_value<space>(u), to_value<space>(s), to_value<space>(det(matmul(u, vh)))},
        {result<T>(u.shape()), result<T>(s.shape())});
    return term<T, space, A::tracked, n, n>(make_composite_node<space, A::tracked>(
        polar_op<T>{{}, true},
        {to_value<space>(matmul(untracked<T, space>(turned), vh)), status_value(to_value<space>(u))},
        {input, turned.sibling(orient_op<T>::signed_s), to_value<space>(vh)}));
}
REAM_REFUSE_UNLESS_SQUARE(nearest_rotation);

}  // namespace REAM_TARGET
}  // namespace ream

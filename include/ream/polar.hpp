// The polar decomposition, and the nearest rotation.
#pragma once

#include <cstdint>
#include <tuple>

#include "../detail/ops/polar/adjoint.hpp"
#include "solve.hpp"
#include "svd.hpp"

namespace ream {

/// a = u p.
template <class U, class P>
struct polar_result {
    U u;
    P p;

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

// Argument-dependent lookup finds std::polar for complex operands, and only a more specialised template beats it.

/// A = U P, where U is m x n with orthonormal columns (rows, if A is wide) and P is n x n and positive semidefinite.
/// The gradient holds at equal singular values.
template <class Formula, std::int64_t Rows, std::int64_t Cols, class Space, bool Tracked>
auto polar(const expression<Formula, Rows, Cols, Space, Tracked>& a) {
    return detail::decompose_polar(a);
}

/// The same for an array, a view or a lazy.
template <template <class, std::int64_t, std::int64_t, class> class A, class T, std::int64_t Rows, std::int64_t Cols,
          class Space>
requires matrix_expression<A<T, Rows, Cols, Space>>
auto polar(const A<T, Rows, Cols, Space>& a) { return detail::decompose_polar(a); }

/// The rotation (orthogonal, with determinant 1) nearest to a real square matrix in the Frobenius norm.
/// The gradient holds wherever that rotation is unique: at equal singular values, and at rank n - 1.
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

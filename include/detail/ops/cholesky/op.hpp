// The Cholesky factorisation.
#pragma once

#include "kernel.hpp"
#include "../matrix_op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

template <class T>
struct cholesky_op : matrix_op<T, true> {
    static constexpr const char* name = "cholesky";

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::cholesky(m[0], m[1]);
    }

    static constexpr int operands = 3;
    static constexpr bool unrolls_to_eight = true;
    static lanes::index unrolled_size(const lanes::matrix_layout* m) { return m[0].rows; }
    static constexpr bool pauses = true;
    template <int N, class V, class Pause = lanes::no_pause>
    REAM_INLINE auto unrolled(const lanes::frame<V>& m, Pause pause = {}) const {
        return lanes::cholesky_unrolled<N>(m[0], m[1], pause);
    }
};

/// From L and L̄ to Ā in one kernel, for small matrices.
template <class T>
struct cholesky_adjoint_op : matrix_op<T> {
    static constexpr const char* name = "cholesky_adjoint";

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::cholesky_adjoint(m[0], m[1], m[2]);
    }

    static constexpr int operands = 3;
    static constexpr bool unrolls_to_eight = true;
    static lanes::index unrolled_size(const lanes::matrix_layout* m) { return m[0].rows; }
    template <int N, class V>
    REAM_INLINE auto unrolled(const lanes::frame<V>& m) const {
        return lanes::cholesky_adjoint_unrolled<N>(m[0], m[1], m[2]);
    }
};

}  // namespace detail

/// The lower triangular L with A = L Lᴴ. Reads the lower triangle of a, and the real part of its diagonal.
/// A matrix that is not positive definite fails, and disturbs no other.
template <matrix_expression A>
auto cholesky(const A& a) {
    using T = detail::inexact_t<typename A::value_type>;
    using space = detail::space_of<A>;
    static_assert(detail::may_equal(A::static_rows, A::static_cols), "ream::cholesky: a must be square");
    constexpr auto n = detail::known_of(A::static_rows, A::static_cols);
    detail::require_square("cholesky", "a", a.shape());
    const detail::cholesky_op<T> op{{{"cholesky", "is not positive definite"}}};
    return detail::term<T, space, A::tracked, n, n>(detail::make_matrix_node<space, A::tracked>(
        op, {detail::value_as<T, space>(a)}, {detail::result<T>(a.shape())}));
}

}  // namespace ream::inline REAM_TARGET

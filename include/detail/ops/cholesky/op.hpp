// The nodes of the Cholesky factorisation and of its adjoint.
#pragma once

#include "../matrix_op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct cholesky_op : matrix_op<T, true> {
    static constexpr const char* name = "cholesky";
    static constexpr bool traces = true;
    enum slot : int { a, l };

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::cholesky(m[a], m[l]);
    }

    static constexpr int operands = 3;
    static constexpr bool unrolls_to_eight = true;
    static lanes::index unrolled_size(const lanes::matrix_layout* m) { return m[a].rows; }
    static constexpr bool pauses = true;
    template <int N, class V, class Pause = lanes::no_pause>
    REAM_INLINE auto unrolled(const lanes::frame<V>& m, Pause pause = {}) const {
        return lanes::cholesky_unrolled<N>(m[a], m[l], pause);
    }
};

/// Computes Ā from L and L̄ in one kernel, for small matrices.
template <class T>
struct cholesky_adjoint_op : matrix_op<T> {
    static constexpr const char* name = "cholesky_adjoint";
    static constexpr bool traces = true;
    enum slot : int { l, l_bar, a_bar };

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::cholesky_adjoint(m[l], m[l_bar], m[a_bar]);
    }

    static constexpr int operands = 3;
    static constexpr bool unrolls_to_eight = true;
    static lanes::index unrolled_size(const lanes::matrix_layout* m) { return m[l].rows; }
    template <int N, class V>
    REAM_INLINE auto unrolled(const lanes::frame<V>& m) const {
        return lanes::cholesky_adjoint_unrolled<N>(m[l], m[l_bar], m[a_bar]);
    }
};

}  // namespace ream::inline REAM_TARGET::detail

// The singular value decomposition.
#pragma once

#include <algorithm>
#include <tuple>

#include "kernel.hpp"
#include "../factor_mode.hpp"
#include "../matrix_op.hpp"
#include "../on_tie.hpp"

namespace ream {

template <class U, class S, class Vh>
struct svd_result {
    U u;
    S s;
    Vh vh;

    [[nodiscard]] REAM_PER_TARGET auto members() const noexcept { return std::tie(u, s, vh); }
};

inline namespace REAM_TARGET {
namespace detail {

/// Operands: A, U, s, Vᴴ.
template <class T>
struct svd_op : matrix_op<T, true> {
    static constexpr const char* name = "svd";
    static constexpr int twin_rows = 16;
    on_tie tie = on_tie::fail;

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::svd(m[0], m[1], m.template as<lanes::real_of<V>>(2), m[3]);
    }
};

/// Marks the entry of each column that the convention on phases makes real and positive.
template <class T>
struct anchors_op : matrix_op<T> {
    static constexpr const char* name = "anchors";

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::mark_anchors(m[0], m.template as<lanes::real_of<V>>(1));
    }
};

template <class A>
[[nodiscard]] auto decompose_singular(const char* caller, const A& a, factor_mode mode = reduced,
                                      on_tie tie = on_tie::fail) {
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    const shape s = a.shape();
    require_matrices(caller, "a", s);
    const std::int64_t m = rows(s), n = cols(s), k = std::min(m, n);
    const value u = make_matrix_node<space, A::tracked>(
        svd_op<T>{{{caller}}, tie}, {value_as<T, space>(a)},
        {result<T>(with_matrix(s, m, mode == complete ? m : k)), result<real_t<T>>(with_matrix(s, k, 1)),
         result<T>(with_matrix(s, mode == complete ? n : k, n))});
    // The mode is a run-time value, so only an extent that both modes share is static.
    constexpr auto static_m = A::static_rows, static_n = A::static_cols, static_k = static_min(static_m, static_n);
    using U = term<T, space, A::tracked, static_m, static_k == static_m ? static_k : dynamic>;
    using S = term<real_t<T>, space, A::tracked, static_k, 1>;
    using Vh = term<T, space, A::tracked, static_k == static_n ? static_k : dynamic, static_n>;
    return svd_result<U, S, Vh>{U(u), S(u.sibling(1)), Vh(u.sibling(2))};
}

}  // namespace detail

/// A = U diag(s) Vᴴ, with s descending. In each row of Vᴴ, the first entry within 0.1% of the largest modulus is
/// real and positive.
template <matrix_expression A>
auto svd(const A& a, factor_mode mode = reduced, on_tie tie = on_tie::fail) {
    return detail::decompose_singular("svd", a, mode, tie);
}

template <matrix_expression A>
auto svd(const A& a, on_tie tie) {
    return svd(a, reduced, tie);
}

}  // namespace REAM_TARGET
}  // namespace ream

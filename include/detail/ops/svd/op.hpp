// The singular value decomposition.
#pragma once

#include <algorithm>
#include <cstdint>
#include <tuple>

#include "../../../ream/options.hpp"
#include "../matrix_op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct svd_op : matrix_op<T, true> {
    static constexpr const char* name = "svd";
    static constexpr bool traces = true;
    static constexpr int twin_rows = 16;
    enum slot : int { a, u, s, vh };
    on_tie tie = on_tie::fail;

    /// `tie` is not part of the key, because only the adjoint reads it.
    [[nodiscard]] static auto key() noexcept { return std::tuple(0); }

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::svd(m[a], m[u], m.template as<lanes::real_of<V>>(s), m[vh]);
    }
};

/// Marks the anchor of each column: the entry that ream's choice of phase makes real and positive (lanes/anchor.hpp).
template <class T>
struct anchors_op : matrix_op<T> {
    static constexpr const char* name = "anchors";
    static constexpr bool traces = true;
    enum slot : int { vectors, marks };

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::mark_anchors(m[vectors], m.template as<lanes::real_of<V>>(marks));
    }
};

template <class U, class S, class Vh>
struct singular_factors {
    U u;
    S s;
    Vh vh;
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
    return singular_factors<U, S, Vh>{U(u), S(u.sibling(svd_op<T>::s)), Vh(u.sibling(svd_op<T>::vh))};
}

}  // namespace ream::inline REAM_TARGET::detail

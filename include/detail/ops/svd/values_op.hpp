// Singular values without their vectors.
#pragma once

#include <algorithm>

#include "../../graph/differentiating.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

/// Operands: A, s, a workspace.
template <class T>
struct svdvals_op : matrix_op<T, true> {
    static constexpr const char* name = "svdvals";
    static constexpr int twin_rows = 16;

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::svdvals(m[0], m.template as<lanes::real_of<V>>(1), m[2]);
    }
};

template <class A>
[[nodiscard]] auto singular_values(const char* caller, const A& a) {
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    const shape s = a.shape();
    require_matrices(caller, "a", s);
    if constexpr (A::tracked) {
        if (differentiating()) return decompose_singular(caller, a).s;
    }
    const std::int64_t k = std::min(rows(s), cols(s));
    return term<real_t<T>, space, A::tracked, static_min(A::static_rows, A::static_cols), 1>(
        make_matrix_node<space, A::tracked>(
            svdvals_op<T>{{{caller}}}, {value_as<T, space>(a)},
            {result<real_t<T>>(with_matrix(s, k, 1)), result<T>(with_matrix(s, k, std::max(rows(s), cols(s))))}));
}

}  // namespace detail

/// The singular values, descending. Vectors are computed only if a gradient asks for them.
template <matrix_expression A>
auto svdvals(const A& a) {
    return detail::singular_values("svdvals", a);
}

}  // namespace ream::inline REAM_TARGET

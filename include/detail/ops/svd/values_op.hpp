// Singular values without their vectors.
#pragma once

#include <algorithm>
#include <cstdint>

#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct svdvals_op : matrix_op<T, true> {
    static constexpr const char* name = "svdvals";
    static constexpr bool traces = true;
    static constexpr int twin_rows = 16;
    enum slot : int { a, s, work };

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::svdvals(m[a], m.template as<lanes::real_of<V>>(s), m[work]);
    }
};

template <class A>
[[nodiscard]] auto singular_values(const char* caller, const A& a) {
    using T = inexact_t<typename A::value_type>;
    using space = space_of<A>;
    const shape s = a.shape();
    require_matrices(caller, "a", s);
    const std::int64_t k = std::min(rows(s), cols(s));
    return term<real_t<T>, space, A::tracked, static_min(A::static_rows, A::static_cols), 1>(
        make_matrix_node<space, A::tracked>(svdvals_op<T>{{{caller}}}, {value_as<T, space>(a)},
                                            {result<real_t<T>>(with_matrix(s, k, 1))},
                                            {result<T>(with_matrix(s, k, std::max(rows(s), cols(s))))}));
}

}  // namespace ream::inline REAM_TARGET::detail

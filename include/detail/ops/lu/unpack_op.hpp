// The node that unpacks LU factors into separate matrices L and U, and checks the pivots.
#pragma once

#include <cstdint>

#include "../matrix_op.hpp"
#include "unpack_kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct lu_unpack_op : matrix_op<T, true> {
    static constexpr const char* name = "lu_unpack";
    static constexpr bool traces = true;
    enum slot : int { lu, pivots, l, u };

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::split_factors(m[lu], m.template as<lanes::lanes_like<V, std::int64_t>>(pivots), m[l], m[u]);
    }
};

}  // namespace ream::inline REAM_TARGET::detail

// Lets a kernel that branches, and so takes one matrix, run inside a tile of lanes.
#pragma once

#include "matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// One lane of V.
template <class V>
using single_of = lane<typename lane_traits<V>::element, 1>;

/// The operands of one lane.
template <class V>
struct lane_operands {
    frame<V> all;
    index position;

    template <class U>
    [[nodiscard]] REAM_INLINE matrix<U> as(int i) const {
        matrix<U> a = all.template as<U>(i);
        a.data += position * index{sizeof(U)};
        return a;
    }
    /// An output that nobody reads, packed tight: a lane's own entries lie a tile's width apart, and crowd the cache.
    [[nodiscard]] REAM_INLINE matrix<single_of<V>> workspace(int i) const {
        // CUDA threads interleave their matrices too, and unlike lanes they run at once.
        if (width_of<V> == 1) return (*this)[i];
        constexpr index size = sizeof(single_of<V>);
        const matrix_layout& m = all.layouts[i];
        return {all.data[i], m.rows, m.cols, m.cols * size, size};
    }
    [[nodiscard]] REAM_INLINE matrix<single_of<V>> operator[](int i) const { return as<single_of<V>>(i); }
};

/// Calls f with the operands of each lane in turn, and gathers the statuses that it returns.
template <class V, class Function>
REAM_INLINE real_of<V> each_lane(const frame<V>& m, Function f) {
    scalar_of<V> statuses[width_of<V>];
    for (int k = 0; k < width_of<V>; ++k) statuses[k] = static_cast<scalar_of<V>>(f(lane_operands<V>{m, k}));
    return load<real_of<V>>(statuses);
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

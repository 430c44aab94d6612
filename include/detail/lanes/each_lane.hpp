// Runs a kernel that branches on its data, and so takes one matrix at a time, on each lane of a tile in turn.
#pragma once

#include "matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// The type of a single lane of V.
template <class V>
using single_of = lane<typename lane_traits<V>::element, 1>;

/// The operands of the lane at `position`, as ordinary strided matrices.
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
    /// Operand i as a dense matrix that the lanes use in turn, for an output that nobody reads. The lane's own entries
    /// would lie a tile's width apart, and crowd the cache.
    [[nodiscard]] REAM_INLINE matrix<single_of<V>> workspace(int i) const {
        // CUDA threads interleave their matrices too, but they run at once, and so cannot share one workspace.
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

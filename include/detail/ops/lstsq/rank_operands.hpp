// The matrices that the steps of revealing a rank share.
#pragma once

#include "../../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class V>
struct rank_operands {
    matrix<V> g, r, norms, q, t, z;
    /// Workspaces: k x k and as large as G, both column-major, and k x 1.
    matrix<V> square, tall, values;
    /// Whether G is Aᴴ, so that `norms` belongs to its rows.
    bool wide;

    /// The operands of one lane.
    [[nodiscard]] REAM_INLINE auto item(int l) const {
        using S = lane<typename lane_traits<V>::element, 1>;
        const auto pick = [l](const matrix<V>& x) {
            return matrix<S>{x.data + l * index{sizeof(S)}, x.rows, x.cols, x.row_stride, x.col_stride};
        };
        return rank_operands<S>{pick(g), pick(r),      pick(norms), pick(q),      pick(t),
                                pick(z), pick(square), pick(tall),  pick(values), wide};
    }
};

}  // namespace ream::inline REAM_TARGET::detail::lanes

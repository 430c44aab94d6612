// The matrices that the steps of `reveal_rank` share.
#pragma once

#include "../../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// G is p x k, with p ≥ k, and r is the triangle of its QR factorisation. `norms` holds the norms of the columns of s
/// A. The results are q, t and z, with G = Q T Zᴴ.
template <class V>
struct rank_operands {
    matrix<V> g, r, norms, q, t, z;
    /// Workspaces: `square` is k x k and `tall` is p x k, both column-major; `values` is k x 1.
    matrix<V> square, tall, values;
    /// Whether A is wide, so that G is s Aᴴ and `norms` holds the norms of G's rows.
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

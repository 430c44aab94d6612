// From the QR factors of a tall G to G = Q T Zᴴ with its rank revealed. T is upper triangular and invertible; Q and Z
// have orthonormal columns up to the rank, and zeros after it. G is a multiple of A, or of Aᴴ if A is wide.
#pragma once

#include "resolve_rank.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// `given_q` goes with m.r, and may be m.q itself. Returns the status.
template <class Routines, class V>
REAM_INLINE real_of<V> reveal_rank(matrix<V> given_q, const rank_operands<V>& m,
                                   matrix<lanes_like<V, std::int64_t>> found_rank, scalar_of<V> rcond) {
    using R = real_of<V>;
    const index k = m.r.rows;
    if (given_q.data != m.q.data) copy(given_q, m.q);
    copy(m.r, m.t);
    make_identity(m.z);
    R rank = as_lane<V>(k);
    if (k > 0) {
        // QR has made a matrix that is not finite all NaN.
        const auto finite = is_finite(m.r(0, 0));
        normalise_triangle(m);
        const auto doubtful = finite && !is_clearly_regular<Routines>(m.square, m.norms.rows, rcond);
        rank = select(finite, rank, as_lane<V>(status_not_finite));
        if constexpr (is_traced<V>) {
            if (any(doubtful)) tracing::program().met_branch = true;
        } else if (any(doubtful)) {
            scalar_of<V> ranks[width_of<V>], chosen[width_of<V>];
            store(ranks, rank);
            store(chosen, select(doubtful, R(1), R(0)));
            for (int l = 0; l < width_of<V>; ++l) {
                if (chosen[l] != 0) ranks[l] = static_cast<scalar_of<V>>(resolve_rank<Routines>(m.item(l), rcond));
            }
            rank = load<R>(ranks);
        }
    }
    if (const auto failed = rank < R(0); any(failed)) {
        fill_lanes(m.q, failed, poison<V>());
        fill_lanes(m.z, failed, poison<V>());
    }
    found_rank.set(0, 0, convert<std::int64_t>(larger(rank, R(-1))));
    return smaller(rank, R(0));
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

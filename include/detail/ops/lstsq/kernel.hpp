// The kernel that reveals the rank in least squares. From the QR factors of the tall G, a multiple of A or of Aᴴ, it
// makes G = Q T Zᴴ. T is upper triangular and invertible. The first `rank` columns of Q and Z are orthonormal, and the
// rest are zero.
#pragma once

#include "resolve_rank.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

/// `given_q` and m.r are the QR factors of G, and `given_q` may be m.q itself. Returns the status. A failed matrix has
/// the rank -1.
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
        // If G was not finite, QR has filled R with NaN, so one entry tells.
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

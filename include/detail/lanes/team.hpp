// A team is the set of threads that work on one matrix. On the host it is one thread, `alone`. A device may give a
// large matrix a block of threads (cuda/block_team.hpp).
//
// All members of a team run the whole kernel, and must take the same branches. They write to matrices only inside the
// team's loops, which wait for every member before they start and when they end.
#pragma once

#include "matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

struct alone {
    template <class Function>
    REAM_INLINE void each(index count, Function f) const {
        for (index i = 0; i < count; ++i) f(i);
    }
    template <class Function>
    REAM_INLINE void each(index rows, index cols, Function f) const {
        for (index i = 0; i < rows; ++i) {
            for (index j = 0; j < cols; ++j) f(i, j);
        }
    }
    /// Calls f(i, j) for each j < i + `diagonals`: 0 gives the strict lower triangle, and 1 includes the diagonal.
    template <class Function>
    REAM_INLINE void each_below(index rows, index diagonals, Function f) const {
        for (index i = 0; i < rows; ++i) {
            for (index j = 0; j < i + diagonals; ++j) f(i, j);
        }
    }

    // These combine a number from each member, and give the result to all of them.
    template <class Mask>
    [[nodiscard]] REAM_INLINE Mask all_agree(Mask own) const {
        return own;
    }
    template <class R>
    [[nodiscard]] REAM_INLINE R largest(R own) const {
        return own;
    }
    template <class R>
    [[nodiscard]] REAM_INLINE R total(R own) const {
        return own;
    }
};

template <class Team>
inline constexpr bool is_alone = std::is_same_v<Team, alone>;

template <class Team, class V>
REAM_INLINE mask_of<V> all_finite_by(Team team, matrix<V> a) {
    if constexpr (is_alone<Team>) {
        return all_finite(a);
    } else {
        bool finite = true;
        team.each(a.rows, a.cols, [&](index i, index j) { finite = finite && is_finite(a(i, j)); });
        return team.all_agree(finite);
    }
}

template <class Team, class V>
REAM_INLINE void copy_by(Team team, matrix<V> from, matrix<V> to) {
    if constexpr (is_alone<Team>) {
        copy(from, to);
    } else {
        team.each(to.rows, to.cols, [&](index i, index j) { to.set(i, j, from(i, j)); });
    }
}

template <class Team, class V>
REAM_INLINE void poison_by(Team team, matrix<V> a, mask_of<V> chosen) {
    team.each(a.rows, [&](index i) { fill_lanes(a.block(i, 0, 1, a.cols), chosen, poison<V>()); });
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

// The operations that only QR's adjoint uses.
#pragma once

#include <tuple>

#include "../matrix_op.hpp"
#include "backward_kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Fails a matrix whose loss depends on a negligible pivot, and scales R by a power of two s: see `judge_qr_pivots`.
template <class T>
struct qr_pivots_op : matrix_op<T, true> {
    static constexpr const char* name = "qr_pivots";
    static constexpr bool traces = true;
    static constexpr bool takes_team = true;
    enum slot : int { r, q_bar, r_bar, scaled_r, s };
    real_t<T> tolerance;
    bool last_is_free;

    [[nodiscard]] auto key() const noexcept { return std::tuple(tolerance, last_is_free); }

    template <class V, class Team = lanes::alone>
    REAM_INLINE auto operator()(const lanes::frame<V>& m, Team team = {}) const {
        return lanes::judge_qr_pivots(m[r], m[q_bar], m[r_bar], m[scaled_r], m[s], lanes::real_of<V>(tolerance),
                                      last_is_free, team);
    }
};

/// Fails a matrix whose loss depends on a jump of the extra columns Q₂ of a complete Q: see `judge_qr_complement`.
/// `twist` is skew(Q₂ᴴ Q̄₂), and the result `signs` is `flips` as a row.
template <class T>
struct qr_complement_op : matrix_op<T, true> {
    static constexpr const char* name = "qr_complement";
    static constexpr bool traces = true;
    enum slot : int { flips, twist, q2_bar, signs };

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::judge_qr_complement(m[flips], m[twist], m[q2_bar], m[signs]);
    }
};

/// Y = X P, or X Pᵀ for the inverse.
template <class T>
struct reorder_columns_op : matrix_op<T> {
    static constexpr const char* name = "reorder_columns";
    static constexpr bool traces = true;
    static constexpr bool takes_team = true;
    enum slot : int { x, permutation, y };
    bool inverse;

    [[nodiscard]] auto key() const noexcept { return std::tuple(inverse); }

    template <class V, class Team = lanes::alone>
    REAM_INLINE void operator()(const lanes::frame<V>& m, Team team = {}) const {
        lanes::reorder_columns(m[x], m.template as<lanes::lanes_like<V, std::int64_t>>(permutation), m[y], inverse,
                               team);
    }
};

}  // namespace ream::inline REAM_TARGET::detail

// The operations that only QR's adjoint uses.
#pragma once

#include "backward_kernel.hpp"
#include "../matrix_op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// From R, Q̄ and R̄ to s R and s.
template <class T>
struct qr_pivots_op : matrix_op<T, true> {
    static constexpr const char* name = "qr_pivots";
    real_t<T> tolerance;
    bool last_is_free;

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::judge_qr_pivots(m[0], m[1], m[2], m[3], m[4], lanes::real_of<V>(tolerance), last_is_free);
    }
};

/// From the flips, skew(Q₂ᴴ Q̄₂) and Q̄₂ to a row of signs.
template <class T>
struct qr_complement_op : matrix_op<T, true> {
    static constexpr const char* name = "qr_complement";

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::judge_qr_complement(m[0], m[1], m[2], m[3]);
    }
};

/// From X and a permutation to X P, or to X Pᵀ.
template <class T>
struct reorder_columns_op : matrix_op<T> {
    static constexpr const char* name = "reorder_columns";
    bool inverse;

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::reorder_columns(m[0], m.template as<lanes::lanes_like<V, std::int64_t>>(1), m[2], inverse);
    }
};

}  // namespace ream::inline REAM_TARGET::detail

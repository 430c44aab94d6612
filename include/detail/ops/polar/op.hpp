// The nodes of the polar decomposition and of the nearest rotation.
#pragma once

#include <tuple>

#include "../eigenbasis/op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Changes the signs in U and s so that U Vᵀ is a rotation. `determinant` is that of U Vᵀ before the change.
template <class R>
struct orient_op : matrix_op<R> {
    static constexpr const char* name = "orient";
    static constexpr bool traces = true;
    static constexpr bool takes_team = true;
    enum slot : int { u, s, determinant, turned_u, signed_s };

    template <class V, class Team = lanes::alone>
    REAM_INLINE void operator()(const lanes::frame<V>& m, Team team = {}) const {
        lanes::orient(m[u], m[s], m[determinant](0, 0), m[turned_u], m[signed_s], team);
    }
};

template <class R>
struct polar_weights_op : matrix_op<R> {
    static constexpr const char* name = "polar_weights";
    static constexpr bool traces = true;
    static constexpr bool takes_team = true;
    enum slot : int { s, weights };
    R rounding;
    bool rotation;

    [[nodiscard]] auto key() const noexcept { return std::tuple(rounding, rotation); }

    template <class V, class Team = lanes::alone>
    REAM_INLINE void operator()(const lanes::frame<V>& m, Team team = {}) const {
        lanes::polar_weights(m[s], V(rounding), rotation, m[weights], team);
    }
};

/// A composite for W = U Vᴴ, for a square or tall A. It keeps s and Vᴴ for the adjoint to reuse.
template <class T>
struct polar_op : composite_op<T, true> {
    static constexpr const char* name = "polar";
    enum slot : int { a, s, vh, w };
    bool rotation;
};

}  // namespace ream::inline REAM_TARGET::detail

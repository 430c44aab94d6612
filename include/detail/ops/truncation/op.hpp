// The nodes for the "tail" that a large cut-off drops from a matrix: the part that belongs to its small singular
// values. `pinv` and `lstsq` are exact for the matrix minus its tail.
#pragma once

#include <cstdint>
#include <optional>
#include <tuple>

#include "../svd/rank_op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class R>
struct least_kept_op : matrix_op<R> {
    static constexpr const char* name = "least_kept";
    static constexpr bool traces = true;
    enum slot : int { s, rank, cut };
    R rounding;

    [[nodiscard]] auto key() const noexcept { return std::tuple(rounding); }

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        m[cut].set(0, 0, lanes::least_kept(m[s], m[rank](0, 0), V(rounding)));
    }
};

template <class T>
struct cut_unit_columns_op : matrix_op<T> {
    static constexpr const char* name = "cut_unit_columns";
    enum slot : int { a, rank, b, norms, u, s, vh, cut };
    real_t<T> rounding;

    [[nodiscard]] auto key() const noexcept { return std::tuple(rounding); }

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        using R = lanes::real_of<V>;
        const R found = lanes::convert<real_t<T>>(m.template as<lanes::lanes_like<V, std::int64_t>>(rank)(0, 0));
        m.template as<R>(cut).set(
            0, 0,
            lanes::cut_unit_columns<V>(m[a], found, R(rounding), m[b], m[norms], {m[u], m.template as<R>(s), m[vh]}));
    }
};

/// The derivative of the tail along `h`. `tall`, `wide` and `square` are workspaces.
template <class T>
struct move_tail_op : matrix_op<T> {
    static constexpr const char* name = "move_tail";
    enum slot : int { h, u, s, vh, cut, result, tall, wide, square };

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        using R = lanes::real_of<V>;
        lanes::move_tail<V>(m[h], {m[u], m.template as<R>(s), m[vh]}, m.template as<R>(cut)(0, 0), m[tall], m[wide],
                            m[square], m[result]);
    }
};

/// Whether `rcond` can drop a tail that matters. The default drops only what is rounding error.
template <class T>
[[nodiscard]] bool may_truncate(const shape& a, std::optional<double> rcond) noexcept {
    return rcond && *rcond > default_rcond<T>(a) && rows(a) > 1 && cols(a) > 1;
}

}  // namespace ream::inline REAM_TARGET::detail

// The nodes of the running product along each row, and of the recurrence in its adjoint.
#pragma once

#include <tuple>

#include "../matrix_op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct cumprod_op : matrix_op<T> {
    static constexpr const char* name = "cumprod";
    static constexpr bool traces = true;
    enum slot : int { x, y };

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        for (lanes::index i = 0; i < m[y].rows; ++i) lanes::cumprod_of_row(m[x], m[y], i);
    }
};

/// A first-order linear recurrence along each row of b. Each factor in a links two neighbouring entries, so a has one
/// column fewer than b.
template <class T>
struct recurrence_op : matrix_op<T> {
    static constexpr const char* name = "recurrence";
    static constexpr bool traces = true;
    enum slot : int { a, b, y };
    bool backwards;

    [[nodiscard]] auto key() const noexcept { return std::tuple(backwards); }

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::index i = 0;
        if constexpr (lanes::plain_real<V>) {
            for (; i + 4 <= m[y].rows; i += 4) lanes::recurrence_of_rows<4>(m[a], m[b], m[y], i, backwards);
        }
        for (; i < m[y].rows; ++i) lanes::recurrence_of_rows(m[a], m[b], m[y], i, backwards);
    }
};

template <class T, class Space, bool Tracked>
[[nodiscard]] value cumprod_of_rows(const value& x) {
    if (cols(x.shape()) == 1 || x.shape().size() == 0) return x;
    return make_matrix_node<Space, Tracked>(cumprod_op<T>{}, {x}, {result<T>(x.shape())});
}

}  // namespace ream::inline REAM_TARGET::detail

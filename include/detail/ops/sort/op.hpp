// The nodes for sorting. `sort_op` gives each row in order, and the position that each entry came from.
#pragma once

#include <cstdint>
#include <tuple>

#include "../matrix_op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct sort_op : matrix_op<T> {
    static constexpr const char* name = "sort";
    static constexpr bool traces = true;
    enum slot : int { x, y, positions, spare_keys, spare_positions };
    bool descending;

    [[nodiscard]] auto key() const noexcept { return std::tuple(descending); }

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::sort_rows(m, descending);
    }
};

template <class T, class Space, bool Tracked>
[[nodiscard]] value sort_of_rows(const value& x, bool descending) {
    const shape &s = x.shape(), spare = with_matrix(s, 1, cols(s) > lanes::longest_network ? cols(s) : 1);
    return make_matrix_node<Space, Tracked>(sort_op<T>{{{"sort"}}, descending}, {x},
                                            {result<T>(s), result<std::int64_t>(s)},
                                            {result<T>(spare), result<std::int64_t>(spare)});
}

/// Each entry of x becomes the mean of those in its row whose `sorted` entries are equal.
template <class T>
struct average_ties_op : matrix_op<T> {
    static constexpr const char* name = "average_ties";
    static constexpr bool traces = true;
    enum slot : int { x, sorted, y };

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::average_ties(m[x], m[sorted], m[y]);
    }
};

template <class T, class Space>
[[nodiscard]] term<T, Space, true> averaged_over_ties(const value& x, const value& sorted) {
    return term<T, Space, true>(make_matrix_node<Space, true>(average_ties_op<T>{}, {x, sorted}, {x.type()}));
}

}  // namespace ream::inline REAM_TARGET::detail

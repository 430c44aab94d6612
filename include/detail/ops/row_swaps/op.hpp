// Applies the row swaps of a pivoted factorisation.
#pragma once

#include <tuple>

#include "../../lanes/row_swaps.hpp"
#include "../matrix_op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// With A = P L U, applying the swaps multiplies by Pᵀ, and undoing them by P.
enum class swap_order : std::uint8_t { apply, undo };

template <class T>
struct row_swaps_op : matrix_op<T, true> {
    static constexpr const char* name = "row_swaps";
    static constexpr bool traces = true;
    enum slot : int { x, pivots, y };
    static constexpr bool may_overwrite = true;
    swap_order order;

    [[nodiscard]] auto key() const noexcept { return std::tuple(order); }

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::apply_swaps(m[x], m.template as<lanes::lanes_like<V, std::int64_t>>(pivots), m[y],
                                  order == swap_order::undo);
    }
};

inline constexpr const char* bad_swap_reason = "has a swap that is out of range";
/// The label for pivots that ream has just computed. It is silent, because such pivots are out of range only where the
/// factorisation has already failed.
inline constexpr failure_label trusted_swaps{.caller = "lu", .silent = true};

template <class T, class Space, bool Tracked>
[[nodiscard]] auto swap_rows(const failure_label& label, const term<T, Space, Tracked>& x, const value& pivots,
                             swap_order order) {
    const shape s = common_batch(label.caller, pivots.shape(), x.shape(), rows(x.shape()), cols(x.shape()));
    return term<T, Space, Tracked>(make_matrix_node<Space, Tracked>(row_swaps_op<T>{{label}, order},
                                                                    {to_value<Space>(x), pivots}, {result<T>(s)}));
}

}  // namespace ream::inline REAM_TARGET::detail

// The node that reads, or adds to, positions within each row, where every row has its own indices.
#pragma once

#include <cstdint>

#include "../matrix_op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

/// y(i, k) = x(i, indices(i, k)). Or, if `Adds`, starts from zeros: y(i, indices(i, k)) += x(i, k).
template <class T, bool Adds>
struct take_along_op : matrix_op<T, true> {
    static constexpr const char* name = Adds ? "add_along" : "take_along";
    static constexpr bool traces = true;
    enum slot : int { x, indices, y };

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        return lanes::along_rows<Adds>(m);
    }
};

/// Builds the node. x and `indices` must have the same number of rows, and the result has `length` columns.
template <class T, class Space, bool Tracked, bool Adds>
[[nodiscard]] auto along_rows(const failure_label& label, const value& x, const value& indices, std::int64_t length) {
    const shape s = common_batch(label.caller, x.shape(), indices.shape(), rows(x.shape()), length);
    return term<T, Space, Tracked>(
        make_matrix_node<Space, Tracked>(take_along_op<T, Adds>{{label}}, {x, indices}, {result<T>(s)}));
}

}  // namespace ream::inline REAM_TARGET::detail

// The inverse or the determinant of a tiny real matrix, in one kernel that stores no factors.
#pragma once

#include "../matrix_op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, bool Inverts>
struct small_lu_op : matrix_op<T, true> {
    static constexpr const char* name = Inverts ? "inv" : "det";
    static constexpr bool traces = true;
    static constexpr bool is_shortcut = true;
    enum slot : int { a, y };

    template <class V>
    REAM_INLINE V operator()([[maybe_unused]] const lanes::frame<V>& m) const {
        if constexpr (lanes::width_of<V> <= 1) {
            return m[a].rows == 2 ? unrolled<2>(m) : m[a].rows == 3 ? unrolled<3>(m) : unrolled<4>(m);
        } else {
            return lanes::redo_small_lu<V>(lanes::mask_of<V>(true), m[a], m[y], Inverts);
        }
    }

    static constexpr int operands = 3;
    static lanes::index unrolled_size(const lanes::matrix_layout* m) { return m[a].rows; }
    template <int N, class V>
    REAM_INLINE V unrolled(const lanes::frame<V>& m) const {
        if constexpr (Inverts) {
            return lanes::inv_unrolled<N>(m[a], m[y]);
        } else {
            return lanes::det_unrolled<N>(m[a], m[y]);
        }
    }
};

/// Builds the node for a real matrix of order 2 to 4. For any other matrix, returns an empty value.
template <class T, class Space, bool Inverts>
[[nodiscard]] value small_lu_value([[maybe_unused]] const failure_label& label, [[maybe_unused]] const value& a) {
    if constexpr (is_real<T>) {
        const shape& s = a.shape();
        require_square(label.caller, "a", s);
        if (rows(s) >= 2 && rows(s) <= lanes::largest_small_lu) {
            return make_matrix_node<Space, false>(small_lu_op<T, Inverts>{{label}}, {a},
                                                  {result<T>(Inverts ? s : with_matrix(s, 1, 1))});
        }
    }
    return {};
}

}  // namespace ream::inline REAM_TARGET::detail

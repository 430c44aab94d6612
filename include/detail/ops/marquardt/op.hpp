// A step of Levenberg-Marquardt as a node, from one state of the search to the next.
#pragma once

#include <cstdint>
#include <tuple>

#include "../matrix_op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct marquardt_op : matrix_op<T> {
    static constexpr const char* name = "marquardt_step";
    static constexpr bool traces = true;
    /// The bounds have no rows if there are none. The last is a workspace.
    enum slot : int { state, factor, size, lower, upper, next, work };
    lanes::marquardt_settings<T> settings;

    [[nodiscard]] auto key() const noexcept {
        return std::tuple(settings.tolerance, settings.largest_size, settings.most_steps);
    }

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        const lanes::index n = m[factor].cols - 1;
        const lanes::marquardt_step<V> step{
            settings, {m[state], n}, {m[next], n}, {m[lower], m[upper]}, m[work].transposed()};
        step(m[factor], m[size](0, 0));
    }
};

}  // namespace ream::inline REAM_TARGET::detail

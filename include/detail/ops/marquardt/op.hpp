// The two nodes of a Levenberg-Marquardt step: the factor of [J r], and the step from one state of the search to the
// next. solvers/marquardt.hpp builds them into a graph.
#pragma once

#include <cstdint>
#include <tuple>

#include "../matrix_op.hpp"
#include "kernel.hpp"
#include "triangle_kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The R of the QR of a tall [J r], up to the signs of its rows. It is NaN if [J r] is not finite.
template <class T>
struct small_triangle_op : matrix_op<T> {
    static constexpr const char* name = "small_triangle";
    static constexpr bool traces = true;
    /// The last three are workspaces.
    enum slot : int { a, r, other_r, tau, packed };

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        const lanes::matrix<V> nothing = m[tau].block(0, 0, 0, 0);
        lanes::small_triangle<V>({m[a], nothing, m[other_r], m[tau], m[packed].transposed(), nothing, {}}, m[r]);
    }
};

template <class T>
struct marquardt_op : matrix_op<T> {
    static constexpr const char* name = "marquardt_step";
    static constexpr bool traces = true;
    /// `lower` and `upper` have no rows if there are no bounds. `work` is a workspace.
    enum slot : int { state, factor, size, lower, upper, next, work };
    lanes::marquardt_settings<T> settings;

    [[nodiscard]] auto key() const noexcept {
        return std::tuple(settings.tolerance, settings.largest_size, settings.most_steps, settings.expects_dependence);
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

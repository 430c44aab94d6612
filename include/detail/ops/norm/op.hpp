// The Frobenius norm of each matrix, or the Euclidean norm along an axis.
#pragma once

#include <tuple>

#include "../matrix_op.hpp"
#include "../reduce/op.hpp"
#include "kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The composite that gives a norm its adjoint, however the norm is computed.
template <class T>
struct norm_op : composite_op<T> {
    static constexpr const char* name = "norm";
    enum slot : int { x, y };
};

/// The shortcut for a norm within each matrix: over its rows, its columns or both, whichever y lacks.
template <class T>
struct entry_norm_op : matrix_op<T> {
    static constexpr const char* name = "norm";
    static constexpr bool traces = true, is_shortcut = true;
    enum slot : int { x, y };
    axis_set axes;

    [[nodiscard]] auto key() const noexcept { return std::tuple(axes); }

    template <class V>
    REAM_INLINE void operator()(const lanes::frame<V>& m) const {
        lanes::norms_of_entries(m[x], m.template as<lanes::real_of<V>>(y));
    }
};

/// The norm along any axes, from general reductions. It scales by a power of two before squaring, against overflow.
template <class T, class Space>
[[nodiscard]] value norm_by_reductions(const value& x, axis_set axes) {
    using R = real_t<T>;
    const auto size = untracked<R, Space>(to_value<Space>(abs(untracked<T, Space>(x))));
    const auto scale = fuse<lanes::scale_fn>(reduce<lanes::maximum_fn, R>(size, axes));
    const auto inverse = untracked<R, Space>(to_value<Space>(1 / scale));
    return to_value<Space>(sqrt(reduce<lanes::add_fn, R>(square(size * inverse), axes)) * scale);
}

template <class T, class Space, bool Tracked>
[[nodiscard]] value norm_value(const value& x, axis_set axes) {
    const value length = folds_within_matrices(x.shape(), axes)
                             ? make_matrix_node<Space, false>(entry_norm_op<T>{{}, axes}, {x},
                                                              {result<real_t<T>>(collapsed(x.shape(), axes))})
                             : norm_by_reductions<T, Space>(x, axes);
    return make_composite_node<Space, Tracked>(norm_op<T>{}, {length}, {x});
}

}  // namespace ream::inline REAM_TARGET::detail

// The nodes of softmax, logsumexp and log_softmax, and the shifted exponentials that all three are computed from.
#pragma once

#include "../matrix_op.hpp"
#include "../reduce/op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct softmax_op : composite_op<T> {
    static constexpr const char* name = "softmax";
    enum slot : int { x, p };
    axis_set axes;
};

/// logsumexp and log_softmax keep the weights and the total of the `exponentials` of x, for their adjoints to reuse.
template <class T>
struct logsumexp_op : composite_op<T> {
    static constexpr const char* name = "logsumexp";
    enum slot : int { x, weights, total, y };
    axis_set axes;
};
template <class T>
struct log_softmax_op : composite_op<T> {
    static constexpr const char* name = "log_softmax";
    enum slot : int { x, weights, total, y };
    axis_set axes;
};

/// The weights e^(x - peak), where the peak is the maximum of x along some axes, and their total.
/// Where the peak is not finite, the total is NaN.
template <class T, class Space>
struct exponentials {
    using part = term<T, Space, false>;
    axis_set axes;
    part x, peak, weights, total;

    [[gnu::noinline]] exponentials(const value& input, axis_set along)
        : axes(along),
          x(input),
          peak(reduce<lanes::maximum_fn, T>(x, axes)),
          weights(to_value<Space>(exp(x - peak))),
          total(reduce<lanes::add_fn, T>(weights, axes)) {}

    /// log(total). Adding the peak's own weight of 1 would round small weights away, so log1p is given the sum of the
    /// other weights. That is valid for a total below 1.5, which holds only one weight of 1.
    [[nodiscard]] auto log_total() const {
        const auto others = reduce<lanes::add_fn, T>(where(weights < T(1), weights, T(0)), axes);
        return log1p(where(total < T(1.5), others, total - T(1)));
    }

    /// Wraps y, which was computed from these exponentials, in a node that has the adjoint of Op.
    template <class Op, bool Tracked, class Y>
    [[nodiscard]] value with_rule(const Y& y) const {
        return make_composite_node<Space, Tracked>(
            Op{{}, axes}, {to_value<Space>(y)}, {to_value<Space>(x), to_value<Space>(weights), to_value<Space>(total)});
    }
};

template <class X, class... Axis>
[[nodiscard]] auto exponentials_of(const char* function, const X& x, Axis... axis) {
    using T = inexact_t<typename X::value_type>;
    require_ordered<X>();
    const axis_set axes = reduced_axes(function, x.shape(), axis...);
    return exponentials<T, space_of<X>>(value_as<T, space_of<X>>(x), axes);
}

}  // namespace ream::inline REAM_TARGET::detail

// The Frobenius norm of each matrix, or the Euclidean norm along an axis.
#pragma once

#include "matrix_op.hpp"
#include "reduce/op.hpp"

namespace ream::inline REAM_TARGET {
namespace detail {

template <class T>
struct norm_op : composite_op<T> {
    static constexpr const char* name = "norm";
};

}  // namespace detail

/// Scales by a power of two before squaring, so it overflows or underflows only if the result does.
template <matrix_expression X, class... Axis>
requires detail::optional_axis<Axis...>
auto norm(const X& x, Axis... axis) {
    using namespace detail;
    using T = inexact_t<typename X::value_type>;
    using R = real_t<T>;
    using space = space_of<X>;
    const axis_set axes = reduced_axes("norm", x.shape(), axis...);
    const value input = value_as<T, space>(x);
    const auto size = untracked<R, space>(to_value<space>(abs(untracked<T, space>(input))));
    const auto scale = fuse<lanes::scale_fn>(reduce<lanes::maximum_fn, R>(size, axes));
    const auto inverse = untracked<R, space>(to_value<space>(1 / scale));
    const value length = to_value<space>(sqrt(reduce<lanes::add_fn, R>(square(size * inverse), axes)) * scale);
    return as_reduced<Axis...>(
        term<R, space, X::tracked>(make_composite_node<space, X::tracked>(norm_op<T>{}, {length}, {input})));
}

}  // namespace ream::inline REAM_TARGET

#pragma once

#include "instance.hpp"

namespace ream::inline REAM_TARGET::detail {
template <class Function, class T>
using unary_op = map_op<call<Function, T, leaf<T>>>;
template <class Function, class T>
using binary_op = map_op<call<Function, T, leaf<T>, leaf<T>>>;
}  // namespace ream::inline REAM_TARGET::detail

#define REAM_CORE_KERNELS(T)                                             \
    REAM_INSTANCE struct ream::detail::cotangents_of<T, test::space>;    \
    REAM_RULE(view_op<T>)                                                \
    REAM_KERNEL_AND_RULE(reduce_op<ream::detail::lanes::add_fn, T>)      \
    REAM_KERNEL_AND_RULE(scatter_op<T, false>)                           \
    REAM_KERNEL_AND_RULE(scatter_op<T, true>)                            \
    REAM_KERNEL_AND_RULE(triangle_op<T>)                                 \
    REAM_KERNEL_AND_RULE(zero_guard_op<T>)                               \
    REAM_KERNEL(find_dropped_op<T>)                                      \
    REAM_KERNEL_AND_RULE(fail_where_op<T>)                               \
    REAM_RULE(zero_step_op<T>)                                           \
    REAM_KERNEL(unless_zero_op<T>)                                       \
    REAM_KERNEL_AND_RULE(unary_op<ream::detail::lanes::negate_fn, T>)    \
    REAM_KERNEL_AND_RULE(binary_op<ream::detail::lanes::add_fn, T>)      \
    REAM_KERNEL_AND_RULE(binary_op<ream::detail::lanes::subtract_fn, T>) \
    REAM_KERNEL_AND_RULE(binary_op<ream::detail::lanes::multiply_fn, T>) \
    REAM_KERNEL_AND_RULE(binary_op<ream::detail::lanes::scaled_fn, T>)   \
    REAM_KERNEL_AND_RULE(binary_op<ream::detail::lanes::crossed_fn, T>)  \
    REAM_KERNEL_AND_RULE(binary_op<ream::detail::lanes::divided_fn, T>)

#define REAM_CORE_INSTANCES                                    \
    REAM_INSTANCE struct ream::detail::evaluator<test::space>; \
    REAM_FOR_EACH_TYPE(REAM_CORE_KERNELS)

REAM_CORE_INSTANCES
extern template struct ream::detail::host::engine<ream::host_space>;

// The template instances that the prebuilt library holds. The files in `src` define them. In a file that uses the
// library, the same macros declare them `extern`, so that it does not compile them again.
#pragma once

#include "lists.hpp"

#ifdef REAM_BUILDS_LIBRARY
#define REAM_INSTANCE template
#else
#define REAM_INSTANCE extern template
#endif
#define REAM_INSTANCE_SPACE ream::host_space
#define REAM_KERNEL(...)                                                                    \
    REAM_INSTANCE struct ream::detail::kernel<ream::detail::__VA_ARGS__, ream::host_space>; \
    REAM_INSTANCE struct ream::detail::host::traced_by<ream::detail::__VA_ARGS__>;

#define REAM_FUNCTION(name) REAM_INSTANCE decltype(ream::detail::name<>) ream::detail::name<>;

#define REAM_PREBUILT_ENGINE                                        \
    REAM_FUNCTION(apply_rules)                                      \
    REAM_FUNCTION(sweep_back)                                       \
    REAM_FUNCTION(differentiate_spelled_out)                        \
    REAM_FUNCTION(pull_spelled_out)                                 \
    REAM_FUNCTION(apply_fused_adjoint)                              \
    REAM_FUNCTION(trace_adjoint)                                    \
    REAM_FUNCTION(lanes::trace_formula)                             \
    REAM_FUNCTION(host::emit_map)                                   \
    REAM_FUNCTION(has_rule_with_poles)                              \
    REAM_INSTANCE struct ream::detail::evaluator<ream::host_space>; \
    REAM_INSTANCE struct ream::detail::host::engine<ream::host_space>;

// The adjoint of one elementwise function. T is the type of its result, and the further types are its arguments'.
#define REAM_ELEMENTWISE_RULE(function, T, ...)                                                                      \
    REAM_INSTANCE struct ream::detail::single_rule<ream::host_space, ream::detail::lanes::function, T, __VA_ARGS__>; \
    REAM_INSTANCE struct ream::detail::single_operation<ream::detail::lanes::function, ream::host_space, true,       \
                                                        __VA_ARGS__>;
#define REAM_UNARY(function, T) \
    REAM_KERNEL(unary_op<ream::detail::lanes::function, T>) REAM_ELEMENTWISE_RULE(function, T, T)

#define REAM_PREBUILT_CORE(T)                                                                          \
    REAM_CORE_KERNELS(T)                                                                               \
    REAM_KERNEL_AND_RULE(reduce_op<ream::detail::lanes::maximum_fn, T>)                                \
    REAM_KERNEL_AND_RULE(reduce_op<ream::detail::lanes::minimum_fn, T>)                                \
    REAM_KERNEL(entry_products_op<T>)                                                                  \
    REAM_KERNEL_AND_RULE(take_op<T, false>)                                                            \
    REAM_KERNEL_AND_RULE(take_op<T, true>)                                                             \
    REAM_INSTANCE struct ream::detail::exponentials<T, ream::host_space>;                              \
    REAM_ELEMENTWISE_RULE(add_fn, T, T, T)                                                             \
    REAM_ELEMENTWISE_RULE(subtract_fn, T, T, T)                                                        \
    REAM_ELEMENTWISE_RULE(multiply_fn, T, T, T)                                                        \
    REAM_ELEMENTWISE_RULE(scaled_fn, T, T, T)                                                          \
    REAM_ELEMENTWISE_RULE(crossed_fn, T, T, T)                                                         \
    REAM_ELEMENTWISE_RULE(divided_fn, T, T, T)                                                         \
    REAM_ELEMENTWISE_RULE(negate_fn, T, T)                                                             \
    REAM_UNARY(exp_fn, T)                                                                              \
    REAM_UNARY(log_fn, T)                                                                              \
    REAM_UNARY(square_fn, T)                                                                           \
    REAM_KERNEL(map_adjoint_op<ream::detail::binary_op<ream::detail::lanes::multiply_fn, T>::formula>) \
    REAM_RULE(logsumexp_op<T>) REAM_RULE(softmax_op<T>)

#define REAM_PREBUILT_FILES(T) REAM_INSTANCE ream::array<T> ream::load_npy<T>(const ream::detail::file_path&);

// clang-format off
#define REAM_PREBUILT_LINALG(T)                                 \
    REAM_CHOLESKY_KERNELS(T) REAM_KERNEL(product_sum_op<T>)     \
    REAM_LU_KERNELS(T) REAM_LU_RULES(T) REAM_LU_REAL_KERNELS(T) \
    REAM_QR_KERNELS(T) REAM_LSTSQ_KERNELS(T)                    \
    REAM_SPECTRUM_RULES(T) REAM_EIGH_KERNELS(T)                 \
    REAM_SVD_KERNELS(T) REAM_SVD_RULES(T)
// clang-format on

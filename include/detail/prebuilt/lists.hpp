// The kernels and adjoints that are worth compiling only once, by topic, for an element type T. The prebuilt library
// and the tests both expand these lists. A file that expands one must first define REAM_INSTANCE, as `template` or
// `extern template`, and also REAM_INSTANCE_SPACE and REAM_KERNEL.
#pragma once

#include "../expr/expression.hpp"

namespace ream::inline REAM_TARGET::detail {
template <class Function, class T>
using unary_op = map_op<call<Function, T, leaf<T>>>;
template <class Function, class T>
using binary_op = map_op<call<Function, T, leaf<T>, leaf<T>>>;
}  // namespace ream::inline REAM_TARGET::detail

#define REAM_RULE(...) REAM_INSTANCE struct ream::detail::rule<ream::detail::__VA_ARGS__, REAM_INSTANCE_SPACE>;
#define REAM_KERNEL_AND_RULE(...) REAM_KERNEL(__VA_ARGS__) REAM_RULE(__VA_ARGS__)

#define REAM_CORE_KERNELS(T)                                                  \
    REAM_INSTANCE struct ream::detail::cotangents_of<T, REAM_INSTANCE_SPACE>; \
    REAM_RULE(view_op<T>)                                                     \
    REAM_KERNEL_AND_RULE(reduce_op<ream::detail::lanes::add_fn, T>)           \
    REAM_KERNEL_AND_RULE(scatter_op<T, false>)                                \
    REAM_KERNEL_AND_RULE(scatter_op<T, true>)                                 \
    REAM_KERNEL_AND_RULE(triangle_op<T>)                                      \
    REAM_KERNEL_AND_RULE(zero_guard_op<T>)                                    \
    REAM_KERNEL(find_dropped_op<T>)                                           \
    REAM_KERNEL_AND_RULE(fail_where_op<T>)                                    \
    REAM_RULE(zero_step_op<T>)                                                \
    REAM_KERNEL(unless_zero_op<T>)                                            \
    REAM_KERNEL_AND_RULE(unary_op<ream::detail::lanes::negate_fn, T>)         \
    REAM_KERNEL_AND_RULE(binary_op<ream::detail::lanes::add_fn, T>)           \
    REAM_KERNEL_AND_RULE(binary_op<ream::detail::lanes::subtract_fn, T>)      \
    REAM_KERNEL_AND_RULE(binary_op<ream::detail::lanes::multiply_fn, T>)      \
    REAM_KERNEL_AND_RULE(binary_op<ream::detail::lanes::scaled_fn, T>)        \
    REAM_KERNEL_AND_RULE(binary_op<ream::detail::lanes::crossed_fn, T>)       \
    REAM_KERNEL_AND_RULE(binary_op<ream::detail::lanes::divided_fn, T>)

#define REAM_CHOLESKY_KERNELS(T)                 \
    REAM_KERNEL_AND_RULE(matmul_op<T>)           \
    REAM_KERNEL_AND_RULE(solve_triangular_op<T>) \
    REAM_KERNEL_AND_RULE(cholesky_op<T>)         \
    REAM_KERNEL_AND_RULE(cholesky_adjoint_op<T>) \
    REAM_RULE(cholesky_solve_op<T>)

#define REAM_LU_KERNELS(T)                \
    REAM_KERNEL(lu_factor_op<T>)          \
    REAM_KERNEL(lu_unpack_op<T>)          \
    REAM_KERNEL(discard_singular_op<T>)   \
    REAM_KERNEL_AND_RULE(row_swaps_op<T>) \
    REAM_KERNEL(balance_rows_op<T>)       \
    REAM_KERNEL(pivot_product_op<T>)      \
    REAM_KERNEL(adjugate_op<T>)           \
    REAM_RULE(solve_op<T>)                \
    REAM_RULE(inv_op<T>)                  \
    REAM_RULE(det_op<T>)                  \
    REAM_RULE(cofactors_op<T>)

#define REAM_LU_RULES(T)                   \
    REAM_RULE(lu_factor_op<T>)             \
    REAM_RULE(lu_unpack_op<T>)             \
    REAM_KERNEL(reverse_elimination_op<T>) \
    REAM_KERNEL(pivot_guard_op<T>)         \
    REAM_RULE(lu_adjoint_op<T>)            \
    REAM_RULE(slogdet_op<T>)

#define REAM_LU_REAL_KERNELS(T)    \
    REAM_KERNEL(small_solve_op<T>) \
    REAM_KERNEL(small_lu_op<T, false>) REAM_KERNEL(small_lu_op<T, true>) REAM_KERNEL(invert_factors_op<T>)

#define REAM_QR_KERNELS(T)                      \
    REAM_KERNEL_AND_RULE(qr_op<T>)              \
    REAM_KERNEL_AND_RULE(qr_pivots_op<T>)       \
    REAM_KERNEL_AND_RULE(reorder_columns_op<T>) \
    REAM_KERNEL(qr_complement_op<T>)

#define REAM_LSTSQ_KERNELS(T)         \
    REAM_KERNEL(balance_system_op<T>) \
    REAM_KERNEL(reveal_rank_op<T>)    \
    REAM_RULE(lstsq_op<T>)

#define REAM_SPECTRUM_RULES(T)     \
    REAM_RULE(spectrum_step_op<T>) \
    REAM_RULE(resolvent_op<T>)

#define REAM_EIGH_KERNELS(T)             \
    REAM_KERNEL_AND_RULE(eigh_op<T>)     \
    REAM_KERNEL_AND_RULE(eigvalsh_op<T>) \
    REAM_RULE(masked_eigh_op<T>)

#define REAM_SVD_KERNELS(T) \
    REAM_KERNEL(svd_op<T>)  \
    REAM_KERNEL(svdvals_op<T>)

#define REAM_SVD_RULES(T)    \
    REAM_RULE(svd_op<T>)     \
    REAM_RULE(svdvals_op<T>) \
    REAM_RULE(pinv_op<T>)

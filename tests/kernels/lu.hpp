#pragma once

#include "cholesky.hpp"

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

// A device differentiates these in double precision only.
#define REAM_LU_RULES(T)                   \
    REAM_RULE(lu_factor_op<T>)             \
    REAM_RULE(lu_unpack_op<T>)             \
    REAM_KERNEL(reverse_elimination_op<T>) \
    REAM_KERNEL(pivot_guard_op<T>)         \
    REAM_RULE(lu_adjoint_op<T>)            \
    REAM_RULE(slogdet_op<T>)

#ifdef REAM_TEST_DEVICE
#define REAM_LU_HOST_KERNELS
#else
#define REAM_LU_REAL_KERNELS(T)    \
    REAM_KERNEL(small_solve_op<T>) \
    REAM_KERNEL(small_lu_op<T, false>) REAM_KERNEL(small_lu_op<T, true>) REAM_KERNEL(invert_factors_op<T>)
#define REAM_LU_HOST_KERNELS REAM_LU_REAL_KERNELS(float) REAM_LU_REAL_KERNELS(double)
#endif

#define REAM_LU_INSTANCES \
    REAM_FOR_EACH_TYPE(REAM_LU_KERNELS) REAM_LU_RULES(double) REAM_LU_RULES(test::cdouble) REAM_LU_HOST_KERNELS

REAM_LU_INSTANCES

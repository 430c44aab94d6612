#pragma once

#include "core.hpp"

#define REAM_CHOLESKY_KERNELS(T)                 \
    REAM_KERNEL_AND_RULE(matmul_op<T>)           \
    REAM_KERNEL_AND_RULE(solve_triangular_op<T>) \
    REAM_KERNEL_AND_RULE(cholesky_op<T>)         \
    REAM_KERNEL_AND_RULE(cholesky_adjoint_op<T>) \
    REAM_RULE(cholesky_solve_op<T>)

#ifdef REAM_TEST_DEVICE
#define REAM_CHOLESKY_HOST_KERNELS
#else
#define REAM_CHOLESKY_HOST_KERNELS REAM_KERNEL(product_sum_op<float>) REAM_KERNEL(product_sum_op<double>)
#endif

#define REAM_CHOLESKY_INSTANCES REAM_FOR_EACH_TYPE(REAM_CHOLESKY_KERNELS) REAM_CHOLESKY_HOST_KERNELS

REAM_CHOLESKY_INSTANCES

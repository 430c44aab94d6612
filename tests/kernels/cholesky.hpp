#pragma once

#include "core.hpp"

#define REAM_CHOLESKY_KERNELS(T)                 \
    REAM_KERNEL_AND_RULE(matmul_op<T>)           \
    REAM_KERNEL_AND_RULE(solve_triangular_op<T>) \
    REAM_KERNEL_AND_RULE(cholesky_op<T>)         \
    REAM_KERNEL_AND_RULE(cholesky_adjoint_op<T>) \
    REAM_RULE(cholesky_solve_op<T>)

REAM_FOR_EACH_TYPE(REAM_CHOLESKY_KERNELS)

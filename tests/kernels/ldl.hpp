#pragma once

#include "cholesky.hpp"

#define REAM_LDL_KERNELS(T)         \
    REAM_KERNEL_AND_RULE(ldl_op<T>) \
    REAM_KERNEL(ldl_verdict_op<T>)  \
    REAM_RULE(ldl_solve_op<T>)      \
    REAM_KERNEL_AND_RULE(solve_block_diagonal_op<T>)

#define REAM_LDL_INSTANCES                             \
    REAM_FOR_EACH_TYPE(REAM_LDL_KERNELS)               \
    REAM_KERNEL_AND_RULE(ldl_op<test::cdouble, false>) \
    REAM_KERNEL_AND_RULE(solve_block_diagonal_op<test::cdouble, false>)

REAM_LDL_INSTANCES

#pragma once

#include "matrix_functions.hpp"

#define REAM_SCHUR_KERNELS(T)              \
    REAM_KERNEL(schur_factor_op<T>)        \
    REAM_KERNEL(branch_cut_op<T>)          \
    REAM_KERNEL(triangular_function_op<T>) \
    REAM_KERNEL(check_overflow_op<T>)

#define REAM_SCHUR_INSTANCES REAM_SCHUR_KERNELS(float) REAM_SCHUR_KERNELS(double) REAM_SCHUR_KERNELS(test::cdouble)

REAM_SCHUR_INSTANCES

#pragma once

#include "eigh.hpp"
#include "lu.hpp"
#include "svd.hpp"

#define REAM_SPECTRUM_KERNELS(R)           \
    REAM_KERNEL(map_eigenvalues_op<R>)     \
    REAM_KERNEL(divided_differences_op<R>) \
    REAM_KERNEL(difference_weights_op<R>)  \
    REAM_KERNEL(direct_sylvester_op<R>)    \
    REAM_KERNEL(orient_op<R>)              \
    REAM_KERNEL(polar_weights_op<R>)

#define REAM_FUNCTION_KERNELS(T)             \
    REAM_KERNEL(mirror_lower_op<T>)          \
    REAM_KERNEL(weigh_op<T>)                 \
    REAM_KERNEL(weigh_pair_op<T>)            \
    REAM_KERNEL(expm_op<T>)                  \
    REAM_KERNEL(schur_op<T>)                 \
    REAM_KERNEL(sylvester_singularity_op<T>) \
    REAM_KERNEL(triangular_sylvester_op<T>)  \
    REAM_KERNEL(refine_sylvester_op<T>)

// Single precision differs only in its constants, which are the same for real and complex matrices.
#define REAM_MATRIX_FUNCTION_INSTANCES \
    REAM_SPECTRUM_KERNELS(float)       \
    REAM_SPECTRUM_KERNELS(double)      \
    REAM_FUNCTION_KERNELS(float)       \
    REAM_FUNCTION_KERNELS(double)      \
    REAM_FUNCTION_KERNELS(test::cdouble)

REAM_MATRIX_FUNCTION_INSTANCES

#pragma once

#include "spectrum.hpp"

#define REAM_SVD_KERNELS(T) \
    REAM_KERNEL(svd_op<T>)  \
    REAM_KERNEL(svdvals_op<T>)

// A device differentiates these in double precision only.
#define REAM_SVD_RULES(T)    \
    REAM_RULE(svd_op<T>)     \
    REAM_RULE(svdvals_op<T>) \
    REAM_RULE(pinv_op<T>)

#define REAM_SVD_INSTANCES               \
    REAM_FOR_EACH_TYPE(REAM_SVD_KERNELS) \
    REAM_SVD_RULES(double)               \
    REAM_SVD_RULES(test::cdouble)        \
    REAM_RULE(cond_op<double>)

REAM_SVD_INSTANCES

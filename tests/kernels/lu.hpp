#pragma once

#include "cholesky.hpp"

#ifdef REAM_TEST_DEVICE
#define REAM_LU_HOST_KERNELS
#else
#define REAM_LU_HOST_KERNELS REAM_LU_REAL_KERNELS(float) REAM_LU_REAL_KERNELS(double)
#endif

// A device differentiates the factors in double precision only.
#define REAM_LU_INSTANCES \
    REAM_FOR_EACH_TYPE(REAM_LU_KERNELS) REAM_LU_RULES(double) REAM_LU_RULES(test::cdouble) REAM_LU_HOST_KERNELS

REAM_LU_INSTANCES

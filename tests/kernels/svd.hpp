#pragma once

#include "spectrum.hpp"

// A device differentiates the factors in double precision only.
#define REAM_SVD_INSTANCES               \
    REAM_FOR_EACH_TYPE(REAM_SVD_KERNELS) \
    REAM_SVD_RULES(double)               \
    REAM_SVD_RULES(test::cdouble)        \
    REAM_RULE(cond_op<double>)

REAM_SVD_INSTANCES

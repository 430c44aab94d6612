#pragma once

#include "lu.hpp"

#define REAM_EIG_KERNELS(T) REAM_KERNEL_AND_RULE(eig_op<T>)
#define REAM_EIG_ADJOINT(C)         \
    REAM_KERNEL(eig_ties_op<C>)     \
    REAM_KERNEL(match_values_op<C>) \
    REAM_INSTANCE struct ream::detail::eig_adjoint<C, test::space>;
#define REAM_EIG_INSTANCES \
    REAM_FOR_EACH_TYPE(REAM_EIG_KERNELS) REAM_EIG_ADJOINT(test::cfloat) REAM_EIG_ADJOINT(test::cdouble)

REAM_EIG_INSTANCES

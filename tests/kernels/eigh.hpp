#pragma once

#include "spectrum.hpp"

#define REAM_EIGH_KERNELS(T)             \
    REAM_KERNEL_AND_RULE(eigh_op<T>)     \
    REAM_KERNEL_AND_RULE(eigvalsh_op<T>) \
    REAM_RULE(masked_eigh_op<T>)

REAM_FOR_EACH_TYPE(REAM_EIGH_KERNELS)

#pragma once

#include "qr.hpp"

#define REAM_LSTSQ_KERNELS(T)         \
    REAM_KERNEL(balance_system_op<T>) \
    REAM_KERNEL(reveal_rank_op<T>)    \
    REAM_RULE(lstsq_op<T>)

REAM_FOR_EACH_TYPE(REAM_LSTSQ_KERNELS)

#pragma once

#include "cholesky.hpp"

#define REAM_QR_KERNELS(T)                      \
    REAM_KERNEL_AND_RULE(qr_op<T>)              \
    REAM_KERNEL_AND_RULE(qr_pivots_op<T>)       \
    REAM_KERNEL_AND_RULE(reorder_columns_op<T>) \
    REAM_KERNEL(qr_complement_op<T>)

REAM_FOR_EACH_TYPE(REAM_QR_KERNELS)

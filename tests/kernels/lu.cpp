#include "lu.hpp"

#undef REAM_INSTANCE
#define REAM_INSTANCE template

REAM_FOR_EACH_TYPE(REAM_LU_KERNELS)

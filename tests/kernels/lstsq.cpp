#include "lstsq.hpp"

#undef REAM_INSTANCE
#define REAM_INSTANCE template

REAM_FOR_EACH_TYPE(REAM_LSTSQ_KERNELS)

#undef REAM_INSTANCE
#define REAM_INSTANCE extern template

#include "lu.hpp"

#undef REAM_INSTANCE
#define REAM_INSTANCE template

REAM_LU_INSTANCES

#undef REAM_INSTANCE
#define REAM_INSTANCE extern template

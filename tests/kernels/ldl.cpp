#include "ldl.hpp"

#undef REAM_INSTANCE
#define REAM_INSTANCE template

REAM_LDL_INSTANCES

#undef REAM_INSTANCE
#define REAM_INSTANCE extern template

#include "eig.hpp"

#undef REAM_INSTANCE
#define REAM_INSTANCE template

REAM_EIG_INSTANCES

#undef REAM_INSTANCE
#define REAM_INSTANCE extern template

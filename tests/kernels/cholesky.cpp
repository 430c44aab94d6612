#include "cholesky.hpp"

#undef REAM_INSTANCE
#define REAM_INSTANCE template

REAM_CHOLESKY_INSTANCES

#undef REAM_INSTANCE
#define REAM_INSTANCE extern template

#include "svd.hpp"

#undef REAM_INSTANCE
#define REAM_INSTANCE template

REAM_SVD_INSTANCES

#undef REAM_INSTANCE
#define REAM_INSTANCE extern template

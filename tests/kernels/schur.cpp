#include "schur.hpp"

#undef REAM_INSTANCE
#define REAM_INSTANCE template

REAM_SCHUR_INSTANCES

#undef REAM_INSTANCE
#define REAM_INSTANCE extern template

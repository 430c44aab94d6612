#include "matrix_functions.hpp"

#undef REAM_INSTANCE
#define REAM_INSTANCE template

REAM_MATRIX_FUNCTION_INSTANCES

#undef REAM_INSTANCE
#define REAM_INSTANCE extern template

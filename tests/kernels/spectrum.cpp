#include "spectrum.hpp"

#undef REAM_INSTANCE
#define REAM_INSTANCE template

REAM_FOR_EACH_TYPE(REAM_SPECTRUM_RULES)

#undef REAM_INSTANCE
#define REAM_INSTANCE extern template

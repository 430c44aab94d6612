#include "core.hpp"

#undef REAM_INSTANCE
#define REAM_INSTANCE template

REAM_CORE_INSTANCES
template struct ream::detail::host::engine<ream::host_space>;

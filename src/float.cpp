// The prebuilt kernels and rules in float.
#include <detail/prebuilt/instances.hpp>
#include <ream/linalg.hpp>

REAM_PREBUILT_CORE(float)
REAM_PREBUILT_LINALG(float)

// The prebuilt kernels and rules in double.
#include <detail/prebuilt/instances.hpp>
#include <ream/linalg.hpp>

REAM_PREBUILT_CORE(double)
REAM_PREBUILT_LINALG(double)

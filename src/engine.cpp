// The prebuilt engine, and the readers of arrays.
#include <detail/prebuilt/instances.hpp>
#include <ream/ream.hpp>

REAM_PREBUILT_ENGINE
REAM_PREBUILT_FILES(float)
REAM_PREBUILT_FILES(double)

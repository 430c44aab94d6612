// The prebuilt engine, and every function that is marked REAM_IN_LIBRARY.
#include <detail/prebuilt/instances.hpp>
#include <ream/ream.hpp>

REAM_PREBUILT_ENGINE
REAM_PREBUILT_FILES(float)
REAM_PREBUILT_FILES(double)

#include "../support/backend.hpp"

// The rule inverts, which the device cannot do yet.
#ifndef REAM_TEST_DEVICE
#include "eig.hpp"

#undef REAM_INSTANCE
#define REAM_INSTANCE template

REAM_EIG_INSTANCES
#endif

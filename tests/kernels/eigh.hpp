#pragma once

#include "spectrum.hpp"

REAM_FOR_EACH_TYPE(REAM_EIGH_KERNELS)

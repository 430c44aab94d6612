#pragma once

#include "qr.hpp"

REAM_FOR_EACH_TYPE(REAM_LSTSQ_KERNELS)

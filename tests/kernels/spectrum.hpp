#pragma once

#include "cholesky.hpp"

REAM_FOR_EACH_TYPE(REAM_SPECTRUM_RULES)

// Includes the lane types that kernels are written over, and all their functions. scalar.hpp introduces them.
#pragma once

#include "complex.hpp"
#include "complex_math.hpp"
#include "gamma.hpp"
#include "inverse_math.hpp"
#include "real.hpp"
#include "rounding.hpp"
#include "traced.hpp"

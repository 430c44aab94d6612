// The whole lane interface.
#pragma once

#include "complex.hpp"
#include "complex_math.hpp"
#include "gamma.hpp"
#include "inverse_math.hpp"
#include "real.hpp"
#include "rounding.hpp"
#include "traced.hpp"

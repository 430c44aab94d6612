// The whole lane interface.
#pragma once

#include "complex.hpp"
#include "complex_math.hpp"
#include "real.hpp"
#include "traced.hpp"

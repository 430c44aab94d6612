// Rounding to whole numbers, remainders and signs, element by element.
#pragma once

#include "elementwise.hpp"

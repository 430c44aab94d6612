// Inverse trigonometric, hyperbolic and special functions, element by element.
#pragma once

#include "elementwise.hpp"

// Adam and L-BFGS.
#pragma once

#include "core.hpp"

#include "../detail/solvers/adam.hpp"
#include "../detail/solvers/lbfgs.hpp"

// Adam and L-BFGS.
#pragma once

#include "core.hpp"

#include "../detail/model/adam.hpp"
#include "../detail/model/lbfgs.hpp"

// Loops whose body is built once, however many steps they run.
#pragma once

#include "core.hpp"

#include "../detail/ops/scan/adjoint.hpp"
#include "../detail/host/loop.hpp"

// Loops whose body is built once, however many steps they run.
#pragma once

#include "core.hpp"

#include "../detail/adjoint/scan.hpp"
#include "../detail/host/scan.hpp"

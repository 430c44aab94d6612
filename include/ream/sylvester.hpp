// Sylvester and Lyapunov equations.
#pragma once

#include "core.hpp"

#include "../detail/ops/sylvester/adjoint.hpp"
#include "../detail/ops/sylvester/lapack.hpp"

// Sylvester and Lyapunov equations.
#pragma once

#include "core.hpp"

#include "../detail/adjoint/sylvester.hpp"
#include "../detail/host/lapack/schur.hpp"

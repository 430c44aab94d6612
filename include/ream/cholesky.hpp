// Products, triangular solves and the Cholesky factorisation.
#pragma once

#include "core.hpp"

#include "../detail/adjoint/cholesky.hpp"
#include "../detail/adjoint/cholesky_solve.hpp"
#include "../detail/adjoint/matmul.hpp"
#include "../detail/adjoint/solve_triangular.hpp"
#include "../detail/host/lapack/cholesky.hpp"
#include "../detail/host/lapack/solve_triangular.hpp"

// Products, triangular solves and the Cholesky factorisation.
#pragma once

#include "core.hpp"

#include "../detail/ops/cholesky/adjoint.hpp"
#include "../detail/ops/cholesky/solve_adjoint.hpp"
#include "../detail/ops/matmul/adjoint.hpp"
#include "../detail/ops/solve_triangular/adjoint.hpp"
#include "../detail/ops/cholesky/lapack.hpp"
#include "../detail/ops/solve_triangular/lapack.hpp"

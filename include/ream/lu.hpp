// The LU factorisation, and the solves, inverses and determinants that come from it.
#pragma once

#include "cholesky.hpp"

#include "../detail/adjoint/det.hpp"
#include "../detail/adjoint/inv.hpp"
#include "../detail/adjoint/lu.hpp"
#include "../detail/adjoint/lu_factor.hpp"
#include "../detail/adjoint/slogdet.hpp"
#include "../detail/adjoint/solve.hpp"
#include "../detail/host/lapack/lu_factor.hpp"
#include "../detail/ops/lu_solve.hpp"

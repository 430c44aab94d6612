// The LU factorisation, and the solves, inverses and determinants that come from it.
#pragma once

#include "cholesky.hpp"

#include "../detail/ops/det/adjoint.hpp"
#include "../detail/ops/inv/adjoint.hpp"
#include "../detail/ops/lu/unpack_adjoint.hpp"
#include "../detail/ops/lu/adjoint.hpp"
#include "../detail/ops/det/slogdet_adjoint.hpp"
#include "../detail/ops/solve/adjoint.hpp"
#include "../detail/ops/lu/lapack.hpp"
#include "../detail/ops/lu_solve.hpp"

// The factorisation of Hermitian indefinite matrices, and solves with it.
#pragma once

#include "cholesky.hpp"

#include "../detail/ops/ldl/adjoint.hpp"
#include "../detail/ops/ldl/solve_adjoint.hpp"
#include "../detail/ops/ldl/lapack.hpp"

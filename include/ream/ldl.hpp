// The factorisation of Hermitian indefinite matrices, and solves with it.
#pragma once

#include "cholesky.hpp"

#include "../detail/adjoint/ldl.hpp"
#include "../detail/adjoint/ldl_solve.hpp"
#include "../detail/host/lapack/ldl.hpp"

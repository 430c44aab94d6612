// Functions of a matrix: of a Hermitian one, the exponential and powers of any, and the polar decomposition.
#pragma once

#include "eigh.hpp"
#include "lu.hpp"
#include "svd.hpp"

#include "../detail/adjoint/expm.hpp"
#include "../detail/adjoint/funmh.hpp"
#include "../detail/adjoint/hermitian_function.hpp"
#include "../detail/adjoint/polar.hpp"
#include "../detail/host/lapack/expm.hpp"
#include "../detail/ops/matrix_power.hpp"

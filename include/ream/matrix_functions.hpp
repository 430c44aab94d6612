// Functions of a matrix: of a Hermitian one, the exponential and powers of any, and the polar decomposition.
#pragma once

#include "eigh.hpp"
#include "lu.hpp"
#include "svd.hpp"

#include "../detail/ops/expm/adjoint.hpp"
#include "../detail/ops/funmh/adjoint.hpp"
#include "../detail/ops/hermitian_function/adjoint.hpp"
#include "../detail/ops/polar/adjoint.hpp"
#include "../detail/ops/expm/lapack.hpp"
#include "../detail/ops/matrix_power.hpp"

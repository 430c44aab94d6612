// Eigenvalues and eigenvectors of Hermitian matrices.
#pragma once

#include "cholesky.hpp"

#include "../detail/ops/eigh/adjoint.hpp"
#include "../detail/ops/mirror_lower/adjoint.hpp"
#include "../detail/ops/with_status/adjoint.hpp"
#include "../detail/ops/eigh/lapack.hpp"
#include "../detail/ops/eigh/generalised_op.hpp"

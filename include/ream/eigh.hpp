// Eigenvalues and eigenvectors of Hermitian matrices.
#pragma once

#include "cholesky.hpp"

#include "../detail/adjoint/eigh.hpp"
#include "../detail/adjoint/mirror_lower.hpp"
#include "../detail/adjoint/with_status.hpp"
#include "../detail/host/lapack/eigh.hpp"
#include "../detail/ops/generalised_eigh.hpp"

// Eigenvalues and eigenvectors of Hermitian matrices.
#pragma once

#include "cholesky.hpp"

#include "../detail/adjoint/eigh.hpp"
#include "../detail/host/lapack/eigh.hpp"

// The eigenvalues and eigenvectors of general matrices.
#pragma once

#include "lu.hpp"

#include "../detail/adjoint/eig.hpp"
#include "../detail/host/lapack/eig.hpp"

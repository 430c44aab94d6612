// The eigenvalues and eigenvectors of general matrices.
#pragma once

#include "lu.hpp"

#include "../detail/ops/eig/adjoint.hpp"
#include "../detail/ops/eig/lapack.hpp"

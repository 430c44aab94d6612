// The singular value decomposition, and the pseudo-inverse, rank, condition number and norms that come from it.
#pragma once

#include "core.hpp"

#include "../detail/ops/svd/cond_adjoint.hpp"
#include "../detail/ops/pinv/adjoint.hpp"
#include "../detail/ops/svd/adjoint.hpp"
#include "../detail/ops/svd/values_adjoint.hpp"
#include "../detail/ops/svd/lapack.hpp"
#include "norms.hpp"
#include "../detail/ops/matrix_rank.hpp"

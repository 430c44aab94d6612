// The singular value decomposition, and the pseudo-inverse, rank, condition number and norms that come from it.
#pragma once

#include "core.hpp"

#include "../detail/adjoint/cond.hpp"
#include "../detail/adjoint/pinv.hpp"
#include "../detail/adjoint/svd.hpp"
#include "../detail/adjoint/svdvals.hpp"
#include "../detail/host/lapack/svd.hpp"
#include "../detail/ops/matrix_norm.hpp"
#include "../detail/ops/matrix_rank.hpp"

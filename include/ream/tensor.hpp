// Tensor products and solves, running sums, and reductions that choose.
#pragma once

#include "lu.hpp"

#include "../detail/adjoint/cumsum.hpp"
#include "../detail/ops/products.hpp"
#include "../detail/ops/select.hpp"
#include "../detail/ops/softmax.hpp"
#include "../detail/ops/tensorsolve.hpp"

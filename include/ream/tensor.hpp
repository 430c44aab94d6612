// Tensor products and solves, running sums, and reductions that choose.
#pragma once

#include "lu.hpp"

#include "../detail/ops/cumsum/adjoint.hpp"
#include "../detail/ops/products.hpp"
#include "../detail/ops/select.hpp"
#include "core/softmax.hpp"
#include "../detail/ops/tensorsolve.hpp"

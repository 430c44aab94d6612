// Arrays, views and lazy expressions; elementwise, structure and reduction functions; evaluation and gradients.
#pragma once

#include "version.hpp"

#include "../detail/adjoint/check_grad.hpp"
#include "../detail/adjoint/custom_vjp.hpp"
#include "../detail/adjoint/elementwise.hpp"
#include "../detail/adjoint/grad.hpp"
#include "../detail/adjoint/jacobian.hpp"
#include "../detail/adjoint/jvp.hpp"
#include "../detail/adjoint/prod.hpp"
#include "../detail/adjoint/reduce.hpp"
#include "../detail/adjoint/softmax.hpp"
#include "../detail/adjoint/structure.hpp"
#include "../detail/adjoint/user_function.hpp"
#include "../detail/expr/eval.hpp"
#include "../detail/expr/print.hpp"
#include "../detail/host/backend.hpp"
#include "../detail/host/lapack/matmul.hpp"
#include "../detail/host/map.hpp"
#include "../detail/host/matrix.hpp"
#include "../detail/host/reduce.hpp"
#include "../detail/host/scatter.hpp"

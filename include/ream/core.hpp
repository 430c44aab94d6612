// Arrays, views and lazy expressions; elementwise, structure and reduction functions; evaluation and gradients.
#pragma once

#include "version.hpp"

#include "../detail/autodiff/gradient_check.hpp"
#include "../detail/autodiff/custom_function.hpp"
#include "../detail/ops/elementwise/adjoint.hpp"
#include "core/grad.hpp"
#include "../detail/adjoint/jacobian.hpp"
#include "../detail/autodiff/pushforward.hpp"
#include "../detail/ops/prod/adjoint.hpp"
#include "../detail/ops/reduce/adjoint.hpp"
#include "../detail/ops/softmax/adjoint.hpp"
#include "../detail/adjoint/structure.hpp"
#include "../detail/ops/elementwise/user_function_adjoint.hpp"
#include "core/eval.hpp"
#include "../detail/expr/array_printer.hpp"
#include "../detail/host/backend.hpp"
#include "../detail/ops/matmul/lapack.hpp"
#include "../detail/host/map.hpp"
#include "../detail/host/matrix.hpp"
#include "../detail/ops/reduce/host.hpp"
#include "../detail/ops/take/host.hpp"

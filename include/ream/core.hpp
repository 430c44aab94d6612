// Arrays, views and lazy expressions; elementwise, structure and reduction functions; evaluation and gradients.
#pragma once

#include "../detail/host/backend.hpp"
#include "../detail/host/map.hpp"
#include "../detail/host/matrix.hpp"
#include "../detail/ops/cumprod/adjoint.hpp"
#include "../detail/ops/cumsum/adjoint.hpp"
#include "../detail/ops/cumsum/host.hpp"
#include "../detail/ops/elementwise/adjoint.hpp"
#include "../detail/ops/elementwise/pole_adjoint.hpp"
#include "../detail/ops/elementwise/user_function_adjoint.hpp"
#include "../detail/ops/guards/adjoint.hpp"
#include "../detail/ops/guards/host.hpp"
#include "../detail/ops/matmul/adjoint.hpp"
#include "../detail/ops/matmul/host.hpp"
#include "../detail/ops/matmul/lapack.hpp"
#include "../detail/ops/matmul/rewrite.hpp"
#include "../detail/ops/matmul/sum_host.hpp"
#include "../detail/ops/norm/adjoint.hpp"
#include "../detail/ops/norm/host.hpp"
#include "../detail/ops/norm/rewrite.hpp"
#include "../detail/ops/prod/adjoint.hpp"
#include "../detail/ops/prod/host.hpp"
#include "../detail/ops/prod/rewrite.hpp"
#include "../detail/ops/reduce/adjoint.hpp"
#include "../detail/ops/reduce/host.hpp"
#include "../detail/ops/reduce/rewrite.hpp"
#include "../detail/ops/reshape/adjoint.hpp"
#include "../detail/ops/scatter/adjoint.hpp"
#include "../detail/ops/scatter/host.hpp"
#include "../detail/ops/softmax/adjoint.hpp"
#include "../detail/ops/sort/adjoint.hpp"
#include "../detail/ops/take/adjoint.hpp"
#include "../detail/ops/take/host.hpp"
#include "../detail/ops/take_along/adjoint.hpp"
#include "../detail/ops/take_along/host.hpp"
#include "../detail/ops/triangle/adjoint.hpp"
#include "../detail/ops/view/adjoint.hpp"
#include "../detail/ops/with_status/adjoint.hpp"
#include "core/array.hpp"
#include "core/braced_lists.hpp"
#include "core/check_grad.hpp"
#include "core/constants.hpp"
#include "core/custom_vjp.hpp"
#include "core/elementwise.hpp"
#include "core/eval.hpp"
#include "core/grad.hpp"
#include "core/jacobian.hpp"
#include "core/join.hpp"
#include "core/jvp.hpp"
#include "core/lazy.hpp"
#include "core/matmul.hpp"
#include "core/print.hpp"
#include "core/reductions.hpp"
#include "core/rounding.hpp"
#include "core/scatter_add.hpp"
#include "core/softmax.hpp"
#include "core/sort.hpp"
#include "core/special.hpp"
#include "core/statistics.hpp"
#include "core/status.hpp"
#include "core/take.hpp"
#include "core/take_along_axis.hpp"
#include "core/triangles.hpp"
#include "core/vectors.hpp"
#include "core/view.hpp"
#include "core/views.hpp"
#include "version.hpp"

// The overloads for braced lists name both memory spaces, which the parts of a topic may not do.
namespace ream::inline REAM_TARGET {

/// matrix_of({{a, 1}, {a * b, c}}): a matrix from its entries, which are numbers, or 1 x 1 expressions whose batches
/// broadcast. It has the narrowest element type that holds them all. Numbers alone make a constant in double precision.
REAM_MATRIX_OF(1, double, detail::any_space)
REAM_MATRIX_OF(2, std::complex<double>, detail::any_space)
REAM_MATRIX_OF(3, float, host_space)
REAM_MATRIX_OF(4, double, host_space)
REAM_MATRIX_OF(5, std::complex<float>, host_space)
REAM_MATRIX_OF(6, std::complex<double>, host_space)
REAM_MATRIX_OF(7, float, device_space)
REAM_MATRIX_OF(8, double, device_space)
REAM_MATRIX_OF(9, std::complex<float>, device_space)
REAM_MATRIX_OF(10, std::complex<double>, device_space)

/// concat({a, 2 * b, eye<double>(3)}, axis), and so `stack`, for parts of different types.
REAM_BRACED_JOINS(concat, false, host_space)
REAM_BRACED_JOINS(concat, false, device_space)
REAM_BRACED_JOINS(stack, true, host_space)
REAM_BRACED_JOINS(stack, true, device_space)

}  // namespace ream::inline REAM_TARGET

#ifdef REAM_WITH_PREBUILT
#include "../detail/prebuilt/instances.hpp"
REAM_PREBUILT_ENGINE
REAM_PREBUILT_CORE(float)
REAM_PREBUILT_CORE(double)
#endif

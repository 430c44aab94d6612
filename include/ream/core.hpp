// The core of ream: arrays and views, elementwise functions, reductions, the matrix product, evaluation and gradients.
// It includes every header of ream/core. Most functions return an expression, which knows its shape but computes
// nothing until it is evaluated. An axis is an integer, and a negative one counts from the end. An axis that does not
// exist, or a shape that does not fit, throws `shape_error` from the call that builds the expression. The rules for
// element types and broadcasting are in docs/reference/core.md.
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

// These overloads for braced lists are here because they name both memory spaces, which a header of ream/core that
// builds operations may not do.
namespace ream::inline REAM_TARGET {

#ifdef REAM_DOXYGEN
/// Builds a matrix from its entries, row by row, as in `ream::matrix_of({{a, 1}, {a * b, c}})`. Write the `ream::`,
/// because a braced list has no argument-dependent lookup.
///
/// The element type is the narrowest of `float`, `double` and their complex types that holds all the expressions, where
/// integer expressions and masks count as `double`. Numbers alone give a constant in double precision, or in `T` with
/// `matrix_of<T>`, which can be combined with operands on the host or on a device.
/// @param rows A braced list of m braced lists of n entries. An entry is a number or an expression of shape (…, 1, 1),
/// and the batches of the entries broadcast.
/// @return An expression of shape (…, m, n), with dynamic extents.
/// @throws shape_error if there are no entries, the rows differ in length, or an entry is not 1 × 1.
template <class T>
auto matrix_of(braced_rows rows);

/// Joins a braced list of expressions of different types end to end. An example is
/// `ream::concat({a, 2 * b, eye<double>(3)}, -1)`. The axis and the shapes are as for `concat` of a tuple.
///
/// The element types promote as those of operands do, except that integers give `std::int64_t`. Parts that promote to
/// `std::uint64_t` must be given as a tuple instead.
/// @return An expression whose extent along the axis is the sum of the parts' extents.
template <std::integral Axis>
auto concat(braced_parts parts, Axis axis);

/// Joins a braced list of expressions of different types along a new axis. The axis and the shapes are as for `stack`
/// of a tuple, and the element type is as for `concat` of such a list.
/// @return An expression with the common shape of the parts, and a new axis that numbers them.
template <std::integral Axis>
auto stack(braced_parts parts, Axis axis);
#endif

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

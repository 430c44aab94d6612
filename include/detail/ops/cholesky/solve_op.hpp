// The node of `cholesky_solve`. Two triangular solves compute the result, so this composite only adds the adjoint.
#pragma once

#include "../matrix_op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct cholesky_solve_op : composite_op<T, true> {
    static constexpr const char* name = "cholesky_solve";
    enum slot : int { l, b, x };
};

}  // namespace ream::inline REAM_TARGET::detail

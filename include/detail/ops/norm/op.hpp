// The Frobenius norm of each matrix, or the Euclidean norm along an axis.
#pragma once

#include "../matrix_op.hpp"
#include "../reduce/op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct norm_op : composite_op<T> {
    static constexpr const char* name = "norm";
    enum slot : int { x, y };
};

}  // namespace ream::inline REAM_TARGET::detail

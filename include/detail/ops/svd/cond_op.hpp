// The condition number in the 2-norm.
#pragma once

#include "../matrix_op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The ratio of two singular values.
template <class R>
struct cond_op : composite_op<R, true> {
    static constexpr const char* name = "cond";
    enum slot : int { largest, smallest, ratio };
};

}  // namespace ream::inline REAM_TARGET::detail

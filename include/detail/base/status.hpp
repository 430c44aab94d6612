// The status codes, which say why an operation failed for one matrix.
#pragma once

#include "target.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The status of one matrix is 0 for success, the position of a failed pivot counted from 1, or one of these codes.
enum status_code : int {
    status_not_finite = -1,
    status_not_converged = -2,
    status_no_derivative = -3,
    status_overflow = -4,
    /// Outside the domain of a function, or an equation with no unique solution.
    status_undefined = -5,
    /// The condition of a `while_loop` still held after its last step.
    status_step_limit = -6
};

}  // namespace ream::inline REAM_TARGET::detail

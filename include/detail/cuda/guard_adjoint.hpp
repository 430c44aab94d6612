// A thread per matrix serves any size here: only a matrix with a zero cotangent is read to its end.
#pragma once

#include "../ops/guards/dropped_op.hpp"
#include "per_matrix.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct lowering<find_dropped_op<T>> : thread_per_matrix {};

template <class T>
struct lowering<unless_zero_op<T>> : thread_per_matrix {};

}  // namespace ream::inline REAM_TARGET::detail::cuda

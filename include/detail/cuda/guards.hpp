// The zero rule, and failure where no derivative exists.
#pragma once

#include "../ops/guards.hpp"
#include "per_matrix.hpp"

namespace ream::detail::cuda {

template <class T>
struct lowering<zero_guard_op<T>> : thread_per_matrix {};

template <class T>
struct lowering<fail_where_op<T>> : thread_per_matrix {};

}  // namespace ream::detail::cuda

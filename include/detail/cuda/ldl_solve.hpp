// The block diagonal step of `ldl_solve`, whose work is only linear in the size of b.
#pragma once

#include "../ops/ldl_solve.hpp"
#include "per_matrix.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct lowering<solve_block_diagonal_op<T>> : thread_per_matrix {};

}  // namespace ream::inline REAM_TARGET::detail::cuda

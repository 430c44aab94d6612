// What determinants and their gradient do beyond the factorisation, a thread per matrix.
#pragma once

#include "../ops/det/cofactors_op.hpp"
#include "../../ream/solve.hpp"
#include "per_matrix.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <class T>
struct lowering<pivot_product_op<T>> : thread_per_matrix {};

template <class T>
struct lowering<adjugate_op<T>> : thread_per_matrix {};

}  // namespace ream::inline REAM_TARGET::detail::cuda

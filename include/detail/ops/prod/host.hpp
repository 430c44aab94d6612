// Tells the host that the product kernels can take matrices with long rows one at a time, with no transposes into
// lanes.
#pragma once

#include "../../host/matrix.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::host {

template <class T>
struct tuned<entry_product_op<T>> : one_pass {};
template <class T>
struct tuned<other_factors_op<T>> : one_pass {};

}  // namespace ream::inline REAM_TARGET::detail::host

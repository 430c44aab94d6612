// On the host, the norm of a matrix with long rows is vectorised along the rows, and not across the batch.
#pragma once

#include "../../host/matrix.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::host {

template <class T>
struct tuned<entry_norm_op<T>> : one_pass {};

}  // namespace ream::inline REAM_TARGET::detail::host

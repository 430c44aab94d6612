// Long rows need no lanes for their norm.
#pragma once

#include "../../host/matrix.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::host {

template <class T>
struct tuned<entry_norm_op<T>> : one_pass {};

}  // namespace ream::inline REAM_TARGET::detail::host

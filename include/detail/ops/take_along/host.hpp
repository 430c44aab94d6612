// Long rows need no lanes, since each entry is found by its own address.
#pragma once

#include "../../host/matrix.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::host {

template <class T, bool Adds>
struct tuned<take_along_op<T, Adds>> : one_pass {};

}  // namespace ream::inline REAM_TARGET::detail::host

// Lets `take_along` run one matrix at a time if its rows are long. Lanes would gain nothing there, since each entry is
// read from its own address.
#pragma once

#include "../../host/matrix.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::host {

template <class T, bool Adds>
struct tuned<take_along_op<T, Adds>> : one_pass {};

}  // namespace ream::inline REAM_TARGET::detail::host

// The adjoint of `with_status`, which is the identity, since attaching a status changes no value.
#pragma once

#include "../../autodiff/rule.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, class Space>
struct rule<with_status_op<T>, Space> : identity_rule<T, Space> {};

}  // namespace ream::inline REAM_TARGET::detail

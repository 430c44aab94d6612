// Builds the node of a loop for one back end, with its adjoint. graph/loop.hpp describes that node.
#pragma once

#include "../../expr/fuse.hpp"
#include "../../graph/loop.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class Space, bool HasGate>
inline constexpr operation loop_operation{.name = HasGate ? "while_loop" : loop_op::name,
                                          .kind = loop_op::kind,
                                          .bind = &kernel<loop_op, Space>::bind,
                                          .destroy = &loop_op::destroy,
                                          .copy = &loop_op::copy};

template <class Space>
[[nodiscard]] value make_loop(const loop_op& op, std::span<const value> given, std::span<const value> captures) {
    return make_loop_node(op.has_gate() ? loop_operation<Space, true> : loop_operation<Space, false>,
                          rule_of<loop_op, Space, true>(), op, given, captures);
}

}  // namespace ream::inline REAM_TARGET::detail

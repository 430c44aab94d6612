// Memory spaces, and the three templates through which back ends and adjoints join the graph.
#pragma once

#include <type_traits>

#include "node.hpp"

namespace ream {

struct host_space {};
struct device_space {};

inline namespace REAM_TARGET {
namespace detail {

/// The space of numbers, `eye`, `zeros` and `full`, which join operands of either real space.
struct any_space {};
struct mixed_spaces {};

template <class... Spaces>
constexpr auto common_space_tag() {
    constexpr bool on_host = (std::is_same_v<Spaces, host_space> || ...);
    constexpr bool on_device = (std::is_same_v<Spaces, device_space> || ...);
    static_assert(!(on_host && on_device), "ream: host and device operands are mixed; use to_device or to_host");
    return std::conditional_t<on_device, device_space, std::conditional_t<on_host, host_space, any_space>>{};
}
template <class... Spaces>
using common_space = decltype(common_space_tag<Spaces...>());

/// Where work on these operands runs.
template <class... Spaces>
using working_space =
    std::conditional_t<std::is_same_v<common_space<Spaces...>, device_space>, device_space, host_space>;

/// Memory and programs of one space: `allocate`, `release`, `zero`, `copy`, `upload`, `download`,
/// `compile` and `run_once`.
template <class Space>
struct backend;

/// How one space computes Op: `static void bind(void* binding)`.
template <class Op, class Space>
struct kernel;

/// The adjoint of Op: `static void apply(backward_step&)`.
template <class Op, class Space>
struct rule;

template <class Op, class Space>
constexpr operation describe_operation() {
    operation op{.name = Op::name, .kind = Op::kind};
    if constexpr (Op::kind != node_kind::alias) op.bind = &kernel<Op, Space>::bind;
    if constexpr (requires { Op::has_status; }) op.has_status = Op::has_status;
    if constexpr (requires { &Op::describe; }) op.describe = &Op::describe;
    if constexpr (requires { Op::may_overwrite; }) op.may_overwrite = Op::may_overwrite;
    if constexpr (requires { Op::role; }) op.role = Op::role;
    return op;
}
template <class Op, class Space>
inline constexpr operation operation_of = describe_operation<Op, Space>();

/// Only tracked expressions name a rule, so a program without gradients compiles none.
template <class Op, class Space, bool Tracked>
constexpr rule_function rule_of() {
    if constexpr (Tracked) {
        return &rule<Op, Space>::apply;
    } else {
        return nullptr;
    }
}

/// A node whose parameters are `op`.
template <class Space, bool Tracked, class Op>
[[nodiscard]] value make_node(const Op& op, list<const value> inputs, list<const result_type> outputs) {
    static_assert(std::is_trivially_copyable_v<Op>);
    return node::make(operation_of<Op, Space>, rule_of<Op, Space, Tracked>(), inputs, outputs, &op, sizeof op);
}

}  // namespace detail
}  // namespace REAM_TARGET
}  // namespace ream

// Memory spaces, and the three templates through which back ends and adjoints join the graph.
#pragma once

#include <cstdint>
#include <cstring>
#include <tuple>
#include <type_traits>

#include "rewrites.hpp"

namespace ream {

/// The memory space of the CPU, which is the default for arrays, views and lazies.
struct host_space {};
/// The memory space of a CUDA GPU, which needs `<ream/cuda.hpp>`. An expression that mixes host and device operands
/// does not compile; `to_device` and `to_host` copy between the two.
struct device_space {};

inline namespace REAM_TARGET {
namespace detail {

/// The space of numbers, `eye`, `zeros` and `full`, which can be combined with operands on the host or on a device.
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

/// The back end of one space. It manages memory (`allocate`, `release`, `zero`, `copy`, `upload`, `download`), runs
/// graphs (`compile`, `run_once`), and supplies the policies of `pass_target`.
template <class Space>
struct backend;

/// How one space computes Op: `static void bind(void* binding)`, and perhaps `advice()` and `tracer()`, for
/// `operation::advise` and `operation::trace`.
template <class Op, class Space>
struct kernel;

/// The adjoint of Op: `static void apply(backward_step&)`.
template <class Op, class Space>
struct rule;

/// A shortcut does in one kernel what other operations can do too, so a back end may leave it out.
template <class Op>
concept shortcut = Op::is_shortcut;

template <class Op, class Space>
inline constexpr bool has_kernel = Op::kind != node_kind::alias;

struct any_option {
    template <class T>
    operator T() const;
};

template <class Op>
[[nodiscard]] bool same_keys(const node& a, const node& b) noexcept {
    if constexpr (requires(const Op& op) { op.key(); }) {
        return a.parameters<Op>().key() == b.parameters<Op>().key();
    } else {
        constexpr bool has_options = requires { Op{{}, any_option{}}; };
        static_assert(!has_options, "ream: an operation with options needs key(), a tuple of them");
        return true;
    }
}

template <class Op>
[[nodiscard]] std::uint64_t digest_of_key(const node& n) noexcept {
    std::uint64_t digest = 0;
    const auto add = [&](const auto& option) {
        std::uint64_t bits = 0;
        static_assert(sizeof option <= sizeof bits, "ream: a key holds numbers and enumerators");
        std::memcpy(&bits, &option, sizeof option);
        digest = 65599 * digest + bits;
    };
    std::apply([&](const auto&... option) { (add(option), ...); }, n.parameters<Op>().key());
    return digest;
}

/// Compares the parameters of two nodes byte by byte, which is right only if they have no padding.
[[nodiscard]] inline bool same_bytes(const node& a, const node& b) noexcept {
    return std::memcmp(a.parameter_bytes(), b.parameter_bytes(), a.parameter_size()) == 0;
}

template <class Op, class Space>
constexpr operation describe_operation() {
    operation op{.name = Op::name, .kind = Op::kind};
    if constexpr (has_kernel<Op, Space>) {
        op.bind = &kernel<Op, Space>::bind;
        if constexpr (requires { &kernel<Op, Space>::advice; }) op.advise = kernel<Op, Space>::advice();
        if constexpr (requires { &kernel<Op, Space>::tracer; }) op.trace = kernel<Op, Space>::tracer();
        if constexpr (requires { kernel<Op, Space>::register_bytes; })
            op.register_bytes = kernel<Op, Space>::register_bytes;
    }
    if constexpr (requires { Op::has_status; }) op.has_status = Op::has_status;
    if constexpr (requires { &Op::describe; }) op.describe = &Op::describe;
    if constexpr (requires { Op::may_overwrite; }) op.may_overwrite = Op::may_overwrite;
    if constexpr (requires { Op::role; }) op.role = Op::role;
    if constexpr (Op::kind == node_kind::map) {
        static_assert(sizeof(Op) % 16 == 0, "ream: a map's parameters are whole cells, with no padding");
        op.same_options = &same_bytes;
    } else if constexpr (Op::kind != node_kind::alias) {
        op.type = &type_tag<Op>;
        op.offered = &offered_by<Op, Space>;
        if constexpr (requires(const Op& own) { own.key(); }) op.digest_options = &digest_of_key<Op>;
        if constexpr (requires { &Op::same_options; }) {
            op.same_options = &Op::same_options;
        } else {
            op.same_options = &same_keys<Op>;
        }
    }
    return op;
}

template <class Op, class Space>
inline constexpr operation operation_of = describe_operation<Op, Space>();

/// Only tracked expressions name a rule, so code that uses neither `lazy` nor a loop compiles none.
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
[[nodiscard]] value make_node(const Op& op, std::span<const value> inputs, std::span<const result_type> outputs,
                              int workspaces = 0) {
    static_assert(std::is_trivially_copyable_v<Op>);
    return node::make(operation_of<Op, Space>, rule_of<Op, Space, Tracked>(), inputs, outputs, &op, sizeof op,
                      workspaces);
}

}  // namespace detail
}  // namespace REAM_TARGET
}  // namespace ream

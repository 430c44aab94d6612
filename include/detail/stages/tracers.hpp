// Runs an operation's own kernel on traced lanes, for any back end.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "../graph/spaces.hpp"
#include "../graph/strided_layout.hpp"
#include "../lanes/traced_formula.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// The steps of an iterative kernel on larger matrices would not fit the registers.
inline constexpr std::int64_t largest_traced_iteration = 4;

[[nodiscard]] inline lanes::matrix_layout matrices_of(const strided_layout& t) noexcept {
    return {t.extent[row_axis], t.extent[column_axis], t.stride[row_axis], t.stride[column_axis]};
}

/// Has a `trace` for each operation of the kind that can be traced.
template <node_kind Kind>
struct kind_tracer {};

template <>
struct kind_tracer<node_kind::map> {
    template <class Op>
    requires lanes::is_traceable<typename Op::formula>
    static void trace(const lanes::traced_call& call) { static_cast<const Op*>(call.parameters)->trace(call); }
};

template <>
struct kind_tracer<node_kind::matrix> {
    template <class Op>
    requires(Op::traces&& is_inexact<typename Op::value_type>) static void trace(const lanes::traced_call& call) {
        using V = lanes::lane<typename Op::value_type, lanes::traced_width>;
        if constexpr (requires { Op::twin_rows; }) {
            call.program.met_branch = std::max(call.layouts[0].rows, call.layouts[0].cols) > largest_traced_iteration;
            if (call.program.met_branch) return;
            // An iteration clears the signs of zeros, which depend on how long its neighbours took.
            call.program.rules = codegen::strictness::kernel;
        }
        lanes::run_on(*static_cast<const Op*>(call.parameters), lanes::frame<V>{call.data, call.layouts, call.count});
    }
};

template <>
struct kind_tracer<node_kind::reduction> {
    /// Folds the second operand, one element, into the first.
    template <class Op, class T = typename Op::value_type>
    requires is_inexact<T> || std::is_same_v<T, bool>
    static void trace(const lanes::traced_call& call) {
        using V = lanes::lane<T, lanes::traced_width>;
        lanes::store(call.data[0], Op::function::apply(lanes::load<V>(call.data[0]), lanes::load<V>(call.data[1])));
    }
};

template <>
struct kind_tracer<node_kind::sum> : kind_tracer<node_kind::reduction> {};

template <class Tracer, class Op>
concept can_trace = requires(const lanes::traced_call& call) {
    Tracer::template trace<Op>(call);
};

template <class Op, class Tracer>
void record_operation([[maybe_unused]] const void* given) {
#ifndef __CUDA_ARCH__
    const auto& call = *static_cast<const lanes::traced_call*>(given);
    // Here, since the module that the kernel comes from may have its own variable.
    codegen::builder::active() = &call.program;
    Tracer::template trace<Op>(call);
#endif
}

/// For `operation::trace`. Null unless `Tracer` has a `trace` for Op.
template <class Op, class Tracer = kind_tracer<Op::kind>>
constexpr auto tracer_of() {
    void (*found)(const void*) = nullptr;
    if constexpr (can_trace<Tracer, Op>) found = &record_operation<Op, Tracer>;
    return found;
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

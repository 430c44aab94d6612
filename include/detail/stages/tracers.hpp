// Runs an operation's own kernel on traced lanes, which records it in an item program. This is `operation::trace`, for
// any back end.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "../graph/spaces.hpp"
#include "../graph/strided_layout.hpp"
#include "../lanes/traced_formula.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// An iterative kernel is traced only up to this many rows and columns. Larger matrices would not fit the registers.
inline constexpr std::int64_t largest_traced_iteration = 4;

[[nodiscard]] inline lanes::matrix_layout matrices_of(const strided_layout& t) noexcept {
    return {t.extent[row_axis], t.extent[column_axis], t.stride[row_axis], t.stride[column_axis]};
}

/// Each specialisation has a `trace<Op>` for those operations of its kind that can be traced.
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
            // Use a kernel's rules even in a derivative, where the sign of zero is ignored. An iteration must clear the
            // signs of its zeros, since they depend on how many trips the neighbouring items took.
            call.program.rules = codegen::strictness::kernel;
        }
        lanes::run_on(*static_cast<const Op*>(call.parameters), lanes::frame<V>{call.data, call.layouts, call.count});
    }
};

template <>
struct kind_tracer<node_kind::reduction> {
    /// Combines two elements, by the reduction's function, and leaves the result in the first.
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
    // This is set here, and not by the caller, since the shared library that holds the kernel may have its own copy of
    // the variable.
    codegen::builder::active() = &call.program;
    Tracer::template trace<Op>(call);
#endif
}

/// The function for `operation::trace`, or null if `Tracer` has no `trace` for Op.
template <class Op, class Tracer = kind_tracer<Op::kind>>
constexpr auto tracer_of() {
    void (*found)(const void*) = nullptr;
    if constexpr (can_trace<Tracer, Op>) found = &record_operation<Op, Tracer>;
    return found;
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

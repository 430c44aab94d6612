// Connects each operation to the code that runs it on the device: its lowering, or under `strategy::threads` its own
// lane kernel.
#pragma once

#include <type_traits>

#include "../graph/spaces.hpp"
#include "per_matrix.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// How the device computes Op: `static void run(const Op&, job&)`. A matrix operation never sees an empty batch, but
/// may see empty matrices, and must write every status.
template <class Op>
struct lowering : thread_per_matrix {
    static_assert(Op::kind == node_kind::matrix, "ream: this operation has no CUDA lowering");
};

/// A lowering with one input may declare `factors_in`, the storage order in which it factors that input. A fused loop
/// that computes the input then writes it in that order, which saves a copy.
template <class Lowering>
concept factors_in_place = requires {
    Lowering::factors_in;
};

/// Stands for every fused loop. One lowering serves them all, including the adjoints, whose types this layer cannot
/// name.
struct any_fused_loop;

}  // namespace ream::inline REAM_TARGET::detail::cuda

/// The device has no kernels for shortcuts, which are made for SIMD lanes. A pass spells them out, so that their
/// factorisations reach cuSOLVER and cuBLAS.
template <ream::detail::shortcut Op>
inline constexpr bool ream::detail::has_kernel<Op, ream::device_space> = false;

template <class Op>
struct ream::detail::kernel<Op, ream::device_space> {
    static void bind(void* binding);
    static constexpr auto tracer() { return tracer_of<Op>(); }
};

template <class Op>
void ream::detail::kernel<Op, ream::device_space>::bind(void* binding) {
    auto& j = *static_cast<cuda::job*>(binding);
    const Op& op = j.source().parameters<Op>();
    using lowered = cuda::lowering<std::conditional_t<Op::kind == node_kind::map, cuda::any_fused_loop, Op>>;
    if constexpr (Op::kind == node_kind::matrix) {
        if constexpr (cuda::factors_in_place<lowered>) {
            if (j.given().is_probe) j.rehearsing()->factors_in = lowered::factors_in;
        }
        if constexpr (requires { &lowered::split; }) {
            if (j.given().is_probe && lowered::calls_library(j.source())) j.rehearsing()->split = &lowered::split;
        }
        if (j.given().is_probe) return;
        if constexpr (requires(lanes::frame<lanes::lane<typename Op::value_type, 1>> m) { op(m); }) {
            if (j.given().per_matrix) return cuda::thread_per_matrix::run_interleaved(op, j);
        }
    }
    lowered::run(op, j);
}

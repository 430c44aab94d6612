// Joins each operation to its lowering, or under the second strategy to its own lane kernel.
#pragma once

#include <type_traits>

#include "../graph/spaces.hpp"
#include "per_matrix.hpp"

template <class Op>
struct ream::detail::kernel<Op, ream::device_space> {
    static void bind(void* binding);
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
        if (j.given().is_probe) return;
        if (j.given().per_matrix) return cuda::thread_per_matrix::run_interleaved(op, j);
    }
    lowered::run(op, j);
}

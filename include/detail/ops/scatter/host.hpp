// Assembles a result from pieces on the host, with one copy or addition for each piece.
#pragma once

#include <cstdint>

#include "../../host/map.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {
namespace host {

[[gnu::noinline]] inline void bind_scatter(binding& b, const map_job& add) {
    const auto& header = b.n.parameters<scatter_header>();
    if (header.clears) b.emit<clear_step>(b.output(), b.width);
    for (std::int64_t i = 0; i < std::ssize(b.n.inputs()); ++i) {
        const strided_layout& part = b.input(i);
        const shape extents = shape_from(b.n.inputs()[i].shape().rank(), [&](int axis) { return part.extent[axis]; });
        const strided_layout to = header.place(i).apply(b.output(), extents);
        if (header.adds && i > 0) {
            const strided_layout operands[] = {to, part, to};
            emit_map(b, add, operands);
        } else {
            emit_copy(to, part, b.width, b.memory, b.steps);
        }
    }
}

}  // namespace host

template <class T, bool OntoFirst>
struct kernel<scatter_op<T, OntoFirst>, host_space> {
    static void bind(void* binding) {
        auto& b = *static_cast<host::binding*>(binding);
        static constexpr map_op<call<lanes::add_fn, T, leaf<T>, leaf<T>>> add{};
        const host::map_job job = host::job_for(add, 2);
        host::bind_scatter(b, job);
    }
};

}  // namespace ream::inline REAM_TARGET::detail

// Runs a loop from the host, queueing its body's program once for each step.
#pragma once

#include "../graph/loop.hpp"
#include "backend.hpp"

namespace ream::detail::cuda {

template <>
struct lowering<loop_op> {
    template <class Space = device_space>
    static void run(const loop_op& /*op*/, job& j) {
        auto& loop = *j.nested;
        if (!loop) loop = std::make_unique<loop_program<Space>>(j.source(), j.operands());
        if (j.rehearsing() == nullptr) loop->run();
    }
};

}  // namespace ream::detail::cuda

// Runs a loop from the host, queueing its body's program once for each step.
#pragma once

#include "../engine/loop_program.hpp"
#include "backend.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

template <>
struct lowering<loop_op> {
    template <class Space = device_space>
    static void run(const loop_op& /*op*/, job& j) {
        auto& loop = j.given().nested;
        if (!loop) loop = std::make_unique<loop_program<Space>>(j.source(), j.operands(), j.given().expected_runs);
        if (j.rehearsing() == nullptr) return loop->run();
        j.rehearsing()->capturable = false;  // the body records CUDA graphs of its own
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda

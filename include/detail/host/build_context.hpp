// What the builders of all stages share.
#pragma once

#include "../engine/scratch.hpp"
#include "../passes/rewriter.hpp"
#include "schedule.hpp"

namespace ream::inline REAM_TARGET::detail::host {

struct build_context {
    const dataflow& flow;
    const schedule& plan;
    const memory_plan& homes;
    arena& memory;
    /// By entry: the library routine that it calls, if any.
    std::span<const char*> library_calls;
    /// By value: its buffer in the current tile, or the latest load of it.
    std::span<int> buffers;
    /// For the bodies of loops.
    const pass_target& passes;
};

}  // namespace ream::inline REAM_TARGET::detail::host

// What the builders of an executable's stages share, whether a stage is tiled, in strips, whole or compiled.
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
    /// By entry of the dataflow: the name of the BLAS or LAPACK routine that the node calls, or null.
    std::span<const char*> library_calls;
    /// Working space for the builder of the current stage, by value. For tiles it holds the number of the value's
    /// buffer, or of its latest load.
    std::span<int> buffers;
    /// The settings for the passes that run on the bodies of loops.
    const pass_target& passes;
};

}  // namespace ream::inline REAM_TARGET::detail::host

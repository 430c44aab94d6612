// The text of `explain` for a schedule on the device.
#pragma once

#include <string>

#include "schedule.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// The end of a step's line in `explain`, which says how the step runs.
[[nodiscard]] inline std::string describe_step(const step& s, const schedule& plan) {
    std::string text = text_of(", in ", s.notes.launches, s.notes.launches == 1 ? " launch" : " launches");
    for (const char* name : s.notes.routines) text += text_of(", by ", name);
    if (s.per_matrix) text += ", a thread per matrix";
    if (s.owns_input) text += ", in its operand's place";
    if (s.is_chunk) text += text_of(", for each ", plan.chunk_size(), " of ", plan.chunked_length());
    return text + (s.notes.synchronises ? ", waiting for the device\n" : "\n");
}

[[nodiscard]] inline std::string explain_schedule(const dataflow& flow, const schedule& plan) {
    std::string text;
    index nodes = 0;
    for (const step& s : plan.steps) {
        if (s.repeats) continue;
        if (s.kernel != nullptr) {
            text +=
                text_of("  stage ", s.kernel->number, ": ", s.kernel->items, s.kernel->items == 1 ? " item" : " items",
                        ", compiled: ", s.kernel->usual_program.code.size() - 1, " operations", describe_step(s, plan));
            for (const int entry : s.kernel->entries) text += text_of("    ", describe_node(flow.at(entry)), "\n");
            nodes += std::ssize(s.kernel->entries);
        } else if (s.n != nullptr) {
            text += text_of("  ", describe_node(*s.n));
            if (s.why_not_compiled != nullptr) text += text_of(" (not compiled: ", s.why_not_compiled, ")");
            text += s.nested ? ": " + indented(s.nested->explain()) : describe_step(s, plan);
            ++nodes;
        }
    }
    return text_of("cuda: ", nodes, nodes == 1 ? " node" : " nodes", " on one stream\n", text,
                   "scratch: ", plan.workspace_start, " bytes, and ", plan.workspace_bytes, " of workspace\n");
}

}  // namespace ream::inline REAM_TARGET::detail::cuda

// Compiles a stage if that is possible and pays. The choice depends on shapes and settings alone.
#pragma once

#include <memory>

#include "../../passes/pipeline.hpp"
#include "../build_context.hpp"
#include "../crossovers.hpp"
#include "../stage.hpp"
#include "limits.hpp"

#ifdef REAM_WITH_COMPILER
#include "stage.hpp"
#endif

namespace ream::inline REAM_TARGET::detail::host {

/// Null if nothing speaks against trying. `is_chosen` says that the schedule has found it to pay.
[[nodiscard]] inline const char* reason_not_to_compile(const dataflow& flow, list<const int> entries,
                                                       std::int64_t items, bool is_chosen) noexcept {
    if (!has_compiler) return "that takes Xbyak, and x86-64 with AVX2";
    if (is_chosen || use_engine::current() == host_engine::compiled) return nullptr;
    if (use_engine::current() == host_engine::tiles) return "the engine is set to tiles";
    if (items < 16 && prefers_single_items(flow, entries)) return "a few products run faster one by one";
    return repays_compiling(items, flow.expected_runs) ? nullptr : "too few items to repay it";
}

/// If it gives null, it says why in the stage.
[[nodiscard]] inline std::unique_ptr<compiled_stage> try_to_compile(const build_context& c, list<const int> entries,
                                                                    bool is_chosen, stage& built) {
    built.why_not_compiled = reason_not_to_compile(c.flow, entries, built.items, is_chosen);
#ifdef REAM_WITH_COMPILER
    if (built.why_not_compiled != nullptr) return nullptr;
    // Folding constants is arithmetic too.
    const masked_traps masked;
    try {
        return std::make_unique<x86_stage>(c, entries, built);
    } catch (const refusal& refused) {
        built.why_not_compiled = refused.reason;
    }
#endif
    return nullptr;
}

}  // namespace ream::inline REAM_TARGET::detail::host

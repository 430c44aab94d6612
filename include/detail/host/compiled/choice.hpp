// Compiles a stage if that is possible and pays. The choice depends on shapes and settings alone.
#pragma once

#include <algorithm>
#include <cstdint>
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

/// The kernel of a product is as good as compiled code once its elements overflow the registers.
[[nodiscard]] inline bool is_large_product(const node& n) noexcept {
    constexpr std::int64_t least_terms = 3000, least_totals = 144;
    const std::int64_t elements = rows(loop_shape(n)) * cols(loop_shape(n));
    if (n.kind() == node_kind::matrix_sum) return elements >= least_totals;
    const bool is_product = n.kind() == node_kind::matrix && std::ssize(n.inputs()) == 2 && !n.has_status();
    return is_product && elements * cols(n.inputs()[0].shape()) >= least_terms;
}

/// Null if nothing speaks against trying. `is_chosen` says that the schedule has found it to pay.
[[nodiscard]] inline const char* reason_not_to_compile(const dataflow& flow, std::span<const int> entries,
                                                       std::int64_t items, bool is_chosen) noexcept {
    if (!has_compiler) return "that takes Xbyak, and x86-64 with AVX2";
    if (is_chosen || use_engine::current() == host_engine::compiled) return nullptr;
    if (use_engine::current() == host_engine::tiles) return "the engine is set to tiles";
    if (std::all_of(entries.begin(), entries.end(), [&](int entry) { return is_large_product(flow.at(entry)); }))
        return "large products alone gain nothing";
    if (runs_along_rows(flow, entries)) return "long rows run faster one matrix at a time";
    if (items < 16 && prefers_single_items(flow, entries)) return "a few products run faster one by one";
    return repays_compiling(items, flow.expected_runs) ? nullptr : "too few items to repay it";
}

/// If it gives null, it says why in the stage.
[[nodiscard]] inline std::unique_ptr<compiled_stage> try_to_compile(const build_context& c,
                                                                    std::span<const int> entries, bool is_chosen,
                                                                    stage& built) {
    built.why_not_compiled = reason_not_to_compile(c.flow, entries, built.items, is_chosen);
#ifdef REAM_WITH_COMPILER
    for (const int entry : entries) {
        if (c.plan[entry].sums_lanes && c.flow.at(entry).kind() == node_kind::reduction)
            built.why_not_compiled = "it takes a maximum or minimum over its items";
    }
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

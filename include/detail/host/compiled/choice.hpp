// Decides whether to compile a stage, and tries to. The choice depends on shapes and settings alone.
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

/// Whether n is a product whose elements overflow the registers. Its own kernel is then as fast as compiled code.
[[nodiscard]] inline bool is_large_product(const node& n) noexcept {
    constexpr std::int64_t least_terms = 3000, least_totals = 144;
    const std::int64_t elements = rows(loop_shape(n)) * cols(loop_shape(n));
    if (n.kind() == node_kind::matrix_sum) return elements >= least_totals;
    const bool is_product = n.kind() == node_kind::matrix && std::ssize(n.inputs()) == 2 && !n.has_status();
    return is_product && elements * cols(n.inputs()[0].shape()) >= least_terms;
}

#ifndef REAM_HAS_XBYAK
constexpr const char* what_the_compiler_lacks = "that takes Xbyak, and -DREAM_HAS_XBYAK";
#elif defined(__x86_64__) && defined(__linux__) && !defined(__CUDACC__)
constexpr const char* what_the_compiler_lacks = "that takes AVX2 and FMA, as from -march=native";
#else
constexpr const char* what_the_compiler_lacks = "that takes Linux on x86-64, and a file that nvcc does not build";
#endif

/// The reason completes "not compiled: ...", and is null if compiling is worth a try. `is_chosen` says that the
/// schedule has already found that it pays.
[[nodiscard]] inline const char* reason_not_to_compile(const dataflow& flow, std::span<const int> entries,
                                                       std::int64_t items, bool is_chosen) noexcept {
    if (!has_compiler) return what_the_compiler_lacks;
    if (is_chosen || use_engine::current() == host_engine::compiled) return nullptr;
    if (use_engine::current() == host_engine::tiles) return "the engine is set to tiles";
    if (std::all_of(entries.begin(), entries.end(), [&](int entry) { return is_large_product(flow.at(entry)); }))
        return "large products alone gain nothing";
    if (runs_along_rows(flow, entries)) return "long rows run faster one matrix at a time";
    if (items < 16 && prefers_single_items(flow, entries)) return "a few products run faster one by one";
    return repays_compiling(items, flow.expected_runs) ? nullptr : "too few items to repay it";
}

/// Returns null if the stage is not compiled, and then leaves the reason in `built.why_not_compiled`.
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
    // Tracing folds constants, and that arithmetic must not raise a floating-point trap.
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

// The limits on what the host compiles, and the measured sizes from which compiling pays.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../../base/host_engine.hpp"
#include "../../stages/lane_axes.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// Longer straight-line code runs no faster than tiles, since the processor cannot fetch it in time.
inline constexpr std::int64_t most_compiled_operations = 24000;
/// Two packs that alternate instruction by instruction hide each other's latency, above all in square roots and
/// divisions. In a longer run of instructions than this they would compete for registers, so each pack goes through the
/// whole run in turn.
inline constexpr int longest_interleaved = 1500;
/// A program with longer runs still takes two packs if it iterates or calls a kernel, and is no longer than this.
inline constexpr std::int64_t most_doubled_operations = 10000;

/// The most elements that one item may gather. More are copied faster than they are gathered into lanes.
inline constexpr std::int64_t most_gathered_elements = 256;

/// The limit on a stage's operations while it is traced, before the dead ones are dropped.
[[nodiscard]] inline std::int64_t most_traced_operations() noexcept {
    return use_engine::current() == host_engine::compiled ? 200000 : 60000;
}
/// The limit on a node's operations for one matrix. Measured: the gain fades between 16 x 16 and 20 x 20. The limit is
/// lower for too few items to make a tile: they would otherwise run one by one, with SIMD along their rows, which wins
/// at a smaller size.
[[nodiscard]] inline std::int64_t most_operations_of_a_node(std::int64_t items) noexcept {
    if (use_engine::current() == host_engine::compiled) return 20000;
    return items < fewest_tiled_items ? 256 * items : 4500;
}

/// The time that compiling saves on one run of a node, in rough nanoseconds. It saves the dispatch. But the fraction
/// `idle` of its lanes does no work, while the node's own kernel would fill its registers from one item.
[[nodiscard]] inline double time_saved(const node& n, std::int64_t operations, std::int64_t functions,
                                       double idle) noexcept {
    constexpr double dispatch = 30, function = 10;
    const double operation = n.kind() == node_kind::map ? 0.15 : works_on_matrices(n) ? 0.06 : 0;
    return dispatch - idle * (operation * static_cast<double>(operations) +
                              function * static_cast<double>(std::max<std::int64_t>(functions - 1, 0)));
}

/// In nanoseconds, if the machine code is then found in the code cache.
inline constexpr double time_to_trace_an_operation = 150;

/// Whether compiling pays for `work`, which is a number of items or a node, if it runs `runs` times.
template <class Work>
[[nodiscard]] bool repays_compiling(const Work& work, double runs) noexcept {
    if (!has_compiler || use_engine::current() != host_engine::automatic)
        return has_compiler && use_engine::current() == host_engine::compiled;
    return has_much_work(work, runs);
}

/// Whether a node that would otherwise run whole, such as a loop or a node with no batch, may be part of a compiled
/// stage. A `take` may not: outside a loop, it measured more than twice as fast before the stage as inside it.
[[nodiscard, gnu::noinline]] inline bool may_join_compiled_stage(const dataflow& flow, int entry) noexcept {
    constexpr std::int64_t most_elements = 64;
    const node& n = flow.at(entry);
    if (!repays_compiling(n, flow.expected_runs) || n.kind() == node_kind::indexed || n.kind() == node_kind::opaque)
        return false;
    if (n.kind() == node_kind::loop) return n.parameters<loop_op>().body->carries > 0;
    for (const int input : flow.inputs(entry)) {
        if (flow[input].recast != nullptr && computes(flow.at(flow[input].producer))) return false;
    }
    return loop_shape(n).size() <= most_elements &&
           operations_of(n, 0) <= most_operations_of_a_node(batch_size(loop_shape(n)));
}

}  // namespace ream::inline REAM_TARGET::detail::host

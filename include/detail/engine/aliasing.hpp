// Decides whether an assignment may compute straight into its destinations, or needs a temporary.
#pragma once

#include <cstdint>

#include "../graph/dataflow.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Whether the result is a formula, and every input that overlaps the destination has exactly the destination's layout,
/// as in x = x + 1.
[[nodiscard]] inline bool is_read_in_place(const dataflow& flow, const strided_layout& destination) noexcept {
    const auto& result = flow[flow.root(0)];
    if (!result.is_whole() || flow.at(result.producer).kind() != node_kind::map) return false;
    for (std::int64_t entry = 0; entry < std::ssize(flow.entries()); ++entry) {
        for (const int input : flow.inputs(entry)) {
            if (!computes(flow.at(entry)) || !is_memory(flow.at(flow[input].producer))) continue;
            const strided_layout read = flow.expected_layout(input);
            if (read != destination && overlap(read, destination)) return false;
        }
    }
    return true;
}

/// Whether the results may go straight to the destinations. That needs two things: no node can throw partway, and no
/// element is written before it is read.
[[nodiscard]] inline bool may_write_directly(const dataflow& flow, std::span<const strided_layout> destinations,
                                             on_failure policy) noexcept {
    bool only_maps = true;
    for (std::int64_t entry = 0; entry < std::ssize(flow.entries()); ++entry) {
        only_maps = only_maps && (!computes(flow.at(entry)) || flow.at(entry).kind() == node_kind::map);
        if (flow.at(entry).kind() == node_kind::indexed || has_own_program(flow.at(entry).kind())) return false;
        if (policy == on_failure::raise && flow.reports_failure(entry)) return false;
    }
    for (const strided_layout& destination : destinations) {
        for (const node* source : flow.sources()) {
            if (!overlap(destination, source->parameters<storage>().layout)) continue;
            return std::ssize(destinations) == 1 && only_maps && is_read_in_place(flow, destination);
        }
    }
    return true;
}

}  // namespace ream::inline REAM_TARGET::detail

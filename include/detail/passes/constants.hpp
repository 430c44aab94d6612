// Finds the nodes that depend on literals alone, for the passes in narrow_constants.hpp and fold_constants.hpp.
#pragma once

#include <algorithm>

#include "rewriter.hpp"

namespace ream::inline REAM_TARGET::detail {

[[nodiscard]] inline bool has_constant_work(const dataflow& flow) {
    if (!flow.has(node_kind::literal)) return false;
    const auto is_literal = [&](int id) { return flow.at(flow[id].producer).kind() == node_kind::literal; };
    return any_entry(
        flow, [&](int entry) { return std::all_of(flow.inputs(entry).begin(), flow.inputs(entry).end(), is_literal); });
}

/// Whether an entry reads only literals and the entries that are already `known` to be constant.
[[nodiscard]] inline bool reads_only_constants(const dataflow& flow, int entry, const pooled_vector<char>& known) {
    const node& n = flow.at(entry);
    if (!computes(n) || n.kind() == node_kind::indexed || has_own_program(n.kind())) return false;
    return std::all_of(flow.inputs(entry).begin(), flow.inputs(entry).end(), [&](int id) {
        return known.data()[flow[id].producer] != 0 || flow.at(flow[id].producer).kind() == node_kind::literal;
    });
}

}  // namespace ream::inline REAM_TARGET::detail

// The pass that merges equal nodes: common subexpression elimination.
#pragma once

#include <optional>

#include "equal_values.hpp"
#include "rewriter.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

[[nodiscard]] inline std::optional<dataflow> share_equal_nodes(const dataflow& flow, const pass_target& /*target*/) {
    if (flow.computing_entries() < 2) return std::nullopt;
    const equal_values equal(flow);
    return replace_each(
        flow, [&](int entry) { return equal.first(entry) != entry; },
        [&](rewriter& r, int entry) {
            replacement outputs;
            for (int j = 0; j < std::ssize(flow.at(entry).outputs()); ++j)
                outputs.push_back(r[flow.output(equal.first(entry), j)]);
            return outputs;
        });
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

// The pass that removes the copy from a reshape of row-major elements. The readers of the reshape then address the same
// memory under the new shape.
#pragma once

#include <cstdint>
#include <optional>

#include "../graph/reshape.hpp"
#include "rewriter.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// A reshape of small items in the middle of a stage is better left as a copy inside the tile. To reshape them for
/// free, the stage would have to store them in memory first.
[[nodiscard]] inline bool stays_in_stage(const dataflow& flow, int entry) noexcept {
    constexpr std::int64_t most_elements = 1024;
    const int input = flow.inputs(entry)[0];
    const auto is_small_batch = [](const shape& s) { return batch_size(s) > 1 && rows(s) * cols(s) <= most_elements; };
    return computes(flow.at(flow[input].producer)) && is_small_batch(flow.shape_of(input)) &&
           is_small_batch(flow.shape_of(flow.output(entry, 0)));
}

/// This must be the last pass. A later one might put a view in place of a value that was found to be row-major.
[[nodiscard]] inline std::optional<dataflow> free_reshapes(const dataflow& flow, const pass_target& /*target*/) {
    if (!flow.has(node_kind::reshape)) return std::nullopt;
    const auto is_free = [&](int entry) {
        return flow.at(entry).kind() == node_kind::reshape && flow.at(entry).outputs()[0].shape.size() > 0 &&
               flow.expected_layout(flow.inputs(entry)[0]).is_row_major() && !stays_in_stage(flow, entry);
    };
    return replace_each(flow, is_free, [&](rewriter& r, int entry) {
        return replacement{make_recast(r[flow.inputs(entry)[0]], flow.at(entry).outputs()[0].shape)};
    });
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

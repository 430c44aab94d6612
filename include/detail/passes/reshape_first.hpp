// A pass for elementwise work on a table (one large matrix) that is then reshaped into a batch. It reshapes the inputs
// first, and does the work on the batch. The work then joins the stage that follows, and its result is never stored as
// a table.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>

#include "../graph/reshape.hpp"
#include "rewriter.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// Whether a fused loop can take another shape with no input copied. Each input must be one repeated number, or be
/// row-major and of the loop's full size.
[[nodiscard]] inline bool reshapes_freely(const dataflow& flow, int entry) {
    const node& n = flow.at(entry);
    if (n.kind() != node_kind::map || std::ssize(n.outputs()) != 1) return false;
    return std::all_of(flow.inputs(entry).begin(), flow.inputs(entry).end(), [&](int id) {
        const strided_layout t = flow.expected_layout(id);
        return t.moving_axes() == 0 || (t.is_row_major() && t.size() == n.outputs()[0].shape.size());
    });
}

[[nodiscard]] inline std::optional<dataflow> reshape_first(const dataflow& flow, const pass_target& target) {
    const auto loop_behind = [&](int id) {
        const int found = flow.sole_supplier(id);
        return found >= 0 && reshapes_freely(flow, found) ? found : -1;
    };
    const auto is_moved = [&](int entry) {
        const node& n = flow.at(entry);
        return n.kind() == node_kind::reshape && batch_size(n.inputs()[0].shape()) == 1 &&
               batch_size(n.outputs()[0].shape) > 1 && n.outputs()[0].shape.size() > 0 &&
               loop_behind(flow.inputs(entry)[0]) >= 0;
    };
    if (!flow.has(node_kind::reshape) || !any_entry(flow, is_moved)) return std::nullopt;

    pooled_vector<const shape*> wanted(static_cast<std::size_t>(std::ssize(flow.entries())));
    for (int entry = static_cast<int>(std::ssize(flow.entries())) - 1; entry >= 0; --entry) {
        const shape* s = is_moved(entry) ? &flow.at(entry).outputs()[0].shape : wanted.data()[entry];
        if (s == nullptr) continue;
        for (const int id : flow.inputs(entry)) {
            if (loop_behind(id) >= 0 && flow.shape_of(id).size() == s->size()) wanted.data()[flow[id].producer] = s;
        }
    }
    // A loop that takes the new shape has just one reader, which takes it too. So nothing reads the old shape.
    return rewriter::rewrite(flow, [&](rewriter& r, int entry) {
        if (is_moved(entry)) return r.replace(entry, {r[flow.inputs(entry)[0]]});
        const shape* s = wanted.data()[entry];
        if (s == nullptr) return;
        pooled_vector<value> inputs;
        for (const int id : flow.inputs(entry)) {
            const bool is_one_number = flow.expected_layout(id).moving_axes() == 0;
            inputs.push_back(is_one_number ? make_view(r[id], {}, {}, nullptr) : make_reshape(*target.copy, r[id], *s));
        }
        const result_type type{*s, flow.at(entry).outputs()[0].element};
        r.replace(entry, {flow.at(entry).with_shapes(inputs, {&type, 1})});
    });
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

// The pass that computes a constant for one item and broadcasts it, if the constant is the same along the batch.
#pragma once

#include <cstddef>
#include <optional>

#include "constants.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// For each entry, the axes of the batch along which it computes the same constant again and again.
[[nodiscard]] inline pooled_vector<axis_set> find_repeats(const dataflow& flow) {
    pooled_vector<axis_set> repeats(static_cast<std::size_t>(std::ssize(flow.entries())));
    pooled_vector<char> known(repeats.size());
    for (int entry = 0; entry < std::ssize(flow.entries()); ++entry) {
        const node& n = flow.at(entry);
        if (!reads_only_constants(flow, entry, known)) continue;
        known.data()[entry] = 1;
        const shape& s = n.outputs()[0].shape;
        if ((n.kind() != node_kind::map && n.kind() != node_kind::matrix) || batch_size(s) == 0) continue;
        axis_set axes = long_axes(s) & ~matrix_axes;
        for (const int id : flow.inputs(entry)) {
            strided_layout base = flow.expected_layout(flow[id].base);
            for (int axis = 0; axis < max_rank; ++axis) {
                if (contains(repeats.data()[flow[id].producer], axis)) base.stride[axis] = 0;
            }
            axes &= ~flow.derive(id, base).moving_axes();
        }
        repeats.data()[entry] = axes;
    }
    return repeats;
}

[[nodiscard]] inline std::optional<dataflow> narrow_constants(const dataflow& flow, const pass_target& /*target*/) {
    if (!has_constant_work(flow)) return std::nullopt;
    const pooled_vector<axis_set> repeats = find_repeats(flow);
    return replace_each(
        flow, [&](int entry) { return repeats.data()[entry] != 0; },
        [&](rewriter& r, int entry) {
            const node& n = flow.at(entry);
            const axis_set axes = repeats.data()[entry];
            pooled_vector<value> inputs = r.inputs(entry);
            for (value& x : inputs) x = first_along(x, axes);
            pooled_vector<result_type> types;
            for (const result_type& type : n.outputs()) types.push_back({collapsed(type.shape, axes), type.element});
            const value made = n.with_shapes(inputs, types);
            replacement outputs;
            for (int j = 0; j < std::ssize(n.outputs()); ++j)
                outputs.push_back(broadcast_value(made.sibling(j), n.outputs()[j].shape));
            return outputs;
        });
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

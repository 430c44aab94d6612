// The pass that turns one shared matrix against a batch into one wide product or triangular solve:
// A [b₁ b₂ …] in place of A b₁, A b₂, ….
#pragma once

#include <cstdint>
#include <optional>

#include "stacking.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// Which input of an entry is shared, and along which axes. No axes means that the entry stays as it is.
struct shared_matrix {
    int input = 0;
    axis_set axes = 0;
};

[[nodiscard]] inline shared_matrix find_shared_matrix(const dataflow& flow, int entry, widening_policy gains) {
    const node& n = flow.at(entry);
    const bool is_product = n.op().role == node_role::product && offers(n).is_whole(n);
    if (!is_product && n.op().role != node_role::column_solve) return {};
    const shape& s = n.outputs()[0].shape;
    shared_matrix best;
    std::int64_t most_items = 1;
    for (int input = 0; input < (is_product ? 2 : 1) && s.size() > 0 && batch_size(s) > 1; ++input) {
        const int id = flow.inputs(entry)[input];
        thin_work work{is_product ? thin_work::form::product : thin_work::form::solve, *flow[id].type,
                       input == 0 ? cols(s) : rows(s), 1};
        const axis_set axes = long_axes(s) & ~matrix_axes & ~flow.expected_layout(id).moving_axes();
        work.items = size_along(s, axes);
        if (work.items <= most_items || work.common.shape.size() == 0 || !gains(work)) continue;
        best = {input, axes};
        most_items = work.items;
    }
    return best;
}

/// If the left factor A is shared, this computes (Bᵀ Aᵀ)ᵀ. The items are then stacked as rows, so the batch stays
/// outermost in memory.
[[nodiscard]] inline value widen_product(const node& n, std::span<const value> inputs, shared_matrix shared,
                                         const stacking& stack) {
    const auto turned = [&](const value& x) { return shared.input == 0 ? transposed_value(x) : x; };
    const shape& s = n.outputs()[0].shape;
    const shape parts = shared.input == 0 ? with_matrix(s, cols(s), rows(s)) : s;
    const value tall = stack.stacked(turned(inputs[1 - shared.input]));
    const value wide = offers(n).multiply(n, tall, turned(first_along(inputs[shared.input], shared.axes)),
                                          with_matrix(collapsed(s, shared.axes), rows(tall.shape()), cols(parts)));
    return turned(stack.parted(wide, parts));
}

[[nodiscard]] inline replacement widen_solve(const node& n, std::span<const value> inputs, axis_set axes,
                                             const stacking& stack) {
    const shape& s = n.outputs()[0].shape;
    const value operands[] = {first_along(inputs[0], axes),
                              transposed_value(stack.stacked(transposed_value(inputs[1])))};
    const result_type& status = n.outputs()[1];
    const result_type types[] = {
        {with_matrix(collapsed(s, axes), rows(s), stack.count() * cols(s)), n.outputs()[0].element},
        {collapsed(status.shape, axes), status.element}};
    const value wide = n.with_shapes(operands, types);
    return {transposed_value(stack.parted(transposed_value(wide), with_matrix(s, cols(s), rows(s)))),
            broadcast_value(wide.sibling(1), status.shape)};
}

[[nodiscard]] inline std::optional<dataflow> widen_shared_matrices(const dataflow& flow, const pass_target& target) {
    if (!flow.has(node_role::product) && !flow.has(node_role::column_solve)) return std::nullopt;
    return replace_each(
        flow, [&](int entry) { return find_shared_matrix(flow, entry, target.gains_by_widening).axes != 0; },
        [&](rewriter& r, int entry) {
            const node& n = flow.at(entry);
            const shared_matrix shared = find_shared_matrix(flow, entry, target.gains_by_widening);
            const stacking stack(n.outputs()[0].shape, shared.axes, target);
            const pooled_vector<value> inputs = r.inputs(entry);
            if (n.op().role == node_role::column_solve) return widen_solve(n, inputs, shared.axes, stack);
            return replacement{widen_product(n, inputs, shared, stack)};
        });
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

// Follows one axis of a batch through a graph, to prove from its structure that no item reads another.
#pragma once

#include <cstdint>

#include "loop.hpp"
#include "parameters.hpp"

namespace ream::inline REAM_TARGET::detail {

/// How a value depends on the items along one axis of the value that is being followed.
struct item_axis {
    /// `unread`: the value depends on no item. `apart`: each position depends on one item. `mixed`: a position may
    /// depend on several, or the structure cannot tell, as with run-time indices.
    enum class state : std::uint8_t { unread, apart, mixed };

    state items = state::unread;
    /// While the items are apart, position p of this axis depends only on item p / period % count.
    int axis = 0;
    std::int64_t count = 0, period = 0;

    [[nodiscard]] static item_axis of(const shape& s, int axis) noexcept {
        return {state::apart, axis, extent(s, axis), 1};
    }
    [[nodiscard]] static item_axis mixed() noexcept { return {state::mixed}; }

    [[nodiscard]] bool is_apart() const noexcept { return items == state::apart; }
    [[nodiscard]] item_axis moved_to(int other) const noexcept { return {items, other, count, period}; }

    /// The dependence of a value that reads both this value and the other.
    [[nodiscard]] item_axis joined(const item_axis& other) const noexcept {
        if (items == state::unread) return other;
        return other.items == state::unread || other == *this ? *this : mixed();
    }

    friend bool operator==(const item_axis& a, const item_axis& b) noexcept = default;
};

/// Where the items lie after a reshape. They stay apart only if they still fall within one axis.
[[nodiscard]] inline item_axis through_reshape(const item_axis& in, const shape& from, const shape& to) noexcept {
    const std::int64_t stride = in.period * size_along(from, only(in.axis) - 1);
    for (int axis = 0; axis < to.rank() && to.size() > 0; ++axis) {
        const std::int64_t below = size_along(to, only(axis) - 1);
        if (stride % below == 0 && below * extent(to, axis) % (stride * in.count) == 0)
            return {in.items, axis, in.count, stride / below};
    }
    return item_axis::mixed();
}

/// Where the items lie in an output of shape `to`, given that they are apart in one input of the node.
[[nodiscard]] inline item_axis through_node(const node& n, std::int64_t input, const item_axis& in, const shape& to) {
    const shape& from = n.inputs()[input].shape();
    bool keeps_axis = extent(to, in.axis) == extent(from, in.axis);
    if (n.kind() == node_kind::reshape) return through_reshape(in, from, to);
    if (n.kind() == node_kind::view) {
        const auto& map = n.parameters<axis_map>();
        return map.is_whole(in.axis, from, to) ? in.moved_to(map.driver[in.axis]) : item_axis::mixed();
    }
    if (n.kind() == node_kind::scatter) {
        const axis_map& place = n.parameters<scatter_header>().place(input);
        for (int axis = 0; axis < to.rank(); ++axis) {
            if (place.driver[axis] == in.axis && place.is_whole(axis, to, from)) return in.moved_to(axis);
        }
        keeps_axis = false;
    } else if (n.kind() == node_kind::matrix && in.axis < first_batch_axis) {
        // A product keeps the rows of its first factor apart, and the columns of its second.
        keeps_axis = n.op().role == node_role::product && in.axis == (input == 0 ? row_axis : column_axis);
    } else if (n.kind() == node_kind::indexed) {
        keeps_axis = input == 0 && in.axis != indexed_axis(n);
    } else if (has_own_program(n.kind())) {
        keeps_axis = false;
    }
    return keeps_axis ? in : item_axis::mixed();
}

/// The dependence of each result of a graph, given that of each placeholder and then of each capture.
[[nodiscard]] inline pooled_vector<item_axis> follow_items(const subgraph& graph, std::span<const item_axis> arguments);

/// Appends the dependence of each output of a loop. It follows the body until that of the carries stops changing.
inline void through_loop(const node& n, std::span<const item_axis> inputs, pooled_vector<item_axis>& outputs) {
    const auto& op = n.parameters<loop_op>();
    const int carries = op.body->carries;
    pooled_vector<item_axis> storage(inputs.begin(), inputs.end()), results;
    const auto arguments = std::span(storage);
    for (int i = carries; i < carries + op.body->sequences; ++i) {
        const int steps_axis = n.inputs()[i].shape().rank() - 1;
        if (arguments[i].is_apart() && arguments[i].axis == steps_axis) arguments[i] = item_axis::mixed();
    }
    for (bool changed = true; std::exchange(changed, false);) {
        results = follow_items(op.body->graph, arguments);
        for (int i = 0; i < carries; ++i) {
            const item_axis both = arguments[i].joined(results.data()[i]);
            changed = std::exchange(arguments[i], both) != both || changed;
        }
    }
    outputs.insert(outputs.end(), arguments.begin(), arguments.begin() + carries);
    outputs.insert(outputs.end(), results.begin() + carries, results.end());
    if (op.keeps_history) outputs.insert(outputs.end(), arguments.begin(), arguments.begin() + carries);
}

inline pooled_vector<item_axis> follow_items(const subgraph& graph, std::span<const item_axis> arguments) {
    return graph.replay(
        arguments, [](const node& n, std::span<const item_axis> inputs, pooled_vector<item_axis>& outputs) {
            if (n.kind() == node_kind::loop) return through_loop(n, inputs, outputs);
            // A zero guard only clears entries that are zero or NaN, so its cotangents do not count as inputs.
            const bool is_identity = n.kind() == node_kind::alias || n.op().role == node_role::zero_guard;
            for (std::int64_t j = 0; j < std::ssize(n.outputs()); ++j) {
                item_axis output = is_identity ? inputs[j] : item_axis();
                for (std::int64_t i = 0; i < std::ssize(inputs) && !is_identity; ++i) {
                    const item_axis& in = inputs[i];
                    output = output.joined(in.is_apart() ? through_node(n, i, in, n.outputs()[j].shape) : in);
                }
                outputs.push_back(output);
            }
        });
}

/// Whether each item of y depends on the same item of x, and on no other.
[[nodiscard]] inline bool keeps_items_apart(const value& x, const value& y) {
    const subgraph graph({&x, 1}, {&y, 1});
    pooled_vector<item_axis> arguments(static_cast<std::size_t>(1 + std::ssize(graph.captures())));
    for (int axis = first_batch_axis; axis < x.shape().rank(); ++axis) {
        if (extent(x.shape(), axis) <= 1) continue;
        arguments[0] = item_axis::of(x.shape(), axis);
        if (arguments[0].joined(follow_items(graph, arguments)[0]) != arguments[0]) return false;
    }
    return true;
}

}  // namespace ream::inline REAM_TARGET::detail

// Follows a node's lane axes, the axes of the batch that count its items, through views, reshapes and loops. It also
// estimates the work of a node, for the choice of whether to compile.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include "../graph/dataflow.hpp"
#include "../graph/loop.hpp"
#include "../graph/parameters.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A batch of fewer items gets no tiles, and runs one matrix at a time.
inline constexpr std::int64_t fewest_tiled_items = 4;

/// Stands for lane axes that do not survive a view or a reshape.
inline constexpr axis_set no_lanes = ~0U;

[[nodiscard]] inline bool works_on_matrices(const node& n) noexcept {
    return n.kind() == node_kind::matrix || n.kind() == node_kind::matrix_sum;
}

/// The shape that a node loops over, and in which its lane axes are counted.
[[nodiscard]] inline const shape& loop_shape(const node& n) noexcept {
    if (n.kind() == node_kind::matrix_sum) return n.parameters<summed_terms>().shape;
    if (n.kind() == node_kind::loop) {
        // A loop takes the shape of the carry that has the longest batch.
        const result_type* longest = n.outputs().data();
        for (const result_type& carry : std::span<const result_type>(longest, n.parameters<loop_op>().body->carries))
            longest = batch_size(carry.shape) > batch_size(longest->shape) ? &carry : longest;
        return longest->shape;
    }
    return is_reduction(n) ? n.inputs()[0].shape() : n.outputs()[0].shape;
}

/// The axes of a view that correspond, item for item, to the axes `lanes` of its base; or `no_lanes` if none do.
[[nodiscard]] inline axis_set lanes_in_view(const axis_map& map, const shape& base, const shape& view, axis_set lanes) {
    axis_set found = 0;
    for (int axis = 0; axis < base.rank(); ++axis) {
        if (!contains(lanes, axis)) continue;
        if (!map.is_whole(axis, base, view) || only(map.driver[axis]) <= found) return no_lanes;
        found |= only(map.driver[axis]);
    }
    for (int axis = 0; axis < base.rank(); ++axis) {
        if (!contains(lanes, axis) && map.driver[axis] != axis_map::fixed && contains(found, map.driver[axis]))
            return no_lanes;
    }
    return found;
}

/// The axes of a reshape's input that count the same items as `lanes`, which are neighbouring axes of its output; or
/// `no_lanes` if none do.
[[nodiscard]] inline axis_set lanes_before_reshape(const shape& from, const shape& to, axis_set lanes) {
    const std::int64_t inner = size_along(to, only(std::countr_zero(lanes)) - 1), items = size_along(to, lanes);
    axis_set found = 0;
    std::int64_t below = 1;
    for (int axis = 0; axis < from.rank(); below *= extent(from, axis++)) {
        if (extent(from, axis) > 1 && below >= inner && below < inner * items) found |= only(axis);
    }
    const bool same =
        found != 0 && size_along(from, found) == items && size_along(from, only(std::countr_zero(found)) - 1) == inner;
    return same ? found : no_lanes;
}

/// The lane axes of a loop's operand, given its shape in one step. They are `lanes` if each item has its own part, 0 if
/// all items share the operand, and otherwise `no_lanes`.
[[nodiscard]] inline axis_set lanes_in_step(const shape& step, const shape& batch, axis_set lanes) noexcept {
    if ((differing_axes(step, batch) & lanes) == 0) return lanes;
    return (long_axes(step) & lanes) == 0 ? 0 : no_lanes;
}

[[nodiscard]] inline bool reads_sequence(const node& n, std::int64_t i) noexcept {
    if (n.kind() != node_kind::loop) return false;
    const loop_body& body = *n.parameters<loop_op>().body;
    return i >= body.carries && i < body.carries + body.sequences;
}

[[nodiscard]] inline bool makes_sequence(const node& n, std::int64_t j) noexcept {
    return n.kind() == node_kind::loop && j >= n.parameters<loop_op>().body->carries;
}

/// The axes of input i that correspond to the node's lane axes. The input may be broadcast along some of them.
[[nodiscard, gnu::noinline]] inline axis_set input_lanes(const node& n, axis_set lanes, std::int64_t i) {
    const result_type& input = n.inputs()[i].type();
    if (lanes == 0) return 0;
    switch (n.kind()) {
        case node_kind::reshape: return lanes_before_reshape(input.shape, loop_shape(n), lanes);
        case node_kind::scatter:
            return lanes_in_view(n.parameters<scatter_header>().place(i), loop_shape(n), input.shape, lanes);
        case node_kind::loop:
            return lanes_in_step(reads_sequence(n, i) ? step_type(input).shape : input.shape, loop_shape(n), lanes);
        default: return lanes;
    }
}

[[nodiscard, gnu::noinline]] inline axis_set output_lanes(const node& n, axis_set lanes, std::int64_t j) {
    const result_type& output = n.outputs()[j];
    if (n.kind() != node_kind::loop) return lanes;
    return lanes_in_step(makes_sequence(n, j) ? step_type(output).shape : output.shape, loop_shape(n), lanes);
}

/// The flat position of a matrix in the batch of `s`, given its item and its position `inner` within that item.
[[nodiscard]] inline std::int64_t position_of(const shape& s, axis_set lanes, std::int64_t item,
                                              std::int64_t inner) noexcept {
    std::int64_t flat = 0, stride = 1;
    for (int axis = first_batch_axis; axis < s.rank(); stride *= extent(s, axis++)) {
        std::int64_t& rest = contains(lanes, axis) ? item : inner;
        flat += rest % extent(s, axis) * stride;
        rest /= extent(s, axis);
    }
    return flat;
}

/// Whether `items` items that run `runs` times repay a compilation. Fewer than 128 items count as 128.
[[nodiscard]] inline bool has_much_work(std::int64_t items, double runs) noexcept {
    return static_cast<double>(std::max<std::int64_t>(items, 128)) * runs >= 65536;
}

[[nodiscard]] inline bool has_much_work(const node& n, double runs) noexcept {
    if (n.kind() == node_kind::loop) runs *= static_cast<double>(n.parameters<loop_op>().likely_steps());
    return has_much_work(batch_size(loop_shape(n)), runs);
}

/// A rough count of the scalar operations that n takes for one item.
[[nodiscard, gnu::noinline]] inline std::int64_t operations_of(const node& n, axis_set lanes) noexcept {
    std::int64_t elements = size_along(loop_shape(n), ~lanes), depth = 1;
    for (std::int64_t i = 0; i < std::ssize(n.inputs()) && works_on_matrices(n); ++i) {
        const shape& s = n.inputs()[i].shape();
        elements = std::max(elements, size_along(s, ~lanes));
        depth = std::min({i == 0 ? rows(s) : depth, rows(s), cols(s)});
    }
    for (const result_type& type : n.outputs()) elements = std::max(elements, size_along(type.shape, ~lanes));
    return std::min<std::int64_t>(elements, 1 << 24) * std::clamp<std::int64_t>(depth, 1, 1 << 24);
}

/// Splits a layout in two. It returns the layout of the lane axes, and leaves that of one item in `elements`.
inline strided_layout split_off_items(strided_layout& elements, axis_set lanes, const shape& loop) noexcept {
    strided_layout items{.base = elements.base, .element_bytes = elements.element_bytes};
    for (int axis = 0; axis < max_rank; ++axis) {
        if (!contains(lanes, axis)) continue;
        items.extent[axis] = extent(loop, axis);
        items.stride[axis] = std::exchange(elements.stride[axis], 0);
        elements.extent[axis] = 1;
    }
    return items;
}

/// If one stride leads through all the items, stores that stride in `elements.item_stride` and returns true.
inline bool step_through(strided_layout& elements, const strided_layout& items) noexcept {
    std::int64_t stride = 0, count = 1;
    for (int axis = 0; axis < max_rank; count *= items.extent[axis++]) {
        if (items.extent[axis] == 1) continue;
        if (count == 1) stride = items.stride[axis];
        if (items.stride[axis] != stride * count) return false;
    }
    elements.item_stride = stride;
    return true;
}

}  // namespace ream::inline REAM_TARGET::detail

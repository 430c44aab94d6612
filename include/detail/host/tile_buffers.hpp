// Decides where each operand of a tiled stage lies: in which buffer of the tile, or in memory. `tile_builder.hpp` then
// makes the steps.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstdlib>
#include <utility>

#include "../engine/scratch.hpp"
#include "build_context.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// All sizes, offsets and strides here are for a tile of one item. The builder multiplies them by the tile's width.
class tile_buffers {
public:
    struct buffer {
        int value;
        std::int64_t bytes, first_use, last_use;
        /// For a buffer that is loaded: the layout in memory of one item, with its axes sorted by stride, and the
        /// layout of the lane axes.
        strided_layout far, items;
        /// The buffer of the previous load of the same value, or 0.
        int earlier_load = 0;
        /// Whether the buffer is filled from memory, and whether it holds the same elements for every item.
        bool loaded = false, uniform = false;
        /// The buffer is uniform and only one register wide, which is all that a matrix kernel needs.
        bool one_register = false;
        std::int64_t offset = -1;
    };

    /// Buffers count from 1; 0 means that the layout is in memory.
    struct operand {
        int buffer;
        strided_layout layout;
    };

    /// An input that a tile of one item reads straight from memory, with no copy.
    struct direct_read {
        int value;
        strided_layout items, elements;
    };

    pooled_vector<buffer> buffers;
    pooled_vector<direct_read> direct_reads;
    /// The scratch that one item needs, not counting the `one_register` buffers.
    std::int64_t item_bytes = 0;

    tile_buffers(const build_context& context, std::span<const int> entries, std::int64_t items,
                 std::int64_t least_width)
        : c_(context), entries_(entries), items_(items), least_width_(least_width) {
        for (std::int64_t k = 0; k < std::ssize(entries); ++k) resolve_operands(k);
        item_bytes = lay_out();
        for (const buffer& b : buffers) c_.buffers[b.value] = 0;
    }

    [[nodiscard]] buffer& buffer_at(int number) noexcept { return buffers.data()[number - 1]; }

    /// Calls f for each node of the stage, with its position in the stage, the node, and its operands.
    template <class Function>
    void for_each_node(Function f) {
        operand* next = operands_.data();
        for (std::int64_t k = 0; k < std::ssize(entries_); ++k) {
            const node& n = c_.flow.at(entries_[k]);
            const std::span<operand> own(next, std::ssize(n.inputs()) + std::ssize(n.outputs()));
            f(k, n, own);
            next += own.size();
        }
    }

private:
    void resolve_operands(std::int64_t k) {
        const node& n = c_.flow.at(entries_[k]);
        for (std::int64_t i = 0; i < std::ssize(n.inputs()); ++i) resolve_input(k, i);
        for (std::int64_t j = 0; j < std::ssize(n.outputs()); ++j) {
            const int id = c_.flow.output(entries_[k], j);
            const strided_layout layout = layout_of(id);
            // A `matrix_sum` needs no buffer for its output, since it adds straight to its running sums.
            if (layout.base == nullptr && n.kind() != node_kind::matrix_sum) {
                buffers.push_back({id, layout.size() * layout.element_bytes, k, k, {}, {}});
                c_.buffers[id] = static_cast<int>(buffers.size());
            }
            operands_.push_back({c_.buffers[id], layout});
        }
    }

    [[gnu::noinline]] void resolve_input(std::int64_t k, std::int64_t i) {
        const int entry = entries_[k];
        const node& n = c_.flow.at(entry);
        const int id = c_.flow.inputs(entry)[i], producer = c_.flow[id].producer, base = c_.flow[id].base;
        const axis_set lanes = c_.plan.input_lanes(entry, i);
        const auto viewed = [&](operand whole) {
            whole.layout = c_.flow.derive(id, whole.layout);
            for (int axis = 0; axis < max_rank; ++axis) {
                if (contains(lanes, axis)) whole.layout.extent[axis] = 1;
            }
            return whole;
        };
        if (c_.plan.times()[producer] == c_.plan.times()[entry]) {
            operands_.push_back(viewed({c_.buffers[base], layout_of(base)}));
        } else if (const axis_set base_lanes = lanes_of_small_base(id, lanes)) {
            operands_.push_back(viewed(load(base, base_lanes, c_.flow.shape_of(base), k)));
        } else {
            const bool renumbered = n.kind() == node_kind::reshape || n.kind() == node_kind::scatter;
            operands_.push_back(load(id, lanes, renumbered ? c_.flow.shape_of(id) : loop_shape(n), k));
        }
        if (operands_.back().buffer > 0) buffer_at(operands_.back().buffer).last_use = k;
    }

    /// A small contiguous item loads faster whole than in parts. If `id` is a view of a value with such items, this
    /// returns the lane axes of that value, and otherwise 0.
    [[nodiscard]] axis_set lanes_of_small_base(int id, axis_set lanes) const {
        const axis_map* map = c_.flow[id].map;
        if (map == nullptr || c_.flow[id].recast != nullptr || least_width_ == 1) return 0;
        const shape& base = c_.flow.shape_of(c_.flow[id].base);
        if (base.size() > 16 * items_) return 0;
        axis_set found = 0;
        for (int axis = 0; axis < base.rank(); ++axis) {
            if (map->driver[axis] != axis_map::fixed && contains(lanes, map->driver[axis])) found |= only(axis);
        }
        const bool items_outermost = (long_axes(base) & ~found) < (found & (0U - found));
        const bool suits = items_outermost && lanes_in_view(*map, base, c_.flow.shape_of(id), found) == lanes &&
                           c_.homes.locate(c_.flow[id].base).is_row_major();
        return suits ? found : 0;
    }

    /// The layout of a value that the stage computes. A tile of one item computes the value straight into its home in
    /// memory, if the item is contiguous there.
    [[nodiscard]] strided_layout layout_of(int id) const {
        const int entry = c_.flow[id].producer;
        const axis_set lanes = c_.plan[entry].lanes;
        if (least_width_ == 1 && c_.homes.has_home(id) && !c_.plan[entry].sums_lanes) {
            strided_layout home = c_.homes.locate(id);
            const strided_layout items = split_off_items(home, lanes, loop_shape(c_.flow.at(entry)));
            if (home.size() > 0 && home.is_row_major() && step_through(home, items)) return home;
        }
        return row_major(nullptr, collapsed(c_.flow.shape_of(id), lanes), c_.flow[id].type->element.bytes);
    }

    /// Finds or makes the buffer that an input is loaded into. The buffer keeps the order that the elements have in
    /// memory, so x and its transpose share one load.
    operand load(int id, axis_set lanes, const shape& loop, std::int64_t k) {
        strided_layout source = c_.homes.locate(id);
        buffer b{c_.flow[id].base, source.element_bytes, k, k, {}, split_off_items(source, lanes, loop)};
        b.loaded = true;
        b.uniform = std::all_of(b.items.stride, b.items.stride + max_rank, [](std::int64_t s) { return s == 0; });
        if (least_width_ == 1 && step_through(source, b.items)) {
            direct_reads.push_back({b.value, b.items, source});
            return {0, source};
        }
        b.one_register = b.uniform && c_.flow.at(entries_[k]).kind() == node_kind::matrix;
        b.far = {.base = source.base, .offset = source.offset, .element_bytes = source.element_bytes};
        strided_layout layout = source;
        layout.base = nullptr;
        layout.offset = 0;
        for (int placed = 0;; ++placed) {
            int next = -1;
            for (int axis = 0; axis < max_rank; ++axis) {
                if (source.stride[axis] != 0 &&
                    (next < 0 || std::abs(source.stride[axis]) < std::abs(source.stride[next])))
                    next = axis;
            }
            if (next < 0) break;
            b.far.extent[placed] = source.extent[next];
            b.far.stride[placed] = std::exchange(source.stride[next], 0);
            layout.stride[next] = b.bytes;
            b.bytes *= source.extent[next];
        }
        if (source.size() == 0) b.far.extent[0] = 0;
        // Only the value's latest loads are searched, since a C++ loop over time loads a slice for each step.
        int& latest = c_.buffers[b.value];
        for (int seen = latest, tries = 0; seen > 0 && tries < 8; seen = buffer_at(seen).earlier_load, ++tries) {
            const buffer& other = buffer_at(seen);
            if (other.far == b.far && other.items == b.items && other.one_register == b.one_register)
                return {seen, layout};
        }
        b.earlier_load = latest;
        buffers.push_back(b);
        latest = static_cast<int>(buffers.size());
        return {latest, layout};
    }

    /// Gives each buffer its offset, reusing the room of those that are no longer read. Returns the total size.
    [[nodiscard]] std::int64_t lay_out() {
        scratch_layout scratch(64 / least_width_);
        for (buffer& b : buffers) {
            if (b.uniform) b.offset = b.one_register ? 0 : scratch.take(b.bytes);
        }
        for_each_node([&](std::int64_t k, const node& n, std::span<operand> own) {
            const operand &first = own[0], &output = own[std::ssize(n.inputs())];
            for (const operand& o : own) {
                if (o.buffer == 0 || buffer_at(o.buffer).offset >= 0) continue;
                buffer& b = buffer_at(o.buffer);
                if (&o == &output && n.op().may_overwrite && dies_here(own, k) && first.layout == output.layout &&
                    buffer_at(first.buffer).bytes == b.bytes) {
                    b.offset = buffer_at(first.buffer).offset;
                    buffer_at(first.buffer).last_use = -1;
                } else {
                    b.offset = scratch.take(b.bytes);
                }
            }
            for (const operand& o : own) {
                if (o.buffer == 0 || buffer_at(o.buffer).uniform || buffer_at(o.buffer).last_use != k) continue;
                scratch.give_back(buffer_at(o.buffer).offset, buffer_at(o.buffer).bytes);
                buffer_at(o.buffer).last_use = -1;
            }
        });
        return scratch.size();
    }

    /// Whether the first operand of node k is the last use of its buffer, so that the output may overwrite it.
    [[nodiscard]] bool dies_here(std::span<operand> own, std::int64_t k) {
        const int first = own[0].buffer;
        return first > 0 && !buffer_at(first).uniform && buffer_at(first).last_use == k &&
               std::none_of(own.begin() + 1, own.end(), [&](const operand& o) { return o.buffer == first; });
    }

    const build_context& c_;
    std::span<const int> entries_;
    std::int64_t items_, least_width_;
    pooled_vector<operand> operands_;
};

}  // namespace ream::inline REAM_TARGET::detail::host

// Chooses the lane axes of each node, and orders the nodes so that those which can share a stage stand together. Both
// back ends cut their stages from this order. A lane is a part of a register on the host, and a thread on a device.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "lane_axes.hpp"

namespace ream::inline REAM_TARGET::detail {

class lane_plan {
public:
    struct placement {
        /// The lane axes, and the number of items that they count. Both are 0 for a node that runs on whole operands.
        axis_set lanes = 0;
        std::int64_t items = 0;
        /// The node reduces over its items, so its result is complete only when its stage has ended.
        bool sums_lanes = false;
        /// Levels run in order. A node that needs the whole result of a node with lanes has a higher level than that
        /// node.
        int level = 0;
    };

    /// A "long loop" is a node with many elements in all, and many for each item. With `stay_in_tiles`, the rows of one
    /// long matrix may serve as items, and a long loop may also take a maximum or minimum over its items.
    enum class long_loops : bool { like_others, stay_in_tiles };
    static constexpr std::int64_t least_long_loop = 1 << 19, least_long_item = 256;

    /// Both are by entry, and either may be empty. `joins` marks the nodes that may be part of a compiled stage
    /// although tiles could not run them, and `stays_whole` marks the nodes that must get no lanes.
    lane_plan(const dataflow& flow, std::span<const bool> joins, std::span<const bool> stays_whole, arena& memory,
              long_loops how = long_loops::like_others)
        : flow_(flow),
          placements_(memory.make_span<placement>(std::ssize(flow.entries()))),
          joins_(joins),
          stays_whole_(stays_whole),
          keeps_long_loops_(how == long_loops::stay_in_tiles) {
        order_.reserve(static_cast<std::size_t>(std::ssize(flow.entries())));
        bool batched = false;
        for (int entry = 0; entry < std::ssize(flow.entries()); ++entry) {
            if (!computes(flow.at(entry))) continue;
            order_.push_back(entry);
            batched =
                batched || batch_size(loop_shape(flow.at(entry))) >= fewest_items(entry) || has_rows_for_items(entry);
        }
        if (batched) {
            choose_lanes();
            assign_levels(memory);
        }
    }

    [[nodiscard]] std::span<const int> order() const noexcept { return std::span(order_); }
    [[nodiscard]] const placement& operator[](int entry) const noexcept { return placements_[entry]; }

    /// The end of the nodes in `order`, from `begin`, that have the same level and the same number of items.
    [[nodiscard]] std::int64_t end_of_run(std::int64_t begin) const noexcept {
        const placement& first = placements_[order()[begin]];
        const auto differs = [&](int entry) {
            return placements_[entry].level != first.level || placements_[entry].items != first.items;
        };
        return std::find_if(order_.begin() + begin, order_.end(), differs) - order_.begin();
    }

    [[nodiscard]] axis_set input_lanes(int entry, std::int64_t i) const {
        return detail::input_lanes(flow_.at(entry), placements_[entry].lanes, i);
    }

    /// Whether input i can pass to the node within a tile: its producer makes exactly the items that the node needs.
    [[nodiscard]] bool shares_tile(int entry, std::int64_t i) const {
        const int id = flow_.inputs(entry)[i];
        const placement &made = placements_[flow_[id].producer], &wanted = placements_[entry];
        if (wanted.items == 0 || made.items != wanted.items || made.sums_lanes || flow_[id].recast != nullptr)
            return false;
        const node& producer = flow_.at(flow_[id].producer);
        const int base = flow_[id].base, j = base - flow_.output(flow_[id].producer, 0);
        // A sequence, with all its steps, can pass within a tile only from one loop to another.
        if (makes_sequence(producer, j) != reads_sequence(flow_.at(entry), i)) return false;
        const axis_map* map = flow_[id].map;
        const axis_set own = output_lanes(producer, made.lanes, j);
        if (own == 0) return true;
        return (map == nullptr ? own : lanes_in_view(*map, flow_.shape_of(base), flow_.shape_of(id), own)) ==
               input_lanes(entry, i);
    }

    [[nodiscard]] bool is_long(int entry) const noexcept {
        const std::int64_t size = loop_shape(flow_.at(entry)).size(), items = placements_[entry].items;
        return keeps_long_loops_ && items > 0 && size >= least_long_loop && size >= least_long_item * items;
    }

protected:
    [[nodiscard]] bool joins(int entry) const noexcept { return !joins_.empty() && joins_[entry]; }
    [[nodiscard]] bool has_program(int entry) const noexcept { return has_own_program(flow_.at(entry).kind()); }

    const dataflow& flow_;
    std::span<placement> placements_;

private:
    [[nodiscard]] std::int64_t fewest_items(int entry) const noexcept { return joins(entry) ? 2 : fewest_tiled_items; }

    [[nodiscard]] bool has_rows_for_items(int entry) const noexcept {
        const node& n = flow_.at(entry);
        const shape& s = loop_shape(n);
        if (!keeps_long_loops_ || s.size() < least_long_loop || batch_size(s) >= fewest_items(entry)) return false;
        const bool is_loop =
            n.kind() == node_kind::map || n.kind() == node_kind::reduction || n.kind() == node_kind::sum;
        return is_loop && cols(s) >= least_long_item && rows(s) >= 16;
    }

    /// All the batch axes are lane axes, unless some node broadcasts or reduces along only a part of them, as over the
    /// components of a mixture. Then the longest is the only lane axis, if it has 16 items or more, and the others
    /// become loops inside the tile.
    void choose_lanes() {
        pooled_vector<shape> split;
        const auto batch_of = [](const shape& s) {
            return shape_from(static_cast<int>(std::bit_width(long_axes(s))),
                              [&](int axis) { return axis < 2 ? 1 : extent(s, axis); });
        };
        for (const int entry : order_) {
            const node& n = flow_.at(entry);
            const axis_set batch = long_axes(loop_shape(n)) & ~matrix_axes;
            if (std::popcount(batch) < 2 || !treats_batch_unevenly(entry, batch)) continue;
            const shape key = batch_of(loop_shape(n));
            if (std::find(split.begin(), split.end(), key) == split.end()) split.push_back(key);
        }
        for (const int entry : order_) {
            const shape& s = loop_shape(flow_.at(entry));
            axis_set lanes = long_axes(s) & ~matrix_axes;
            if (std::popcount(lanes) > 1 && std::find(split.begin(), split.end(), batch_of(s)) != split.end()) {
                const int longest = longest_batch_axis(s);
                if (extent(s, longest) >= 16) lanes = only(longest);
            }
            place(entry, has_rows_for_items(entry) ? only(row_axis) : lanes);
        }
    }

    [[nodiscard]] bool treats_batch_unevenly(int entry, axis_set batch) const {
        const node& n = flow_.at(entry);
        const auto is_part = [&](axis_set axes) { return (axes & batch) != 0 && (axes & batch) != batch; };
        if (is_reduction(n) && is_part(folded_axes(n))) return true;
        if (has_program(entry) ? !joins(entry)
                               : n.kind() != node_kind::map && !works_on_matrices(n) && n.kind() != node_kind::scatter)
            return false;
        return std::any_of(n.inputs().begin(), n.inputs().end(),
                           [&](const value& v) { return is_part(long_axes(v.shape())); });
    }

    /// Gives the node these lane axes if it can run that way, and otherwise leaves it to run whole.
    void place(int entry, axis_set lanes) {
        const node& n = flow_.at(entry);
        if (!stays_whole_.empty() && stays_whole_[entry]) return;
        if (n.kind() == node_kind::matrix_sum) {
            // A `matrix_sum` can run only by summing over its lanes, so it must get lane axes that it reduces.
            lanes = (lanes & ~folded_axes(n)) == 0 ? lanes : folded_axes(n);
            placements_[entry] = {lanes, size_along(loop_shape(n), lanes), true};
            return;
        }
        const std::int64_t items = size_along(loop_shape(n), lanes);
        // An empty first output need not mean that there is no work: a factorisation may leave its first factor out.
        const bool empty =
            loop_shape(n).size() == 0 &&
            (std::ssize(n.outputs()) == 1 || n.inputs()[0].shape().size() == 0 || n.kind() != node_kind::matrix);
        if (items < fewest_items(entry) || n.kind() == node_kind::indexed || (has_program(entry) && !joins(entry)) ||
            empty)
            return;
        placement& p = placements_[entry];
        p = {lanes, items, is_reduction(n) && (folded_axes(n) & lanes) != 0};
        const bool may_fold_lanes =
            n.kind() == node_kind::sum || (is_long(entry) && n.outputs()[0].element.is_inexact());
        bool fits = !p.sums_lanes || (may_fold_lanes && (folded_axes(n) & lanes) == lanes);
        for (std::int64_t i = 0; i < std::ssize(n.inputs()); ++i) fits = fits && input_lanes(entry, i) != no_lanes;
        if (!fits) p = {};
    }

    /// How many levels a node must come after the producer of input i: 0 or 1. Within a level the whole nodes run
    /// first, then the tiled stages, so a whole producer needs no gap.
    [[nodiscard]] int gap(int entry, std::int64_t i) const {
        return placements_[flow_[flow_.inputs(entry)[i]].producer].items > 0 && !shares_tile(entry, i) ? 1 : 0;
    }

    [[nodiscard]] int earliest_level(int entry) const {
        int level = 0;
        for (std::int64_t i = 0; i < std::ssize(flow_.inputs(entry)); ++i)
            level = std::max(level, placements_[flow_[flow_.inputs(entry)[i]].producer].level + gap(entry, i));
        return level;
    }

    /// Whether a long loop was delayed to a later level than the long loop that feeds it. The long value between them
    /// would then have to be stored.
    [[nodiscard]] bool has_left_its_input(int entry) const {
        for (std::int64_t i = 0; i < std::ssize(flow_.inputs(entry)) && is_long(entry); ++i) {
            const int producer = flow_[flow_.inputs(entry)[i]].producer;
            if (is_long(producer) && shares_tile(entry, i) && placements_[producer].level < placements_[entry].level)
                return true;
        }
        return false;
    }

    void assign_levels(arena& memory) {
        for (const int entry : order_) placements_[entry].level = earliest_level(entry);
        // Delay a node that feeds a tile for as long as its readers allow, so that it joins their stage and its result
        // need not go to memory.
        struct deadline {
            int level = std::numeric_limits<int>::max();
            bool feeds_tile = false;
        };
        const auto deadlines = memory.make_span<deadline>(std::ssize(flow_.entries()));
        for (std::int64_t k = std::ssize(order()) - 1; k >= 0; --k) {
            const int entry = order()[k];
            if (deadlines[entry].feeds_tile) placements_[entry].level = deadlines[entry].level;
            for (std::int64_t i = 0; i < std::ssize(flow_.inputs(entry)); ++i) {
                deadline& d = deadlines[flow_[flow_.inputs(entry)[i]].producer];
                d = {std::min(d.level, placements_[entry].level - gap(entry, i)),
                     d.feeds_tile || shares_tile(entry, i)};
            }
        }
        for (const int entry : order_) {
            if (has_left_its_input(entry)) placements_[entry].level = earliest_level(entry);
        }
        const auto earlier = [&](int a, int b) {
            const placement &p = placements_[a], &q = placements_[b];
            return p.level != q.level ? p.level < q.level : p.items != q.items ? p.items < q.items : a < b;
        };
        std::make_heap(order_.begin(), order_.end(), earlier);
        std::sort_heap(order_.begin(), order_.end(), earlier);
    }

    std::span<const bool> joins_, stays_whole_;
    bool keeps_long_loops_;
    pooled_vector<int> order_;
};

}  // namespace ream::inline REAM_TARGET::detail

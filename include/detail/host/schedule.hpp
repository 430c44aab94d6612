// Groups nodes into stages. A tiled stage runs all its nodes on a few items of the batch before it moves on.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <limits>

#include "../base/host_engine.hpp"
#include "lane_axes.hpp"

namespace ream::inline REAM_TARGET::detail::host {

class schedule {
public:
    struct placement {
        /// Empty for a node that runs whole.
        axis_set lanes = 0;
        std::int64_t items = 0;
        bool sums_lanes = false;
        int level = 0;
    };

    /// A range of `order`; `items` is 0 if its nodes run whole, one after another.
    struct stage {
        std::int64_t begin, end, items;
        /// The nodes are fused loops, and the items their elements.
        bool in_strips = false;
        /// Tiles cannot run it: it has a loop, or too few items.
        bool needs_compiler = false;
    };

    /// `joins` tells which of the nodes that tiles would run whole may be part of a compiled stage. It may be empty.
    schedule(const dataflow& flow, list<const bool> joins, arena& memory)
        : flow_(flow),
          joins_(joins),
          placements_(memory.make_list<placement>(flow.entries().count)),
          time_(memory.make_list<int>(flow.entries().count)),
          stays_in_tile_(memory.make_list<bool>(flow.entries().count)) {
        order_.reserve(static_cast<std::size_t>(flow.entries().count));
        bool batched = false;
        for (int entry = 0; entry < flow.entries().count; ++entry) {
            if (!computes(flow.at(entry))) continue;
            order_.push_back(entry);
            batched = batched || batch_size(loop_shape(flow.at(entry))) >= fewest_items(entry);
        }
        if (batched) {
            choose_lanes();
            assign_levels(memory);
        }
        cut_stages();
    }

    [[nodiscard]] list<const int> order() const noexcept { return list_of(order_); }
    [[nodiscard]] list<const stage> stages() const noexcept { return list_of(stages_); }
    [[nodiscard]] list<const int> times() const noexcept { return time_; }
    [[nodiscard]] list<const bool> stays_in_tile() const noexcept { return stays_in_tile_; }
    [[nodiscard]] const placement& operator[](int entry) const noexcept { return placements_[entry]; }

    [[nodiscard]] axis_set input_lanes(int entry, std::int64_t i) const {
        return host::input_lanes(flow_.at(entry), placements_[entry].lanes, i);
    }

    /// Whether an input's producer makes, in each tile, just the items that the node needs.
    [[nodiscard]] bool shares_tile(int entry, std::int64_t i) const {
        const int id = flow_.inputs(entry)[i];
        const placement &made = placements_[flow_[id].producer], &wanted = placements_[entry];
        if (wanted.items == 0 || made.items != wanted.items || made.sums_lanes || flow_[id].recast != nullptr)
            return false;
        const node& producer = flow_.at(flow_[id].producer);
        const int base = flow_[id].base, j = base - flow_.output(flow_[id].producer, 0);
        // An item holds all the steps of a sequence only on its way from one loop to another.
        if (makes_sequence(producer, j) != reads_sequence(flow_.at(entry), i)) return false;
        const axis_map* map = flow_[id].map;
        const axis_set own = output_lanes(producer, made.lanes, j);
        if (own == 0) return true;
        return (map == nullptr ? own : lanes_in_view(*map, flow_.shape_of(base), flow_.shape_of(id), own)) ==
               input_lanes(entry, i);
    }

private:
    [[nodiscard]] bool joins(int entry) const noexcept { return joins_.count > 0 && joins_[entry]; }
    [[nodiscard]] std::int64_t fewest_items(int entry) const noexcept { return joins(entry) ? 2 : fewest_tiled_items; }
    [[nodiscard]] bool has_program(int entry) const noexcept { return has_own_program(flow_.at(entry).kind()); }

    /// All batch axes make one lane axis, unless something broadcasts or reduces along just some of them, as over
    /// the components of a mixture. Then the longest is the lane axis, and the others are loops inside the tile.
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
            place(entry, lanes);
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

    void place(int entry, axis_set lanes) {
        const node& n = flow_.at(entry);
        if (n.kind() == node_kind::matrix_sum) {
            // It has no other way to run than to sum its lanes.
            lanes = (lanes & ~folded_axes(n)) == 0 ? lanes : folded_axes(n);
            placements_[entry] = {lanes, size_along(loop_shape(n), lanes), true};
            return;
        }
        const std::int64_t items = size_along(loop_shape(n), lanes);
        // A factorisation may leave its first factor out.
        const bool empty = loop_shape(n).size() == 0 && (n.outputs().count == 1 || n.inputs()[0].shape().size() == 0 ||
                                                         n.kind() != node_kind::matrix);
        if (items < fewest_items(entry) || n.kind() == node_kind::indexed || (has_program(entry) && !joins(entry)) ||
            empty)
            return;
        placement& p = placements_[entry];
        p = {lanes, items, is_reduction(n) && (folded_axes(n) & lanes) != 0};
        bool fits = !p.sums_lanes || (n.kind() == node_kind::sum && (folded_axes(n) & lanes) == lanes);
        for (std::int64_t i = 0; i < n.inputs().count; ++i) fits = fits && input_lanes(entry, i) != no_lanes;
        if (!fits) p = {};
    }

    /// Within a level the whole nodes run first, then the tiled stages.
    [[nodiscard]] int gap(int entry, std::int64_t i) const {
        return placements_[flow_[flow_.inputs(entry)[i]].producer].items > 0 && !shares_tile(entry, i) ? 1 : 0;
    }

    void assign_levels(arena& memory) {
        for (const int entry : order_) {
            for (std::int64_t i = 0; i < flow_.inputs(entry).count; ++i) {
                const int earliest = placements_[flow_[flow_.inputs(entry)[i]].producer].level + gap(entry, i);
                placements_[entry].level = std::max(placements_[entry].level, earliest);
            }
        }
        // A node that feeds a tile waits for that tile's stage, so that its result never goes to memory.
        struct deadline {
            int level = std::numeric_limits<int>::max();
            bool feeds_tile = false;
        };
        const auto deadlines = memory.make_list<deadline>(flow_.entries().count);
        for (std::int64_t k = order().count - 1; k >= 0; --k) {
            const int entry = order()[k];
            if (deadlines[entry].feeds_tile) placements_[entry].level = deadlines[entry].level;
            for (std::int64_t i = 0; i < flow_.inputs(entry).count; ++i) {
                deadline& d = deadlines[flow_[flow_.inputs(entry)[i]].producer];
                d = {std::min(d.level, placements_[entry].level - gap(entry, i)),
                     d.feeds_tile || shares_tile(entry, i)};
            }
        }
        const auto earlier = [&](int a, int b) {
            const placement &p = placements_[a], &q = placements_[b];
            return p.level != q.level ? p.level < q.level : p.items != q.items ? p.items < q.items : a < b;
        };
        std::make_heap(order_.begin(), order_.end(), earlier);
        std::sort_heap(order_.begin(), order_.end(), earlier);
    }

    void cut_stages() {
        for (std::int64_t begin = 0, end = 0; begin < order().count; begin = end) {
            const placement& first = placements_[order()[begin]];
            bool gains = false, needs_compiler = first.items > 0 && first.items < fewest_tiled_items;
            for (; end < order().count; ++end) {
                const placement& p = placements_[order()[end]];
                if (p.level != first.level || p.items != first.items) break;
                gains = gains || (p.items > 0 && gains_from_tiles(order()[end]));
                needs_compiler = needs_compiler || (p.items > 0 && has_program(order()[end]));
            }
            if (gains || needs_compiler) {
                add_stage({begin, end, first.items, false, needs_compiler});
                continue;
            }
            for (std::int64_t k = begin; k < end; k = stages_.back().end) {
                if (const std::int64_t last = first.items == 0 ? end_of_single_item(k, end) : k; last > k) {
                    add_stage({k, last, 1, false, true});
                    continue;
                }
                const std::int64_t last = end_of_strip(k, end);
                add_stage(last > k + 1 ? stage{k, last, loop_shape(flow_.at(order()[k])).size(), true}
                                       : stage{k, k + 1, 0});
            }
        }
    }

    void add_stage(const stage& s) {
        ++now_;
        for (std::int64_t k = s.begin; k < s.end; ++k) {
            time_[order()[k]] = now_;
            stays_in_tile_[order()[k]] = s.items > 0 && !placements_[order()[k]].sums_lanes;
        }
        if (s.items == 0 && !stages_.empty() && stages_.back().items == 0) {
            stages_.back().end = s.end;
        } else {
            stages_.push_back(s);
        }
    }

    /// Elementwise work would only lose by being transposed, unless it has to gather a few elements at a time.
    [[nodiscard]] bool gains_from_tiles(int entry) const {
        const node& n = flow_.at(entry);
        if (is_reduction(n) || n.kind() == node_kind::matrix) return true;
        const std::int64_t elements = loop_shape(n).size() / placements_[entry].items;
        if (n.kind() == node_kind::scatter) return elements <= 64;
        if (n.kind() != node_kind::map || elements > 4096) return false;
        return std::any_of(flow_.inputs(entry).begin(), flow_.inputs(entry).end(), [&](int id) {
            return even_run(id, loop_shape(n)) < std::min<std::int64_t>(32, loop_shape(n).size());
        });
    }

    /// Through how many elements of a loop a value stays contiguous, or stays on one element.
    [[nodiscard, gnu::noinline]] std::int64_t even_run(int id, const shape& loop) const {
        const tensor t = flow_.expected_layout(id);
        std::int64_t run = 1;
        bool contiguous = true, constant = true;
        for (int axis = 0; axis < loop.rank(); run *= extent(loop, axis++)) {
            if (extent(loop, axis) == 1) continue;
            contiguous = contiguous && t.stride[axis] == run * t.element_bytes;
            constant = constant && t.stride[axis] == 0;
            if (!contiguous && !constant) break;
        }
        return run;
    }

    /// Small nodes in a row are compiled as one item. A loop is alone, so that its sequences take no room in lanes.
    [[nodiscard]] std::int64_t end_of_single_item(std::int64_t begin, std::int64_t end) const {
        constexpr std::int64_t fewest_nodes = 3;
        if (has_program(order()[begin])) return joins(order()[begin]) ? begin + 1 : begin;
        std::int64_t k = begin;
        bool pays = use_engine::current() == host_engine::compiled;
        for (; k < end && joins(order()[k]) && !has_program(order()[k]); ++k)
            pays = pays || k + 1 - begin >= fewest_nodes || works_on_matrices(flow_.at(order()[k]));
        return pays ? k : begin;
    }

    /// Fused loops share a strip if each element of each depends on the same element of the others.
    [[nodiscard]] std::int64_t end_of_strip(std::int64_t begin, std::int64_t end) const {
        const std::int64_t size = loop_shape(flow_.at(order()[begin])).size();
        if (size <= 256 || end - begin < 2) return begin;
        std::int64_t element_bytes = 0;
        for (std::int64_t k = begin; k < end; ++k) {
            const node& n = flow_.at(order()[k]);
            if (n.kind() != node_kind::map || loop_shape(n).size() != size) return k;
            for (const result_type& output : n.outputs()) element_bytes += output.element.bytes;
            if (element_bytes > 256) return k;
            for (const int id : flow_.inputs(order()[k])) {
                const int producer = flow_[id].producer;
                const bool in_strip = computes(flow_.at(producer)) && time_[producer] == 0;
                if (in_strip ? !flow_[id].is_whole() : even_run(id, loop_shape(n)) < size) return k;
            }
        }
        return end;
    }

    const dataflow& flow_;
    list<const bool> joins_;
    list<placement> placements_;
    list<int> time_;
    list<bool> stays_in_tile_;
    pooled_vector<int> order_;
    pooled_vector<stage> stages_;
    int now_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail::host

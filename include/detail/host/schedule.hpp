// Cuts the nodes, in the order that `lane_plan` gives them, into the host's stages. A tiled stage runs all its nodes on
// a few items of the batch before it moves on to the next few.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../base/host_engine.hpp"
#include "../stages/lane_plan.hpp"

namespace ream::inline REAM_TARGET::detail::host {

class schedule : public lane_plan {
public:
    /// A range of `order`; `items` is 0 if its nodes run whole, one after another.
    struct stage {
        std::int64_t begin, end, items;
        /// The nodes are all formulas, and the items are their elements (see `strips.hpp`).
        bool in_strips = false;
        /// Only compiled code can run the stage, since it has a loop, or too few items for a tile.
        bool needs_compiler = false;
    };

    schedule(const dataflow& flow, std::span<const bool> joins, arena& memory)
        : lane_plan(flow, joins, {}, memory, long_loops::stay_in_tiles),
          time_(memory.make_span<int>(std::ssize(flow.entries()))),
          stays_in_tile_(memory.make_span<bool>(std::ssize(flow.entries()))) {
        cut_stages();
    }

    [[nodiscard]] std::span<const stage> stages() const noexcept { return std::span(stages_); }
    /// By entry: when the node runs, for the `memory_plan`. The nodes of a tiled stage all have the same time.
    [[nodiscard]] std::span<const int> times() const noexcept { return time_; }
    [[nodiscard]] std::span<const bool> stays_in_tile() const noexcept { return stays_in_tile_; }

private:
    void cut_stages() {
        for (std::int64_t begin = 0, end = 0; begin < std::ssize(order()); begin = end) {
            const placement& first = placements_[order()[begin]];
            bool gains = false, needs_compiler = first.items > 0 && first.items < fewest_tiled_items;
            end = end_of_run(begin);
            for (std::int64_t k = begin; k < end && first.items > 0; ++k) {
                gains = gains || gains_from_tiles(order()[k]);
                needs_compiler = needs_compiler || has_program(order()[k]);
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

    /// A formula only loses by being transposed into lanes, unless it would otherwise have to gather an input a few
    /// elements at a time.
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

    /// The number of elements of a loop, from its start, through which a value stays contiguous or stays on one
    /// element.
    [[nodiscard, gnu::noinline]] std::int64_t even_run(int id, const shape& loop) const {
        const strided_layout t = flow_.expected_layout(id);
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

    /// The end of the small nodes from `begin` that are compiled together as one item, or `begin` if that does not pay.
    /// A loop gets a stage to itself, so that its sequences stay in memory, and do not take a register's room for each
    /// number.
    [[nodiscard]] std::int64_t end_of_single_item(std::int64_t begin, std::int64_t end) const {
        constexpr std::int64_t fewest_nodes = 3;
        if (has_program(order()[begin])) return joins(order()[begin]) ? begin + 1 : begin;
        std::int64_t k = begin;
        bool pays = use_engine::current() == host_engine::compiled;
        for (; k < end && joins(order()[k]) && !has_program(order()[k]); ++k)
            pays = pays || k + 1 - begin >= fewest_nodes || works_on_matrices(flow_.at(order()[k]));
        return pays ? k : begin;
    }

    /// The end of the formulas from `begin` that can run in strips together. Each element of one must depend only on
    /// the same element of the others.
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

    std::span<int> time_;
    std::span<bool> stays_in_tile_;
    pooled_vector<stage> stages_;
    int now_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail::host

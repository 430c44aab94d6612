// Orders a dataflow so that as much of it as possible runs on one chunk of the batch before the next chunk starts. The
// schedule uses this to save scratch memory.
#pragma once

#include <algorithm>

#include "../graph/dataflow.hpp"
#include "../graph/parameters.hpp"
#include "generated/stages.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// Sorts the dataflow's nodes (its entries) into phases. An even phase runs once, on whole values. An odd phase runs
/// once for each chunk, so a value that is used only inside it needs memory for just one chunk. A sum over the batch is
/// always in an even phase, so chunks do not change the order of its terms.
class chunk_order {
public:
    /// The axis that is cut, its extent, and the extent of a chunk along it. All are 0 if nothing is cut.
    int axis = 0;
    index length = 0, size = 0;
    /// The units (see `stage_list`), and their entries, in the order in which they run.
    pooled_vector<stage_list::unit> units;
    pooled_vector<int> order;
    /// For each entry: when it runs, and whether it runs once for each chunk. The entries of one odd phase all have the
    /// same time.
    std::span<int> time;
    std::span<bool> in_chunks;

    chunk_order(const dataflow& flow, const stage_list& stages, index chunks, arena& memory)
        : units(stages.units),
          time(memory.make_span<int>(std::ssize(flow.entries()))),
          in_chunks(memory.make_span<bool>(std::ssize(time))) {
        const auto phase = memory.make_span<int>(std::ssize(time));
        if (chunks > 1) choose_axis(flow);
        if (length > 0) {
            size = (length - 1) / chunks + 1;
            assign_phases(flow, stages, phase);
        }
        int now = 0, previous = -1;
        for (const stage_list::unit& u : units) {
            now += in_chunks[u.entries[0]] && phase[u.entries[0]] == previous ? 0 : 1;
            previous = phase[u.entries[0]];
            for (const int entry : u.entries) time[order.emplace_back(entry)] = now;
        }
    }

private:
    [[nodiscard]] static int outermost_long_axis(const shape& s) noexcept {
        int found = s.rank() - 1;
        while (found >= 0 && extent(s, found) == 1) --found;
        return found;
    }

    /// Chooses the axis to cut: the outermost batch axis of the largest computed value.
    void choose_axis(const dataflow& flow) {
        std::size_t most = 0;
        for (int entry = 0; entry < std::ssize(time); ++entry) {
            if (!computes(flow.at(entry))) continue;
            for (const result_type& type : flow.at(entry).outputs()) {
                const int outermost = outermost_long_axis(type.shape);
                if (outermost < first_batch_axis || bytes_of(type) <= most) continue;
                most = bytes_of(type);
                axis = outermost;
                length = extent(type.shape, axis);
            }
        }
    }

    /// Whether a chunk of the view is made from the same chunk of its base, and from no other.
    [[nodiscard]] bool keeps_chunks(const axis_map& map, const shape& base, const shape& view) const noexcept {
        return map.driver[axis] == axis && map.is_whole(axis, base, view) &&
               std::count(map.driver, map.driver + max_rank, axis) == 1;
    }

    [[nodiscard]] bool can_be_cut(const node& n) const noexcept {
        if (n.kind() == node_kind::reshape || n.kind() == node_kind::indexed || n.kind() == node_kind::loop) {
            return false;
        }
        for (const result_type& type : n.outputs()) {
            if (outermost_long_axis(type.shape) != axis || extent(type.shape, axis) != length) return false;
        }
        for (index i = 0; n.kind() == node_kind::scatter && i < std::ssize(n.inputs()); ++i) {
            const axis_map& place = n.parameters<scatter_header>().place(i);
            if (!keeps_chunks(place, n.outputs()[0].shape, n.inputs()[i].shape())) return false;
        }
        return true;
    }

    /// An entry runs no earlier than its inputs, and a phase later than an input whose chunks it mixes.
    [[nodiscard]] int earliest_phase(const dataflow& flow, int entry, std::span<const int> phase) const noexcept {
        int earliest = 0;
        for (const int id : flow.inputs(entry)) {
            const auto& input = flow[id];
            const bool mixes =
                in_chunks[input.producer] && !input.is_whole() &&
                (input.recast != nullptr || !keeps_chunks(*input.map, flow.shape_of(input.base), flow.shape_of(id)));
            earliest = std::max(earliest, phase[input.producer] + (mixes ? 1 : 0));
        }
        return earliest;
    }

    void assign_phases(const dataflow& flow, const stage_list& stages, std::span<int> phase) {
        for (const stage_list::unit& u : units) {
            bool cut = u.kernel == nullptr || stages.counts_items_along(u, axis);
            int earliest = 0;
            for (const int entry : u.entries) {
                cut = cut && can_be_cut(flow.at(entry));
                earliest = std::max(earliest, earliest_phase(flow, entry, phase));
            }
            for (const int entry : u.entries) {
                in_chunks[entry] = cut;
                phase[entry] = earliest + ((earliest % 2 == 1) != cut ? 1 : 0);
            }
        }
        std::stable_sort(units.begin(), units.end(), [&](const stage_list::unit& a, const stage_list::unit& b) {
            return phase[a.entries[0]] < phase[b.entries[0]];
        });
    }
};

}  // namespace ream::inline REAM_TARGET::detail::cuda

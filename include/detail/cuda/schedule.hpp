// Turns a graph into steps, and lays out the one block of memory that they share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "../engine/scratch.hpp"
#include "chunks.hpp"
#include "copy.hpp"
#include "finding.hpp"
#include "per_matrix.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

/// Queues a step, or rehearses it. One without a node delivers a result that was not computed in place.
inline void perform(job& j) {
    if (j.given().n == nullptr) return copy(j, j.operands()[0], j.operands()[1]);
    j.source().op().bind(&j);
}

/// The block holds the findings, the literals, whole values, the values of a chunk, and the running step's workspace.
class schedule {
public:
    pooled_vector<step> steps;
    /// The entry of each finding.
    pooled_vector<int> checked;
    pooled_vector<std::uint64_t> literals;
    index literals_start = 0, workspace_start = 0, workspace_bytes = 0;

    /// Measures, but allocates nothing.
    schedule(const dataflow& flow, list<const tensor> destinations, context& on, index chunks)
        : flow_(flow),
          settings_(on.settings()),
          cut_(flow, chunks, memory_),
          homes_(flow, destinations, list_of(cut_.order), cut_.time, cut_.in_chunks, alignment, memory_),
          values_(memory_.make_list<placement>(flow.value_count())),
          finding_of_(memory_.make_list<index>(flow.entries().count)) {
        lay_out(destinations, on);
        const auto order = list_of(cut_.order);
        for (index begin = 0, end = 0; begin < order.count; begin = end) {
            while (end < order.count && cut_.time[order[end]] == cut_.time[order[begin]]) ++end;
            if (!cut_.in_chunks[order[begin]]) {
                add_step(order[begin], {});
                continue;
            }
            for (index first = 0; first < cut_.length; first += cut_.size) {
                for (index i = begin; i < end; ++i)
                    add_step(order[i], {first, std::min(cut_.size, cut_.length - first)});
            }
        }
        for (index i = 0; i < destinations.count; ++i) {
            if (homes_.is_delivered(flow.root(i), destinations[i])) continue;
            const auto operands = steps.emplace_back().operands = memory_.make_list<tensor>(2);
            operands[0] = locate(flow.root(i), {});
            operands[1] = destinations[i];
        }
        for (step& s : steps) {
            if (!is_loop(s)) rehearse(on, s);
            workspace_bytes = std::max(workspace_bytes, s.notes.scratch_bytes);
        }
        workspace_start = reserve(workspace_bytes);
    }

    [[nodiscard]] index bytes() const noexcept { return block_.size(); }
    /// The items of the cut axis in a chunk, and in all.
    [[nodiscard]] index chunk_size() const noexcept { return cut_.size; }
    [[nodiscard]] index chunked_length() const noexcept { return cut_.length; }

    /// Moves into memory of `bytes()`. Only then can loops compile their bodies.
    void settle(char* block, context& on) {
        for (step& s : steps) {
            for (tensor& t : s.operands) t.base = t.base == unplaced() ? block : t.base;
            if (s.finding_index >= 0) s.found = reinterpret_cast<finding*>(block) + s.finding_index;
            if (is_loop(s)) rehearse(on, s);
        }
    }

private:
    struct placement {
        index offset = 0;
        int last_reader = -1;
        storage_order order = storage_order::row_major;
        bool in_destination = false;
        /// Its one reader may work in it.
        bool expendable = false;
    };
    /// A count of 0 means the whole batch.
    struct chunk {
        index first = 0, count = 0;
    };

    /// Stands for the block until there is one. Never followed, but as well aligned, so that rehearsals choose alike.
    [[nodiscard]] static char* unplaced() noexcept {
        return reinterpret_cast<char*>(alignment);  // NOLINT(performance-no-int-to-ptr)
    }
    [[nodiscard]] static bool is_loop(const step& s) noexcept {
        return s.n != nullptr && s.n->kind() == node_kind::loop;
    }
    static void rehearse(context& on, step& s) {
        job j(on, s, {}, &s.notes);
        perform(j);
    }

    [[nodiscard]] index reserve(index bytes) { return bytes == 0 ? block_.size() : block_.take(bytes); }

    [[nodiscard]] bool is_small(const shape& s) const noexcept {
        return settings_.small_matrices == ream::cuda::strategy::threads &&
               std::max(rows(s), cols(s)) <= settings_.largest_small;
    }

    [[nodiscard]] bool runs_per_matrix(const node& n) const noexcept {
        const auto inputs = n.inputs();
        const auto outputs = n.outputs();
        return n.kind() == node_kind::matrix && inputs.count + outputs.count <= most_matrix_operands &&
               std::all_of(inputs.begin(), inputs.end(), [&](const value& v) { return is_small(v.shape()); }) &&
               std::all_of(outputs.begin(), outputs.end(), [&](const result_type& t) { return is_small(t.shape); });
    }

    void lay_out(list<const tensor> destinations, context& on) {
        for (const int entry : cut_.order) {
            const bool is_checked = flow_.reports_failure(entry) || flow_.at(entry).kind() == node_kind::indexed;
            finding_of_[entry] = is_checked ? std::ssize(checked) : -1;
            if (is_checked) checked.push_back(entry);
            for (const int input : flow_.inputs(entry)) values_[flow_[input].base].last_reader = entry;
        }
        (void)reserve(std::ssize(checked) * index{sizeof(finding)});
        gather_literals();
        homes_.set_scratch(unplaced());
        values_start_ = reserve(homes_.scratch_bytes());
        for (index i = 0; i < destinations.count; ++i) {
            const int base = flow_[flow_.root(i)].base;
            if (homes_.locate(base).base == destinations[i].data()) values_[base].in_destination = true;
        }
        for (const int entry : cut_.order) choose_orders(entry, on);
        lay_out_chunk();
    }

    void gather_literals() {
        constexpr index word = sizeof(std::uint64_t);
        literals_start = block_.size();
        for (int entry = 0; entry < flow_.entries().count; ++entry) {
            if (flow_.at(entry).kind() != node_kind::literal) continue;
            const storage& held = flow_.at(entry).parameters<storage>();
            const index offset = std::ssize(literals) * word;
            values_[flow_.output(entry, 0)].offset = literals_start + offset;
            literals.resize(literals.size() + (held.owned_bytes + 15) / 16 * 2);
            std::copy_n(held.layout.base, held.owned_bytes, reinterpret_cast<char*>(literals.data()) + offset);
        }
        (void)reserve(std::ssize(literals) * word);
    }

    /// Interleaves what ream's own kernels make of small matrices. A fused loop that only a factorisation reads writes
    /// in the order that its routine wants.
    void choose_orders(int entry, context& on) {
        const node& n = flow_.at(entry);
        const bool per_matrix = runs_per_matrix(n);
        if (per_matrix || n.kind() == node_kind::map || n.kind() == node_kind::scatter) {
            for (index j = 0; j < n.outputs().count; ++j) {
                const int id = flow_.output(entry, j);
                // A chunk of an interleaved value would have gaps, and no output may.
                const bool in_pieces = cut_.in_chunks[entry] && homes_.has_home(id);
                if (is_small(flow_.shape_of(id)) && !in_pieces && !flow_[id].has_window)
                    values_[id].order = storage_order::interleaved;
            }
        }
        if (n.kind() != node_kind::matrix || per_matrix || n.inputs().count != 1) return;
        const int input = flow_.inputs(entry)[0], supplier = flow_.sole_supplier(input);
        if (supplier < 0 || flow_.at(supplier).kind() != node_kind::map) return;
        placement& p = values_[flow_[input].base];
        step probe{.n = &n, .is_probe = true};
        rehearse(on, probe);
        p.expendable = probe.notes.factors_in.has_value();
        p.order = probe.notes.factors_in.value_or(p.order);
    }

    [[nodiscard]] shape chunk_shape(int id, index count) const {
        return with_extent(flow_.shape_of(id), cut_.axis, count);
    }

    void lay_out_chunk() {
        scratch_layout room(alignment);
        const auto bytes = [&](int id) { return chunk_shape(id, cut_.size).size() * flow_[id].type->element.bytes; };
        const auto retire = [&](int id, int reader) {
            if (!cut_.in_chunks[flow_[id].producer] || homes_.has_home(id) || values_[id].last_reader != reader) return;
            room.give_back(values_[id].offset, bytes(id));
            values_[id].last_reader = std::numeric_limits<int>::min();
        };
        for (const int entry : cut_.order) {
            if (!cut_.in_chunks[entry]) continue;
            const int begin = flow_.output(entry, 0), end = flow_.output(entry, flow_.at(entry).outputs().count);
            for (int id = begin; id < end; ++id) values_[id].offset = homes_.has_home(id) ? 0 : room.take(bytes(id));
            for (const int input : flow_.inputs(entry)) retire(flow_[input].base, entry);
            for (int id = begin; id < end; ++id) retire(id, -1);
        }
        chunk_start_ = reserve(room.size());
    }

    [[nodiscard]] tensor locate(int id, chunk part) const {
        const int base = flow_[id].base;
        const placement& p = values_[base];
        const node& producer = flow_.at(flow_[id].producer);
        const bool is_local = computes(producer) && !homes_.has_home(base);
        tensor t = homes_.locate(base);
        if (producer.kind() == node_kind::literal) {
            t.base = unplaced();
            t.offset += p.offset;
        } else if (is_local) {
            t = stored_in(p.order, row_major(unplaced(), chunk_shape(base, part.count), t.element_bytes));
            t.offset = chunk_start_ + p.offset;
        } else if (computes(producer) && !p.in_destination) {
            t = stored_in(p.order, t);
            t.offset = values_start_ + (t.base - unplaced());
            t.base = unplaced();
        }
        t = flow_.derive(id, t);
        if (part.count == 0 || t.extent[cut_.axis] == 1) return t;
        if (!is_local) t.offset += part.first * t.stride[cut_.axis];
        t.extent[cut_.axis] = part.count;
        if (part.count == 1) t.stride[cut_.axis] = 0;
        return t;
    }

    void add_step(int entry, chunk part) {
        const node& n = flow_.at(entry);
        if (n.kind() == node_kind::matrix && batch_size(n.outputs()[0].shape) == 0) return;
        const auto inputs = flow_.inputs(entry);
        step& s = steps.emplace_back();
        s.n = &n;
        s.operands = memory_.make_list<tensor>(inputs.count + n.outputs().count);
        for (index k = 0; k < s.operands.count; ++k) {
            s.operands[k] = locate(k < inputs.count ? inputs[k] : flow_.output(entry, k - inputs.count), part);
        }
        s.first_item = part.count == 0 ? 0 : batch_size(n.outputs()[0].shape) / cut_.length * part.first;
        s.is_chunk = part.count > 0;
        s.repeats = part.first > 0;
        s.finding_index = finding_of_[entry];
        s.reports_failure = flow_.reports_failure(entry);
        s.per_matrix = runs_per_matrix(n);
        s.owns_input = inputs.count == 1 && values_[flow_[inputs[0]].base].expendable;
    }

    const dataflow& flow_;
    ream::cuda::context_settings settings_;
    arena memory_;
    chunk_order cut_;
    memory_plan homes_;
    list<placement> values_;
    list<index> finding_of_;
    scratch_layout block_{alignment};
    index values_start_ = 0, chunk_start_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail::cuda

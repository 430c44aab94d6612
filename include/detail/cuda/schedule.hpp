// Turns the units of a `stage_list` into steps with addresses, and lays out the one block of device memory that the
// steps share.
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

/// Queues a step, or rehearses it. A step with no node and no kernel copies a result that was not computed in its
/// destination.
inline void perform(job& j) {
    if (j.given().kernel != nullptr) return j.given().kernel->run(j);
    if (j.given().n == nullptr) return copy(j, j.operands()[0], j.operands()[1]);
    j.source().op().bind(&j);
}

/// The block of memory holds, in order: the findings and failure counts, the literals, whole values, the values of one
/// chunk, and the workspace of the running step.
class schedule {
public:
    /// A node or a kernel that can fail. `finding` is the index of its first finding, and `counts_at` the offset in the
    /// block of a kernel's failure counts.
    struct check {
        int entry;
        const generated_kernel* kernel;
        index finding, counts_at;
    };

    pooled_vector<step> steps;
    /// In the order that they run.
    pooled_vector<check> checks;
    /// The contents of the literals that some step reads.
    pooled_vector<std::uint64_t> literals;
    /// A run that looks for failures clears the block up to the literals.
    index findings = 0, literals_start = 0, workspace_start = 0, workspace_bytes = 0;

    /// Measures the block, but allocates no device memory. The caller passes that to `settle`.
    schedule(const dataflow& flow, const stage_list& stages, std::span<const strided_layout> destinations, context& on,
             index chunks)
        : flow_(flow),
          stages_(stages),
          settings_(on.settings()),
          cut_(flow, stages, chunks, memory_),
          homes_(flow, destinations, std::span(cut_.order), cut_.time, needs_no_home(), alignment, memory_),
          values_(memory_.make_span<placement>(flow.value_count())),
          check_of_(memory_.make_span<check>(std::ssize(flow.entries()))) {
        lay_out(destinations, on);
        const auto units = std::span(cut_.units);
        const auto time_of = [&](index k) { return cut_.time[units[k].entries[0]]; };
        for (index begin = 0, end = 0; begin < std::ssize(units); begin = end) {
            while (end < std::ssize(units) && time_of(end) == time_of(begin)) ++end;
            if (!cut_.in_chunks[units[begin].entries[0]]) {
                add_step(units[begin], {});
                continue;
            }
            for (index first = 0; first < cut_.length; first += cut_.size) {
                for (index i = begin; i < end; ++i)
                    add_step(units[i], {first, std::min(cut_.size, cut_.length - first)});
            }
        }
        for (index i = 0; i < std::ssize(destinations); ++i) {
            if (homes_.is_delivered(flow.root(i), destinations[i])) continue;
            const auto operands = steps.emplace_back().operands = memory_.make_span<strided_layout>(2);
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
    /// The extent of the axis that is cut: in one chunk, and in the whole batch.
    [[nodiscard]] index chunk_size() const noexcept { return cut_.size; }
    [[nodiscard]] index chunked_length() const noexcept { return cut_.length; }

    /// Whether a step reads the source array at `layout`. Perhaps none does, if generated kernels hold its elements as
    /// constants.
    [[nodiscard]] bool reads(const strided_layout& layout) const noexcept {
        for (int entry = 0; entry < std::ssize(flow_.entries()); ++entry) {
            const node& n = flow_.at(entry);
            if (n.kind() == node_kind::source && values_[flow_.output(entry, 0)].is_needed &&
                n.parameters<storage>().layout == layout)
                return true;
        }
        return false;
    }

    /// Points every step into `block`, which has `bytes()` bytes. Only then can loops compile their bodies.
    void settle(char* block, context& on) {
        for (step& s : steps) {
            for (strided_layout& t : s.operands) t.base = t.base == unplaced() ? block : t.base;
            if (s.finding_index >= 0) s.found = reinterpret_cast<finding*>(block) + s.finding_index;
            s.counts = reinterpret_cast<unsigned*>(block + s.counts_at);
            if (is_loop(s)) rehearse(on, s);
        }
    }

private:
    /// Where and how one value is stored.
    struct placement {
        index offset = 0;
        /// The first entry of the last unit that reads it.
        int last_reader = -1;
        storage_order order = storage_order::row_major;
        bool in_destination = false;
        /// The value has one reader, which may overwrite it.
        bool expendable = false;
        /// A generated kernel reads the value, and assumes that it is row-major.
        bool is_read_by_kernel = false;
        /// For a source or a literal: some step reads its memory.
        bool is_needed = false;
    };
    /// A count of 0 means the whole batch.
    struct chunk {
        index first = 0, count = 0;
    };

    /// A dummy address for the block until `settle`. It is aligned as the real one will be, so that a rehearsal makes
    /// the same choices as a run.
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
        return settings_.small_matrices == ream::cuda::strategy::threads && has_small_matrices(s, settings_);
    }

    [[nodiscard]] bool runs_per_matrix(const node& n) const noexcept {
        const auto inputs = n.inputs();
        const auto outputs = n.outputs();
        return n.kind() == node_kind::matrix && std::ssize(inputs) + std::ssize(outputs) <= most_matrix_operands &&
               std::all_of(inputs.begin(), inputs.end(), [&](const value& v) { return is_small(v.shape()); }) &&
               std::all_of(outputs.begin(), outputs.end(), [&](const result_type& t) { return is_small(t.shape); });
    }

    /// For each entry: whether the memory plan may leave out its outputs, if only entries of the same time read them.
    [[nodiscard]] std::span<const bool> needs_no_home() {
        const auto all = memory_.make_span<bool>(std::ssize(flow_.entries()));
        for (const int entry : cut_.order) all[entry] = cut_.in_chunks[entry] || stages_.kernel_of(entry) != nullptr;
        return all;
    }

    void note_readers() {
        for (const stage_list::unit& u : cut_.units) {
            for (const int entry : u.entries) {
                for (const int input : flow_.inputs(entry)) {
                    placement& p = values_[flow_[input].base];
                    p.last_reader = u.entries[0];
                    (u.kernel != nullptr ? p.is_read_by_kernel : p.is_needed) = true;
                }
            }
            if (u.kernel == nullptr) continue;
            for (const value_address& address : u.kernel->addresses()) values_[address.value].is_needed = true;
        }
        for (index i = 0; i < flow_.root_count(); ++i) values_[flow_[flow_.root(i)].base].is_needed = true;
    }

    void lay_out_checks() {
        for (const stage_list::unit& u : cut_.units) {
            const int entry = u.entries[0];
            const bool is_checked = flow_.reports_failure(entry) || flow_.at(entry).kind() == node_kind::indexed;
            const index count = u.kernel != nullptr ? u.kernel->failures.findings() : is_checked ? 1 : 0;
            check_of_[entry].finding = -1;
            if (count > 0) checks.push_back({entry, u.kernel, std::exchange(findings, findings + count), 0});
        }
        (void)reserve(findings * index{sizeof(finding)});
        for (check& c : checks) {
            if (c.kernel != nullptr) c.counts_at = reserve(c.kernel->failures.moments * index{sizeof(unsigned)});
            check_of_[c.entry] = c;
        }
    }

    void lay_out(std::span<const strided_layout> destinations, context& on) {
        note_readers();
        lay_out_checks();
        gather_literals();
        homes_.set_scratch(unplaced());
        values_start_ = reserve(homes_.scratch_bytes());
        for (index i = 0; i < std::ssize(destinations); ++i) {
            const int base = flow_[flow_.root(i)].base;
            if (homes_.locate(base).base == destinations[i].data()) values_[base].in_destination = true;
        }
        for (const int entry : cut_.order) {
            if (stages_.kernel_of(entry) == nullptr) choose_orders(entry, on);
        }
        lay_out_chunk();
    }

    void gather_literals() {
        constexpr index word = sizeof(std::uint64_t);
        literals_start = block_.size();
        for (int entry = 0; entry < std::ssize(flow_.entries()); ++entry) {
            if (flow_.at(entry).kind() != node_kind::literal || !values_[flow_.output(entry, 0)].is_needed) continue;
            const storage& held = flow_.at(entry).parameters<storage>();
            const index offset = std::ssize(literals) * word;
            values_[flow_.output(entry, 0)].offset = literals_start + offset;
            literals.resize(literals.size() + (held.owned_bytes + 15) / 16 * 2);
            std::copy_n(held.layout.base, held.owned_bytes, reinterpret_cast<char*>(literals.data()) + offset);
        }
        (void)reserve(std::ssize(literals) * word);
    }

    /// Chooses storage orders. Small matrices that ream's own kernels write are interleaved. A fused loop whose result
    /// is read only by a factorisation writes it in the order that the library routine wants.
    void choose_orders(int entry, context& on) {
        const node& n = flow_.at(entry);
        const bool per_matrix = runs_per_matrix(n);
        if (per_matrix || n.kind() == node_kind::map || n.kind() == node_kind::scatter) {
            for (index j = 0; j < std::ssize(n.outputs()); ++j) {
                const int id = flow_.output(entry, j);
                // A chunk of a whole interleaved value would have gaps, and an output must have none.
                const bool in_pieces = cut_.in_chunks[entry] && homes_.has_home(id);
                if (is_small(flow_.shape_of(id)) && !in_pieces && !flow_[id].has_window &&
                    !values_[id].is_read_by_kernel)
                    values_[id].order = storage_order::interleaved;
            }
        }
        if (n.kind() != node_kind::matrix || per_matrix || std::ssize(n.inputs()) != 1) return;
        const int input = flow_.inputs(entry)[0], supplier = flow_.sole_supplier(input);
        if (supplier < 0 || flow_.at(supplier).kind() != node_kind::map || stages_.kernel_of(supplier) != nullptr)
            return;
        placement& p = values_[flow_[input].base];
        const std::optional<storage_order> wanted = probe(n, on).factors_in;
        p.expendable = wanted.has_value();
        p.order = wanted.value_or(p.order);
    }

    [[nodiscard]] shape chunk_shape(int id, index count) const {
        return with_extent(flow_.shape_of(id), cut_.axis, count);
    }

    /// Places the values that exist for one chunk at a time. Their memory is reused after their last reader.
    void lay_out_chunk() {
        scratch_layout room(alignment);
        const auto bytes = [&](int id) { return chunk_shape(id, cut_.size).size() * flow_[id].type->element.bytes; };
        const auto needs_room = [&](int id) {
            return cut_.in_chunks[flow_[id].producer] && !homes_.has_home(id) && !stages_.stays_in_kernel(id);
        };
        const auto retire = [&](int id, int reader) {
            if (!needs_room(id) || values_[id].last_reader != reader) return;
            room.give_back(values_[id].offset, bytes(id));
            values_[id].last_reader = std::numeric_limits<int>::min();
        };
        const auto for_each_output = [&](const stage_list::unit& u, const auto& f) {
            for (const int entry : u.entries) {
                for (index j = 0; j < std::ssize(flow_.at(entry).outputs()); ++j) f(flow_.output(entry, j));
            }
        };
        for (const stage_list::unit& u : cut_.units) {
            if (!cut_.in_chunks[u.entries[0]]) continue;
            for_each_output(u, [&](int id) { values_[id].offset = needs_room(id) ? room.take(bytes(id)) : 0; });
            for (const int entry : u.entries) {
                for (const int input : flow_.inputs(entry)) retire(flow_[input].base, u.entries[0]);
            }
            for_each_output(u, [&](int id) { retire(id, -1); });
        }
        chunk_start_ = reserve(room.size());
    }

    /// Whether the value exists for only one chunk at a time, and never whole.
    [[nodiscard]] bool is_local(int base) const noexcept {
        return computes(flow_.at(flow_[base].producer)) && !homes_.has_home(base);
    }

    /// The layout of a value, or of one chunk of it.
    [[nodiscard]] strided_layout locate(int id, chunk part) const {
        const int base = flow_[id].base;
        const placement& p = values_[base];
        const node& producer = flow_.at(flow_[id].producer);
        strided_layout t = homes_.locate(base);
        if (producer.kind() == node_kind::literal) {
            t.base = unplaced();
            t.offset += p.offset;
        } else if (is_local(base)) {
            t = stored_in(p.order, row_major(unplaced(), chunk_shape(base, part.count), t.element_bytes));
            t.offset = chunk_start_ + p.offset;
        } else if (computes(producer) && !p.in_destination) {
            t = stored_in(p.order, t);
            t.offset = values_start_ + (t.base - unplaced());
            t.base = unplaced();
        }
        t = flow_.derive(id, t);
        if (part.count == 0 || t.extent[cut_.axis] == 1) return t;
        if (!is_local(base)) t.offset += part.first * t.stride[cut_.axis];
        t.extent[cut_.axis] = part.count;
        if (part.count == 1) t.stride[cut_.axis] = 0;
        return t;
    }

    void add_step(const stage_list::unit& u, chunk part) {
        const int entry = u.entries[0];
        const node& n = flow_.at(entry);
        if (n.kind() == node_kind::matrix && batch_size(n.outputs()[0].shape) == 0) return;
        step& s = steps.emplace_back();
        s.is_chunk = part.count > 0;
        s.repeats = part.first > 0;
        s.finding_index = check_of_[entry].finding;
        s.counts_at = check_of_[entry].counts_at;
        s.why_not_compiled = u.why_not;
        s.expected_runs = flow_.expected_runs;
        u.kernel != nullptr ? bind_kernel(s, *u.kernel, part) : bind_node(s, entry, part);
    }

    void bind_kernel(step& s, const generated_kernel& kernel, chunk part) {
        const index items_per_position = part.count == 0 ? 0 : kernel.items / cut_.length;
        s.kernel = &kernel;
        s.first_item = part.first * items_per_position;
        s.items = part.count == 0 ? kernel.items : part.count * items_per_position;
        s.reports_failure = kernel.failures.findings() > 0;
        s.operands = memory_.make_span<strided_layout>(std::ssize(kernel.addresses()));
        for (index k = 0; k < std::ssize(s.operands); ++k) {
            const auto [id, offset, item_stride] = kernel.addresses()[k];
            s.operands[k] = locate(id, is_local(id) ? part : chunk{});
            s.operands[k].offset += offset + (is_local(id) ? 0 : s.first_item * item_stride);
        }
    }

    void bind_node(step& s, int entry, chunk part) {
        const node& n = flow_.at(entry);
        const auto inputs = flow_.inputs(entry);
        s.n = &n;
        s.operands = memory_.make_span<strided_layout>(std::ssize(inputs) + std::ssize(n.outputs()));
        for (index k = 0; k < std::ssize(s.operands); ++k) {
            s.operands[k] =
                locate(k < std::ssize(inputs) ? inputs[k] : flow_.output(entry, k - std::ssize(inputs)), part);
        }
        s.first_item = part.count == 0 ? 0 : batch_size(n.outputs()[0].shape) / cut_.length * part.first;
        s.reports_failure = flow_.reports_failure(entry);
        s.per_matrix = runs_per_matrix(n);
        s.owns_input = std::ssize(inputs) == 1 && values_[flow_[inputs[0]].base].expendable;
    }

    const dataflow& flow_;
    const stage_list& stages_;
    ream::cuda::context_settings settings_;
    arena memory_;
    chunk_order cut_;
    memory_plan homes_;
    std::span<placement> values_;
    std::span<check> check_of_;
    scratch_layout block_{alignment};
    index values_start_ = 0, chunk_start_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail::cuda

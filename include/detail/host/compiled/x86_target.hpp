// The `stage_target` for x86 code. It sets the limits, says where values lie, keeps the sums over the items, and
// estimates the time that compiling would save.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../build_context.hpp"
#include "../write_through.hpp"
#include "calling_memory.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::host {

/// A sum over the items, whose running totals lie in cells.
struct item_sum {
    std::int64_t first_cell, cells;
    char* result;
};

class x86_target final : public calling_memory {
public:
    /// The running totals of these sums are the program's first cells.
    std::span<item_sum> sums;
    /// The pointers to results that should bypass the cache. In each such result, an item is contiguous.
    pooled_vector<id> written_through;
    /// The total of `time_saved` over the nodes, for one run of the stage.
    double saving = 0;

    [[gnu::noinline]] x86_target(const build_context& c, std::span<const int> entries, std::int64_t count,
                                 bool speculates, arena& kept)
        : calling_memory(real_bytes_of(c.flow, entries), speculates, count, kept),
          sums(kept.make_span<item_sum>(std::ssize(entries)).first(0)),
          c_(c) {
        most_operations = most_traced_operations();
        most_for_a_matrix = most_operations_of_a_node(items);
        for (const int entry : entries) {
            if (!c.plan[entry].sums_lanes) continue;
            const result_type& type = c.flow.at(entry).outputs()[0];
            const std::int64_t cells = type.shape.size() * lanes::parts_of(type.element);
            extend(sums) = {take_cells(cells), cells, c.homes.locate(c.flow.output(entry, 0)).data()};
        }
    }

    [[nodiscard, gnu::noinline]] location home_of(int value) override {
        const node& producer = c_.flow.at(c_.flow[value].producer);
        if (!is_memory(producer) && !c_.homes.has_home(value)) return {};
        const strided_layout layout = c_.homes.locate(value);
        const auto& folded = c_.flow.constants.destinations;
        const bool is_constant =
            producer.kind() == node_kind::literal || std::find(folded.begin(), folded.end(), layout) != folded.end();
        return location::of_array(is_constant ? location::kind::constant : location::kind::memory,
                                  c_.flow[value].type->element, layout);
    }

    void admit(const node& n) override {
        if (n.op().register_bytes != lanes::register_bytes) refuse("a node comes from a file with other build options");
    }

    /// Refuses to write over an input, since an item may run twice.
    [[gnu::noinline]] void write(const location& to, const strided_layout& numbers, axis_set lanes,
                                 const shape& batch) override {
        if (to.is == location::kind::memory) {
            for (const node* source : c_.flow.sources()) {
                if (overlap(to.layout, source->parameters<storage>().layout)) refuse("it updates an array in place");
            }
            const access target = open(to, lanes, batch);
            if (!is_written_by_call(to, lanes) && is_written_through(to, target))
                written_through.push_back(pointer_to(to, target));
        }
        calling_memory::write(to, numbers, lanes, batch);
    }

    [[gnu::noinline]] void add_to_sum(int /*value*/, std::span<const id> terms) override {
        const item_sum& sum = sums[sums_done_++];
        location cell{location::kind::cells, program.real_bytes() == 4 ? element_of<float> : element_of<double>};
        for (std::int64_t k = 0; k < sum.cells; ++k) {
            if (terms[k] == program.constant(0)) continue;
            cell.layout.offset = sum.first_cell + k;
            const strided_layout total = read(cell, 0, {});
            id& number = *reinterpret_cast<id*>(total.data());
            number = program.add_to_total(number, terms[k]);
            write(cell, total, 0, {});
        }
    }

    [[gnu::noinline]] void note_work(const node& n, std::int64_t first, bool in_loop, double trips) override {
        const std::int64_t operations = program.size() - first, lanes = lanes::register_bytes / program.real_bytes();
        // Idle lanes count against compiling only if the node would not run in a tile, which has idle lanes too.
        const bool would_be_tiled = items >= fewest_tiled_items && (!in_loop || works_on_matrices(n));
        const double idle =
            would_be_tiled ? 0 : std::max(1 - static_cast<double>(items) / static_cast<double>(lanes), 0.0);
        std::int64_t functions = 0;
        for (auto x = static_cast<id>(first); idle > 0 && x < program.size(); ++x)
            functions += program[x].op == codegen::opcode::function ? 1 : 0;
        saving += time_saved(n, operations, functions, idle) * trips;
    }

private:
    [[nodiscard]] bool is_streamed(const location& at, const access& a) const noexcept override {
        constexpr std::int64_t least_bytes = 2 << 20, small_item = 256;
        const std::int64_t touched = a.elements.size() * a.elements.element_bytes;
        return at.dense_bytes >= least_bytes && a.item_stride <= std::max(small_item, 2 * touched) &&
               !is_written_through(at, a);
    }

    [[nodiscard]] bool is_written_through(const location& at, const access& a) const noexcept {
        // A stage with sums never does this. Staging would change how their terms are grouped, so their bits would
        // depend on the alignment of the result.
        return at.is_result && sums.empty() && at.dense_bytes >= least_written_through && at.depth == 0 &&
               a.elements.is_row_major() && a.elements.size() * a.elements.element_bytes == a.item_stride &&
               reinterpret_cast<std::uintptr_t>(at.layout.data()) % 16 == 0;
    }

    const build_context& c_;
    std::int64_t sums_done_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail::host
REAM_END_QUICK_BUILD

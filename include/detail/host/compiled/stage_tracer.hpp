// Traces the nodes of a stage into one item program.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "../build_context.hpp"
#include "limits.hpp"
#include "node_tracer.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::host {

/// A sum over the items, whose running totals lie in cells.
struct item_sum {
    std::int64_t first_cell, cells;
    char* result;
};

/// What must outlive the tracing.
struct traced_parts {
    arena memory;
    /// Of loops: the calls and the failures name their nodes.
    pooled_vector<std::unique_ptr<dataflow>> bodies;
};

class stage_tracer {
    using id = codegen::id;
    using kind = location::kind;

    arena temporary_;

public:
    item_memory memory;
    /// Their cells come first.
    list<item_sum> sums;
    /// The operations that each node of the stage takes for an item, before any are dropped.
    list<double> work;
    /// An item gives several matrices of a batch that need not depend on each other. A doubt about one of them would
    /// change the rounding of all.
    bool has_independent_matrices = false;
    /// By `time_saved`, in one run.
    double saving = 0;

    [[gnu::noinline]] stage_tracer(const build_context& c, list<const int> entries, std::int64_t items, bool speculates,
                                   traced_parts& kept)
        : memory(real_bytes_of(c.flow, entries), speculates, items, kept.memory, temporary_),
          sums{kept.memory.make_list<item_sum>(entries.count).data, 0},
          work(kept.memory.make_list<double>(entries.count)),
          c_(c),
          program_(memory.program),
          kept_(kept),
          items_(items) {
        for (const int entry : entries) has_sums_ = has_sums_ || c.plan[entry].sums_lanes;
        graph stage{c.flow, c.buffers, {}, true};
        for (const int entry : entries) {
            for (const int input : c.flow.inputs(entry)) state_of(stage, c.flow[input].base).is_read = true;
            const result_type& type = c.flow.at(entry).outputs()[0];
            if (!c.plan[entry].sums_lanes) continue;
            const std::int64_t cells = type.shape.size() * lanes::parts_of(type.element);
            sums[sums.count++] = {memory.take_cells(cells), cells, c.homes.locate(c.flow.output(entry, 0)).data()};
        }
        for (std::int64_t k = 0; k < entries.count; ++k) {
            trace(stage, entries[k], c.plan[entries[k]].lanes);
            work[k] = std::exchange(work_so_far_, 0);
        }
    }

private:
    struct value_state {
        location at, home;
        bool is_read = false;
        /// It depends on a reduction over the matrices of an item.
        bool is_blended = false;
    };

    /// The stage's own graph, or the body of a loop.
    struct graph {
        const dataflow& flow;
        /// By value: one more than the position of its state, if it has one. It leaves them zero.
        list<int> numbers;
        pooled_vector<std::pair<int, value_state*>> states{};
        bool is_stage = false;

        ~graph() {
            for (const auto& state : states) numbers[state.first] = 0;
        }
    };

    [[nodiscard, gnu::noinline]] static int real_bytes_of(const dataflow& flow, list<const int> entries) {
        for (const int entry : entries) {
            for (const value& input : flow.at(entry).inputs()) {
                if (input.type().element.is_inexact()) return input.type().element.real_bytes();
            }
        }
        refuse("it has no real numbers");
    }

    [[nodiscard, gnu::noinline]] value_state& state_of(graph& g, int base) {
        if (g.numbers[base] != 0) return *g.states.data()[g.numbers[base] - 1].second;
        value_state& made = *g.states.emplace_back(base, temporary_.make<value_state>()).second;
        g.numbers[base] = static_cast<int>(g.states.size());
        const node& producer = g.flow.at(g.flow[base].producer);
        if (!g.is_stage && producer.kind() == node_kind::source) {
            made.at = *reinterpret_cast<const location*>(producer.parameters<storage>().layout.base);
        } else if (is_memory(producer) || (g.is_stage && c_.homes.has_home(base))) {
            const tensor layout = is_memory(producer) ? producer.parameters<storage>().layout : c_.homes.locate(base);
            const auto& folded = c_.flow.constants.destinations;
            const bool is_constant = producer.kind() == node_kind::literal ||
                                     std::find(folded.begin(), folded.end(), layout) != folded.end();
            made.home = made.at = {is_constant ? kind::constant : kind::memory, g.flow[base].type->element, layout};
            made.home.dense_bytes = made.at.dense_bytes =
                layout.is_row_major() ? layout.size() * layout.element_bytes : 0;
            // That changes how sums are grouped, and whether it can be done depends on an address.
            made.home.may_write_through = !has_sums_;
            made.at.first_readable = layout.offset;
            made.at.end_readable = layout.offset + made.at.dense_bytes;
        }
        return made;
    }

    [[nodiscard, gnu::noinline]] location locate(graph& g, int value) {
        const dataflow::value_info& info = g.flow[value];
        location seen = state_of(g, info.base).at;
        const shape& s = info.type->shape;
        if (seen.lanes != 0 && info.map != nullptr)
            seen.lanes = lanes_in_view(*info.map, g.flow.shape_of(info.base), s, seen.lanes);
        seen.layout = g.flow.derive(value, seen.layout);
        for (int axis = 0; axis < max_rank; ++axis) seen.layout.extent[axis] = extent(s, axis);
        return seen;
    }

    [[gnu::noinline]] void require_elements(graph& g, int entry) {
        const node& n = g.flow.at(entry);
        const auto require = [&](element_type element, bool may_count) {
            if (element.is_inexact() && element.real_bytes() != program_.real_bytes())
                refuse("it mixes single and double precision");
            const bool counts = may_count && element.kind == element_kind::signed_integer && element.bytes >= 4;
            if (!element.is_inexact() && element.kind != element_kind::boolean && !counts)
                refuse("it computes on integers");
        };
        // Real lanes hold the statuses and positions that kernels make and take, and no other integers.
        const bool is_kernel = n.kind() == node_kind::matrix;
        const bool is_traced_formula = n.kind() == node_kind::map && n.op().trace != nullptr;
        for (std::int64_t i = 0; i < n.inputs().count; ++i) {
            const bool is_made_here = locate(g, g.flow.inputs(entry)[i]).is == kind::numbers;
            require(n.inputs()[i].type().element,
                    is_kernel ? i > 0 : is_made_here || is_traced_formula || n.kind() >= node_kind::indexed);
        }
        for (std::int64_t j = 0; j < n.outputs().count; ++j)
            require(n.outputs()[j].element, is_traced_formula || (is_kernel && j > 0));
    }

    [[gnu::noinline]] void note_independence(graph& g, int entry, axis_set lanes) {
        const node& n = g.flow.at(entry);
        const axis_set inner = ~lanes & ~matrix_axes;
        bool is_blended = is_reduction(n) && size_along(loop_shape(n), folded_axes(n) & inner) > 1;
        for (const int input : g.flow.inputs(entry))
            is_blended = is_blended || state_of(g, g.flow[input].base).is_blended;
        for (std::int64_t j = 0; j < n.outputs().count && g.is_stage; ++j) {
            value_state& state = state_of(g, g.flow.output(entry, j));
            const shape s = makes_sequence(n, j) ? loop_shape(n) : n.outputs()[j].shape;
            state.is_blended = is_blended;
            if (!is_blended && state.home.is != kind::nowhere && size_along(s, inner) > 1)
                has_independent_matrices = true;
        }
    }

    [[gnu::noinline]] void trace(graph& g, int entry, axis_set lanes) {
        const node& n = g.flow.at(entry);
        if (n.kind() == node_kind::opaque) refuse("a loop holds work with a program of its own");
        require_elements(g, entry);
        note_independence(g, entry, lanes);
        if (n.kind() == node_kind::indexed) return trace_gather(g, entry, lanes);
        if (n.kind() == node_kind::loop) return trace_loop(g, entry, lanes);
        const bool sums_lanes = is_reduction(n) && (folded_axes(n) & lanes) != 0;
        if (sums_lanes && !g.is_stage) refuse("a loop reduces over the batch at each step");
        const std::int64_t operations = operations_of(n, lanes), before = program_.size();
        const std::int64_t matrices = works_on_matrices(n) ? size_along(loop_shape(n), ~lanes & ~matrix_axes) : 1;
        if (operations > most_operations_of_a_node(items_) * std::max<std::int64_t>(matrices, 1))
            refuse("its matrices are too large");
        if (before + operations > most_traced_operations()) refuse("it has too many operations for one item");

        const std::int64_t inputs = n.inputs().count;
        const auto operands = temporary_.make_list<tensor>(inputs + n.outputs().count);
        const bool renumbers = n.kind() == node_kind::reshape || n.kind() == node_kind::scatter;
        for (std::int64_t i = 0; i < inputs; ++i) {
            operands[i] = memory.read(locate(g, g.flow.inputs(entry)[i]), input_lanes(n, lanes, i),
                                      renumbers ? n.inputs()[i].shape() : loop_shape(n));
        }
        for (std::int64_t j = 0; j < n.outputs().count; ++j)
            operands[inputs + j] = memory.new_numbers(collapsed(n.outputs()[j].shape, lanes), n.outputs()[j].element);

        const node* reported_as = g.flow.reported_as(entry);
        using enum codegen::strictness;
        program_.rules = n.is_derivative() && reported_as == nullptr ? derivative
                         : works_on_matrices(n)                      ? kernel
                                                                     : exact;
        node_tracer tracer(memory, kept_.memory, temporary_, n, operands);
        tracer.trace();
        if (reported_as != nullptr) tracer.check(*reported_as, lanes);
        if (sums_lanes) add_to_sum(sums[sums_done_++], operands[inputs]);
        for (std::int64_t j = 0; j < n.outputs().count && !sums_lanes; ++j)
            define(g, g.flow.output(entry, j), operands[inputs + j], lanes);
        note_work(g, n, before);
    }

    [[gnu::noinline]] void note_work(const graph& g, const node& n, std::int64_t first) {
        const std::int64_t operations = program_.size() - first, lanes = lanes::register_bytes / program_.real_bytes();
        work_so_far_ += static_cast<double>(operations + 1) * trips_;
        // A tile has idle lanes too.
        const bool would_be_tiled = items_ >= fewest_tiled_items && (g.is_stage || works_on_matrices(n));
        const double idle =
            would_be_tiled ? 0 : std::max(1 - static_cast<double>(items_) / static_cast<double>(lanes), 0.0);
        std::int64_t functions = 0;
        for (auto x = static_cast<id>(first); idle > 0 && x < program_.size(); ++x)
            functions += program_[x].op == codegen::opcode::function ? 1 : 0;
        saving += time_saved(n, operations, functions, idle) * trips_;
    }

    [[gnu::noinline]] void trace_gather(graph& g, int entry, axis_set lanes) {
        const node& n = g.flow.at(entry);
        const shape& s = loop_shape(n);
        const int axis = indexed_axis(n);
        if (!gathers(n)) refuse("a loop adds at indices");
        if (contains(lanes, axis) && lanes != only(axis)) refuse("an operand does not follow the batch item by item");
        const std::int64_t count = contains(lanes, axis) ? 1 : extent(s, axis);
        if (size_along(s, ~lanes & ~only(axis)) * count > most_gathered_elements) refuse("its matrices are too large");
        const auto inputs = g.flow.inputs(entry);
        const tensor numbers = memory.gather(locate(g, inputs[0]), locate(g, inputs[1]), axis, count, lanes, s);
        define(g, g.flow.output(entry, 0), numbers, lanes);
        work_so_far_ += static_cast<double>(numbers.size() + 1) * trips_;
    }

    [[gnu::noinline]] void define(graph& g, int value, const tensor& numbers, axis_set lanes) {
        value_state& state = state_of(g, value);
        const result_type& type = *g.flow[value].type;
        state.at = {kind::numbers, type.element, numbers, lanes};
        if (state.home.is != kind::nowhere) store(state.home, numbers, lanes, type.shape);
    }

    /// An item may run twice, so it must not change what it reads.
    [[gnu::noinline]] void store(const location& home, const tensor& numbers, axis_set lanes, const shape& s) {
        for (const node* source : c_.flow.sources()) {
            if (home.is == kind::memory && overlap(home.layout, source->parameters<storage>().layout))
                refuse("it updates an array in place");
        }
        memory.write(home, numbers, lanes, s);
    }

    [[gnu::noinline]] void add_to_sum(const item_sum& sum, const tensor& terms) {
        location cell{kind::cells, program_.real_bytes() == 4 ? element_of<float> : element_of<double>};
        for (std::int64_t k = 0; k < sum.cells; ++k) {
            const id term = reinterpret_cast<const id*>(terms.data())[k];
            if (term == program_.constant(0)) continue;
            cell.layout.offset = sum.first_cell + k;
            const tensor total = memory.read(cell, 0, {});
            id& number = *reinterpret_cast<id*>(total.data());
            number = program_.add_to_total(number, term);
            memory.write(cell, total, 0, {});
        }
    }

    // In loop_tracer.hpp.
    void trace_loop(graph& g, int entry, axis_set lanes);
    [[nodiscard]] axis_set lanes_in_body(graph& g, int entry, const shape& batch, axis_set lanes);
    [[nodiscard]] location at_step(location sequence, int time_axis, int loop, const loop_op& op);
    [[nodiscard]] const dataflow& body_of(const node& n, list<location> arguments, list<bool> unchanged);

    const build_context& c_;
    codegen::builder& program_;
    traced_parts& kept_;
    std::int64_t items_;
    bool has_sums_ = false;
    std::int64_t sums_done_ = 0;
    double work_so_far_ = 0, trips_ = 1;
};

}  // namespace ream::inline REAM_TARGET::detail::host
REAM_END_QUICK_BUILD

// Traces the nodes of a stage into one item program, for x86 code, a generated CUDA kernel or `export_cpp`.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "../passes/rewriter.hpp"
#include "lane_plan.hpp"
#include "node_tracer.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// The nodes of a stage, in the order that they run.
struct stage_source {
    const dataflow& flow;
    const lane_plan& plan;
    std::span<const int> entries;
    /// The settings for the passes that run on the bodies of loops.
    const pass_target& passes;
    /// Working space with a zero for each value of the graph. The tracer leaves it all zeros again.
    std::span<int> zeros;
};

/// What must outlive the tracing.
struct traced_parts {
    arena memory;
    /// The dataflows of the loops' bodies, since calls and failures point to their nodes.
    pooled_vector<std::unique_ptr<dataflow>> bodies;
};

/// The constructor does all the tracing, into the target's program. It throws a `refusal` if it cannot.
class stage_tracer {
    using id = codegen::id;
    using kind = location::kind;

public:
    /// For each node of the stage, its operations for one item, before the dead ones are dropped.
    std::span<double> work;
    /// Set if one item holds several matrices of the batch that need not depend on each other. A doubt about one of
    /// those matrices would then change the rounding of the others.
    bool has_independent_matrices = false;

    [[gnu::noinline]] stage_tracer(stage_target& target, const stage_source& from, traced_parts& kept)
        : work(kept.memory.make_span<double>(std::ssize(from.entries))),
          target_(target),
          program_(target.program),
          temporary_(target.temporary),
          passes_(from.passes),
          kept_(kept) {
        graph stage{from.flow, from.zeros, {}, true};
        for (const int entry : from.entries) {
            for (const int input : from.flow.inputs(entry)) state_of(stage, from.flow[input].base).is_read = true;
        }
        for (std::int64_t k = 0; k < std::ssize(from.entries); ++k) {
            try {
                trace(stage, from.entries[k], from.plan[from.entries[k]].lanes);
            } catch (refusal& refused) {
                refused.position = k;
                throw;
            }
            work[k] = std::exchange(work_so_far_, 0);
        }
    }

private:
    struct value_state {
        /// Where the program reads the value from, and where in memory it must be stored, if anywhere.
        location at, home;
        bool is_read = false;
        /// The value depends on a reduction over the matrices of an item, so those matrices are not independent in it.
        bool is_blended = false;
    };

    /// The stage's own graph, or the body of a loop.
    struct graph {
        const dataflow& flow;
        /// By value: 1 + its position in `states`, or 0 if it has no state yet. The destructor sets them back to 0.
        std::span<int> numbers;
        pooled_vector<std::pair<int, value_state*>> states{};
        bool is_stage = false;

        ~graph() {
            for (const auto& state : states) numbers[state.first] = 0;
        }
    };

    [[nodiscard, gnu::noinline]] value_state& state_of(graph& g, int base) {
        if (g.numbers[base] != 0) return *g.states.data()[g.numbers[base] - 1].second;
        value_state& made = *g.states.emplace_back(base, temporary_.make<value_state>()).second;
        g.numbers[base] = static_cast<int>(g.states.size());
        const node& producer = g.flow.at(g.flow[base].producer);
        if (g.is_stage) {
            made.home = made.at = target_.home_of(base);
            made.home.first_readable = made.home.end_readable = 0;
            made.home.is_result = true;
        } else if (producer.kind() == node_kind::source) {
            made.at = *reinterpret_cast<const location*>(producer.parameters<storage>().layout.base);
        } else if (producer.kind() == node_kind::literal) {
            made.at =
                location::of_array(kind::constant, g.flow[base].type->element, producer.parameters<storage>().layout);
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

    /// Refuses the stage if the node has element types that an item program cannot hold.
    [[gnu::noinline]] void require_elements(graph& g, int entry) {
        const node& n = g.flow.at(entry);
        const auto require = [&](element_type element, bool may_count) {
            if (element.is_inexact() && element.real_bytes() != program_.real_bytes())
                refuse("it mixes single and double precision");
            const bool counts = may_count && element.kind == element_kind::signed_integer && element.bytes >= 4;
            if (!element.is_inexact() && element.kind != element_kind::boolean && !counts)
                refuse("it computes on integers");
        };
        // An item program holds integers as real numbers. That is safe only for small ones, such as the statuses and
        // positions that kernels make and take.
        const bool is_kernel = n.kind() == node_kind::matrix;
        const bool is_traced_formula = n.kind() == node_kind::map && n.op().trace != nullptr;
        for (std::int64_t i = 0; i < std::ssize(n.inputs()); ++i) {
            const bool is_made_here = locate(g, g.flow.inputs(entry)[i]).is == kind::numbers;
            require(n.inputs()[i].type().element,
                    is_kernel ? i > 0 : is_made_here || is_traced_formula || n.kind() >= node_kind::indexed);
        }
        for (std::int64_t j = 0; j < std::ssize(n.outputs()); ++j)
            require(n.outputs()[j].element, is_traced_formula || (is_kernel && j > 0));
    }

    [[gnu::noinline]] void note_independence(graph& g, int entry, axis_set lanes) {
        const node& n = g.flow.at(entry);
        const axis_set inner = ~lanes & ~matrix_axes;
        bool is_blended = is_reduction(n) && size_along(loop_shape(n), folded_axes(n) & inner) > 1;
        for (const int input : g.flow.inputs(entry))
            is_blended = is_blended || state_of(g, g.flow[input].base).is_blended;
        for (std::int64_t j = 0; j < std::ssize(n.outputs()) && g.is_stage; ++j) {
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
        if (operations > target_.most_for_a_matrix * std::max<std::int64_t>(matrices, 1))
            refuse("its matrices are too large");
        if (before + operations > target_.most_operations) refuse("it has too many operations for one item");

        const std::int64_t inputs = std::ssize(n.inputs());
        const auto operands = temporary_.make_span<strided_layout>(inputs + std::ssize(n.outputs()));
        const bool renumbers = n.kind() == node_kind::reshape || n.kind() == node_kind::scatter;
        for (std::int64_t i = 0; i < inputs; ++i) {
            operands[i] = target_.read(locate(g, g.flow.inputs(entry)[i]), input_lanes(n, lanes, i),
                                       renumbers ? n.inputs()[i].shape() : loop_shape(n));
        }
        for (std::int64_t j = 0; j < std::ssize(n.outputs()); ++j)
            operands[inputs + j] = target_.new_numbers(collapsed(n.outputs()[j].shape, lanes), n.outputs()[j].element);

        const node* reported_as = g.flow.reported_as(entry);
        using enum codegen::strictness;
        program_.rules = n.is_derivative() && reported_as == nullptr ? derivative
                         : works_on_matrices(n)                      ? kernel
                                                                     : exact;
        node_tracer tracer(target_, n, operands);
        tracer.trace();
        if (reported_as != nullptr) {
            tracer.check(*reported_as, lanes);
            reports_ += most_trips_;
        }
        if (const strided_layout& terms = operands[inputs]; sums_lanes) {
            target_.add_to_sum(g.flow.output(entry, 0),
                               std::span(reinterpret_cast<const id*>(terms.data()),
                                         terms.size() * lanes::parts_of(n.outputs()[0].element)));
        }
        for (std::int64_t j = 0; j < std::ssize(n.outputs()) && !sums_lanes; ++j)
            define(g, g.flow.output(entry, j), operands[inputs + j], lanes);
        work_so_far_ += static_cast<double>(program_.size() - before + 1) * trips_;
        target_.note_work(n, before, !g.is_stage, trips_);
    }

    [[gnu::noinline]] void trace_gather(graph& g, int entry, axis_set lanes) {
        const node& n = g.flow.at(entry);
        const auto inputs = g.flow.inputs(entry);
        const strided_layout numbers = target_.gather(n, locate(g, inputs[0]), locate(g, inputs[1]), lanes);
        define(g, g.flow.output(entry, 0), numbers, lanes);
        work_so_far_ += static_cast<double>(numbers.size() + 1) * trips_;
    }

    /// Records the numbers that a node has computed for a value, and stores them if the value has a home.
    [[gnu::noinline]] void define(graph& g, int value, const strided_layout& numbers, axis_set lanes) {
        value_state& state = state_of(g, value);
        const result_type& type = *g.flow[value].type;
        state.at = {kind::numbers, type.element, numbers, lanes};
        if (state.home.is != kind::nowhere) target_.write(state.home, numbers, lanes, type.shape);
    }

    // In loop_tracer.hpp.
    void trace_loop(graph& g, int entry, axis_set lanes);
    [[nodiscard]] id is_any_set(const strided_layout& masks);
    [[nodiscard]] axis_set lanes_in_body(graph& g, int entry, const shape& batch, axis_set lanes);
    [[nodiscard]] location at_step(location sequence, int time_axis, int loop, const loop_op& op);
    [[nodiscard]] const dataflow& body_of(const node& n, std::span<location> arguments, std::span<bool> unchanged);

    stage_target& target_;
    codegen::builder& program_;
    arena& temporary_;
    const pass_target& passes_;
    traced_parts& kept_;
    double work_so_far_ = 0;
    /// How many times an item is likely to run the code that is being traced, how many times it can at most, and the
    /// most failure reports that it can have made so far.
    double trips_ = 1, most_trips_ = 1, reports_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

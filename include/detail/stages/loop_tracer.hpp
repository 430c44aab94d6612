// The part of `stage_tracer` that traces a `scan` or `while_loop`, whose body becomes a loop of the item program.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>

#include "../passes/pipeline.hpp"
#include "stage_tracer.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// The lane axes of a node in a loop's body, given the loop's own shape `batch` and lane axes `lanes`.
[[gnu::noinline]] inline axis_set stage_tracer::lanes_in_body(graph& g, int entry, const shape& batch, axis_set lanes) {
    const node& n = g.flow.at(entry);
    const bool keeps_axes = n.kind() == node_kind::map || n.kind() == node_kind::matrix || is_reduction(n);
    axis_set found = lanes_in_step(loop_shape(n), batch, lanes);
    for (const int input : g.flow.inputs(entry)) {
        if (const axis_set offered = locate(g, input).lanes; keeps_axes && offered != 0) found = offered;
    }
    if ((found & matrix_axes) != 0) refuse("an operand does not follow the batch item by item");
    return found;
}

/// The location of a sequence's slice for the current step. It advances with each trip of `loop`.
[[gnu::noinline]] inline location stage_tracer::at_step(location sequence, int time_axis, int loop, const loop_op& op) {
    strided_layout& layout = sequence.layout;
    const std::int64_t stride = std::exchange(layout.stride[time_axis], 0), span = (op.steps - 1) * stride;
    layout.extent[time_axis] = 1;
    if (stride == 0) return sequence;
    if (sequence.period != 0 && stride % sequence.period != 0) refuse("a loop runs across the steps of another");
    const std::int64_t start = op.reversed ? span : 0;
    if (sequence.is == kind::cells) {
        layout.offset += start;
    } else {
        // The offset is moved into the base, so that the offsets of loads and stores stay small.
        const std::int64_t shift = std::exchange(layout.offset, 0);
        layout.base += shift + start;
        sequence.first_readable -= shift + std::min<std::int64_t>(span, 0);
        sequence.end_readable -= shift + std::max<std::int64_t>(span, 0);
    }
    sequence.depth = program_.depth();
    sequence.advances[sequence.depth - 2] = {loop, op.reversed ? -stride : stride};
    return sequence;
}

/// Builds the dataflow of a loop's body. Each of its sources stands for one of the `arguments`, and has the address of
/// that location in place of a pointer to data. `unchanged` is set for each carry that the body hands on as it is.
[[gnu::noinline]] inline const dataflow& stage_tracer::body_of(const node& n, std::span<location> arguments,
                                                               std::span<bool> unchanged) {
    const loop_op& op = n.parameters<loop_op>();
    const loop_body& body = *op.body;
    pooled_vector<value> given;
    for (std::int64_t i = 0; i < std::ssize(arguments); ++i) {
        const result_type type = reads_sequence(n, i) ? step_type(n.inputs()[i].type()) : n.inputs()[i].type();
        given.push_back(
            make_borrowed(type, row_major(reinterpret_cast<char*>(&arguments[i]), type.shape, type.element.bytes)));
    }
    const pooled_vector<value> results = body.graph(given);
    for (int j = 0; j < body.carries; ++j) unchanged[j] = results.data()[j] == given.data()[j];
    dataflow& flow = *kept_.bodies.emplace_back(std::make_unique<dataflow>(results));
    if (op.filter != nullptr) {
        const pooled_vector<value> gates = op.gates_among(given);
        flow = op.filter(flow, std::span(given.data(), body.carries + body.sequences), gates);
    }
    run_passes(flow, passes_, true);
    return flow;
}

[[gnu::noinline]] inline codegen::id stage_tracer::is_any_set(const strided_layout& masks) {
    const element_walk each = target_.walk({masks});
    id any = program_.truth(false);
    for (std::int64_t i = 0; i < each.size(); ++i)
        any = program_.apply(codegen::opcode::either, any, *each.numbers(0, i));
    return any;
}

/// Carries stay in cells from the first step to the last. A sequence that the loop makes is kept in cells too, if a
/// later node of the stage reads it.
[[gnu::noinline]] inline void stage_tracer::trace_loop(graph& g, int entry, axis_set lanes) {
    const node& n = g.flow.at(entry);
    const loop_op& op = n.parameters<loop_op>();
    const shape& batch = loop_shape(n);
    const int carries = op.body->carries, results = static_cast<int>(std::ssize(op.body->graph.results()));
    if (op.steps == 0 || carries == 0) refuse("a loop has no steps, or carries nothing");
    if (op.has_gate() && !op.ends_early()) refuse("the gradient of while_loop skips steps");
    if (op.has_gate() && op.steps > std::numeric_limits<int>::max()) refuse("max_steps is above 2^31 - 1");
    if (program_.depth() >= codegen::deepest_nest) refuse("its loops are nested too deeply");
    const auto arguments = temporary_.make_span<location>(std::ssize(n.inputs())),
               carried = temporary_.make_span<location>(carries);
    const auto unchanged = temporary_.make_span<bool>(carries);
    const dataflow& flow = body_of(n, arguments, unchanged);
    const auto numbers_of = [&](const location& from, axis_set own) {
        if (from.layout.size() / size_along(batch, own) > target_.most_operations - program_.size())
            refuse("its matrices are too large");
        return location{kind::numbers, from.element, target_.read(from, own, batch), own};
    };
    const auto own_lanes = [&](std::int64_t j) {
        const axis_set own = output_lanes(n, lanes, j);
        if (own == no_lanes) refuse("an operand does not follow the batch item by item");
        return own;
    };

    for (std::int64_t i = 0; i < std::ssize(arguments); ++i) {
        location& given = arguments[i] = locate(g, g.flow.inputs(entry)[i]);
        if (i < carries && !unchanged[i]) {
            const result_type& type = n.outputs()[i];
            const strided_layout start = numbers_of(given, own_lanes(i)).layout;
            carried[i] = target_.new_cells(type, own_lanes(i), start.size());
            target_.write(carried[i], start, own_lanes(i), batch);
        }
        if (reads_sequence(n, i) && given.is == kind::numbers)
            given = target_.to_cells(target_.read(given, given.lanes, batch), given.element, given.lanes);
    }

    if (op.has_gate()) target_.begin_early_exit();
    const int loop = program_.begin_loop(op.steps);
    const double outer_trips = std::exchange(trips_, trips_ * static_cast<double>(op.likely_steps()));
    const double most_outer_trips = std::exchange(most_trips_, most_trips_ * static_cast<double>(op.steps));
    const double reports_before = reports_;
    for (std::int64_t i = 0; i < std::ssize(arguments); ++i) {
        location& given = arguments[i];
        if (i < carries && !unchanged[i]) given = numbers_of(carried[i], carried[i].lanes);
        if (!reads_sequence(n, i)) continue;
        given = at_step(given, n.inputs()[i].shape().rank() - 1, loop, op);
        if (given.is == kind::cells) given = numbers_of(given, given.lanes);
    }

    // Where each step puts its slice of each output sequence: in cells (`at`), in memory (`home`), or both.
    const auto places = temporary_.make_span<value_state>(std::ssize(n.outputs()));
    graph body{flow, temporary_.make_span<int>(flow.value_count())};
    for (int value = 0; value < flow.value_count(); ++value) {
        if (flow[value].readers > 0) state_of(body, value).is_read = true;
    }
    for (std::int64_t j = carries; j < std::ssize(places); ++j) {
        value_state& state = state_of(g, g.flow.output(entry, j));
        const result_type& type = n.outputs()[j];
        const int time_axis = type.shape.rank() - 1;
        if (state.home.is != kind::nowhere) places[j].home = at_step(state.home, time_axis, loop, op);
        if (state.is_read) {
            state.at = target_.new_cells(type, own_lanes(j), size_along(step_type(type).shape, ~own_lanes(j)));
            places[j].at = at_step(state.at, time_axis, loop, op);
        }
        // If an inner loop makes the whole slice, that loop writes it straight to memory.
        const int root = j < results ? flow.root(j) : 0;
        if (j < results && !state.is_read && flow.sole_supplier(root) >= 0 &&
            flow.at(flow[root].producer).kind() == node_kind::loop) {
            state_of(body, flow[root].base).home = std::exchange(places[j].home, {});
            state_of(body, flow[root].base).is_read = false;
        }
    }
    const auto put = [&](std::int64_t j, const location& from) {
        for (const location* to : {&places[j].at, &places[j].home}) {
            if (to->is != kind::nowhere) target_.write(*to, numbers_of(from, own_lanes(j)).layout, own_lanes(j), batch);
        }
    };
    for (std::int64_t j = results; j < std::ssize(places); ++j) put(j, arguments[j - results]);
    for (int inner = 0; inner < std::ssize(flow.entries()); ++inner) {
        if (computes(flow.at(inner))) trace(body, inner, lanes_in_body(body, inner, batch, lanes));
    }
    for (int j = 0; j < results; ++j) {
        if (j < carries && !unchanged[j]) places[j].at = carried[j];
        if (places[j].at.is != kind::nowhere || places[j].home.is != kind::nowhere) put(j, locate(body, flow.root(j)));
    }
    // The loop goes on if the gate was open at the start of this trip, not at its end. So every item makes a trip after
    // it has stopped, and whether such a trip doubts the item does not depend on how long its neighbours go on.
    if (op.has_gate()) program_.append({.op = codegen::opcode::ask, .a = is_any_set(arguments[op.gate].layout)});
    program_.end_loop();
    trips_ = outer_trips;
    most_trips_ = most_outer_trips;
    if (op.has_gate()) {
        const double reports = (reports_ - reports_before) / most_trips_;
        // Allow for a target that rounds its count of reports up, before the loop and after it.
        if (reports > 0) reports_ = reports_before + 2 * (reports + 1) * most_trips_;
        if (reports_ > 0x1p52) refuse("a loop has too many steps that may fail");
        target_.end_early_exit(static_cast<std::int64_t>(reports), flow.has(node_kind::loop));
    }

    for (int j = 0; j < carries; ++j)
        define(g, g.flow.output(entry, j), numbers_of(unchanged[j] ? arguments[j] : carried[j], own_lanes(j)).layout,
               own_lanes(j));
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

// The node of a loop, as graph code and the back ends see it. ops/scan builds it for `scan` and `while_loop`.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>

#include "subgraph.hpp"

namespace ream::inline REAM_TARGET::detail {

struct cotangent_algebra;
class dataflow;

/// One step of a loop. The graph maps (carries, a slice of each sequence, captures) to (next carries, slices to stack).
/// The loop node's inputs and outputs are in the same orders, with the steps along the first axis of each sequence.
struct loop_body {
    subgraph graph;
    int carries, sequences;
    /// One for each result of the graph. Null for a result that has no gradient.
    pooled_vector<const cotangent_algebra*> algebras;
    /// If this loop is the adjoint of another, all its carries are cotangents, and so are this many of its last
    /// sequences. Otherwise -1.
    int cotangent_sequences = -1;
};

/// Rewrites one step, whose carries and slices are `looped`, so that a matrix reports a failure only if all the gates
/// of its item are open.
using failure_filter = dataflow (*)(const dataflow& step, std::span<const value> looped, std::span<const value> gates);

/// The gradient of a loop with a gate uses nested loops, and keeps the carries of this many steps at each level.
inline constexpr std::int64_t gated_segment = 32;

struct loop_op {
    static constexpr const char* name = "scan";
    static constexpr node_kind kind = node_kind::loop;

    std::shared_ptr<const loop_body> body;
    std::int64_t steps;
    bool reversed;
    /// If set, the node has further outputs for the adjoint: the carries that each step started from.
    bool keeps_history;
    /// The position among the inputs of the "gate", or -1 if there is none. The gate is a carry or sequence with a bool
    /// for each item, and is "open" where that is true. Where it is closed, a step must leave the carries as they are,
    /// and give zeros to stack. So a step may be skipped if the gate is closed for all items. The history of a skipped
    /// step holds only the gate.
    int gate = -1;
    /// Set if the loop has a gate, or lies inside loops that have. The gates of those outer loops are its last inputs,
    /// after the captures.
    failure_filter filter = nullptr;

    [[nodiscard]] bool has_gate() const noexcept { return gate >= 0; }
    /// Whether the loop can stop altogether as soon as the gate is closed for all items.
    [[nodiscard]] bool ends_early() const noexcept {
        return has_gate() && body->sequences == 0 && std::ssize(body->graph.results()) == body->carries &&
               !keeps_history;
    }
    /// An estimate of the steps that will run, for choices that must not depend on data.
    [[nodiscard]] std::int64_t likely_steps() const noexcept {
        return has_gate() ? std::min(steps, gated_segment) : steps;
    }
    /// The gates of the loops around this one, then its own. `arguments` has a value for each input of the node.
    [[nodiscard]] pooled_vector<value> gates_among(std::span<const value> arguments) const {
        pooled_vector<value> gates(
            arguments.begin() + body->carries + body->sequences + std::ssize(body->graph.captures()), arguments.end());
        if (has_gate()) gates.push_back(arguments[gate]);
        return gates;
    }

    static void destroy(void* parameters) { static_cast<loop_op*>(parameters)->~loop_op(); }
    static void copy(void* to, const void* from) { new (to) loop_op(*static_cast<const loop_op*>(from)); }
};

[[nodiscard]] inline std::string describe_steps(const loop_op& op) {
    return text_of(op.has_gate() ? "up to " : "", op.steps, " steps");
}

/// The type of one step of a sequence.
[[nodiscard]] inline result_type step_type(const result_type& sequence) {
    return {shape_from(sequence.shape.rank() - 1, [&](int axis) { return extent(sequence.shape, axis); }),
            sequence.element};
}

[[nodiscard]] inline shape sequence_shape(const shape& step, std::int64_t steps) {
    return shape_from(step.rank() + 1, [&](int axis) { return axis < step.rank() ? extent(step, axis) : steps; });
}

inline constexpr const char* argument_of_scan = "an argument of scan, whose body is traced once for all steps";

[[nodiscard]] inline value make_loop_placeholder(const result_type& type) {
    return make_placeholder(type, argument_of_scan);
}

/// `given` holds the carries and then the sequences. `in_space` is the loop operation of one back end.
[[nodiscard, gnu::noinline]] inline value make_loop_node(const operation& in_space, rule_function rule,
                                                         const loop_op& op, std::span<const value> given,
                                                         std::span<const value> captures) {
    pooled_vector<value> inputs(given.begin(), given.end());
    inputs.insert(inputs.end(), captures.begin(), captures.end());
    pooled_vector<result_type> outputs;
    const auto stacked = [&](const value& step) {
        outputs.push_back({sequence_shape(step.shape(), op.steps), step.type().element});
    };
    for (int j = 0; j < op.body->carries; ++j) outputs.push_back(given[j].type());
    std::for_each(op.body->graph.results().begin() + op.body->carries, op.body->graph.results().end(), stacked);
    if (op.keeps_history) std::for_each(given.begin(), given.begin() + op.body->carries, stacked);
    return node::make(in_space, rule, inputs, outputs, &op, sizeof op);
}

}  // namespace ream::inline REAM_TARGET::detail

// A loop as a node.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>

#include "subgraph.hpp"

namespace ream::inline REAM_TARGET::detail {

struct cotangent_algebra;
class dataflow;

/// Maps (carries, slices, captures) to (carries, slices to stack). A loop node has inputs and outputs in those orders,
/// with the steps along the first axis of each sequence.
struct loop_body {
    subgraph graph;
    int carries, sequences;
    /// Of each result; null where it has no gradient.
    pooled_vector<const cotangent_algebra*> algebras;
    /// In the adjoint of a loop, how many of the last sequences are cotangents, as all the carries then are. Else -1.
    int cotangent_sequences = -1;
};

/// Rewrites one step, on these carries and slices, so that a matrix fails only if all the gates of its item are open.
using failure_filter = dataflow (*)(const dataflow& step, std::span<const value> looped, std::span<const value> gates);

/// The gradient of a loop with a gate keeps the carries of so many steps, at each level of a nest of loops.
inline constexpr std::int64_t gated_segment = 32;

struct loop_op {
    static constexpr const char* name = "scan";
    static constexpr node_kind kind = node_kind::loop;

    std::shared_ptr<const loop_body> body;
    std::int64_t steps;
    bool reversed;
    /// The last outputs are the carries that each step started from.
    bool keeps_history;
    /// If not -1, the carry or sequence that holds a truth for each item. Where that is false, a step must leave the
    /// carries as they are and give zeros to stack. So a step may be skipped if it is false for all, and the history
    /// of such a step holds only the gate.
    int gate = -1;
    /// Set if the loop has a gate, or lies in one that has. The gates of those follow the captures among its inputs.
    failure_filter filter = nullptr;

    [[nodiscard]] bool has_gate() const noexcept { return gate >= 0; }
    /// Whether nothing is left to do after the first step that may be skipped.
    [[nodiscard]] bool ends_early() const noexcept {
        return has_gate() && body->sequences == 0 && std::ssize(body->graph.results()) == body->carries &&
               !keeps_history;
    }
    /// For choices that must not depend on data.
    [[nodiscard]] std::int64_t likely_steps() const noexcept {
        return has_gate() ? std::min(steps, gated_segment) : steps;
    }
    /// Its own and those of the loops around it, from among an argument for each input.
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

/// `given` holds the carries and the sequences, and `captures` what the body captured.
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

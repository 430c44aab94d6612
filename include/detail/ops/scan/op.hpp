// The node that runs a traced body once for each step of its sequences.
#pragma once

#include <algorithm>

#include "../../expr/fuse.hpp"
#include "../../graph/loop.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class Space>
inline constexpr operation loop_operation{.name = loop_op::name,
                                          .kind = loop_op::kind,
                                          .bind = &kernel<loop_op, Space>::bind,
                                          .destroy = &loop_op::destroy,
                                          .copy = &loop_op::copy};

[[nodiscard]] inline value make_loop_placeholder(const result_type& type) {
    return make_placeholder(type, "an argument of scan, whose body is traced once for all steps");
}

/// `given` holds the carries and the sequences, and `captures` what the body captured.
template <class Space>
[[nodiscard, gnu::noinline]] value make_loop(const loop_op& op, list<const value> given, list<const value> captures) {
    pooled_vector<value> inputs(given.begin(), given.end());
    inputs.insert(inputs.end(), captures.begin(), captures.end());
    pooled_vector<result_type> outputs;
    const auto stacked = [&](const value& step) {
        const shape& s = step.shape();
        outputs.push_back(
            {shape_from(s.rank() + 1, [&](int axis) { return axis < s.rank() ? extent(s, axis) : op.steps; }),
             step.type().element});
    };
    for (int j = 0; j < op.body->carries; ++j) outputs.push_back(given[j].type());
    std::for_each(op.body->graph.results().begin() + op.body->carries, op.body->graph.results().end(), stacked);
    if (op.keeps_history) std::for_each(given.begin(), given.begin() + op.body->carries, stacked);
    return node::make(loop_operation<Space>, rule_of<loop_op, Space, true>(), list_of(inputs), list_of(outputs), &op,
                      sizeof op);
}

}  // namespace ream::inline REAM_TARGET::detail

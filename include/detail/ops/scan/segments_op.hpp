// The nodes that run a traced body over its sequences: one loop, or loops over segments.
#pragma once

#include <cmath>
#include <memory>

#include "../../graph/loop.hpp"
#include "../../graph/reshape.hpp"
#include "../scatter/op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The algebra by which cotangents of T add up; the adjoint layer defines it.
template <class T, class Space>
struct cotangents_of;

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

/// One carry or sequence, with what untyped code needs of its element type.
struct loop_operand {
    value content;
    const cotangent_algebra* algebra;
    value (*view)(const value& x, const view_recipe& recipe);
    value (*reshape)(const value& x, const shape& s);
    value (*join)(const value& first, const value& second);

    template <class Space, class X>
    [[nodiscard]] static loop_operand of(const X& x) {
        using T = typename X::value_type;
        using tracked = term<T, Space, true>;
        const cotangent_algebra* algebra = nullptr;
        if constexpr (is_inexact<T>) algebra = &cotangents_of<T, Space>::algebra;
        return {
            value_as<T, Space>(x), algebra, &view_value<T, Space, true>,
            [](const value& v, const shape& s) { return to_value<Space>(ream::reshape(tracked(v), s)); },
            [](const value& a, const value& b) { return to_value<Space>(ream::concat(tracked(a), tracked(b), 0)); }};
    }
};

/// `s` with its first axis replaced.
[[nodiscard]] inline shape with_leading(const shape& s, std::initializer_list<std::int64_t> leading, int replaced = 1) {
    shape result;
    for (const auto length : leading) result.push_back(length);
    for (int i = replaced; i < s.rank(); ++i) result.push_back(s[i]);
    return result;
}

/// The steps of a sequence: the extent of its first axis.
[[nodiscard]] inline std::int64_t count_steps(list<const loop_operand> sequences) {
    if (sequences.count == 0) fail("scan", "xs holds no sequence");
    for (const loop_operand& x : sequences) {
        const shape &s = x.content.shape(), &first = sequences[0].content.shape();
        if (s.rank() == 0) fail("scan", "xs has rank 0, but its first axis must be the steps");
        if (s[0] != first[0])
            fail("scan", "sequences of shapes ", first, " and ", s, " differ in their number of steps");
    }
    return sequences[0].content.shape()[0];
}

/// The outputs of the loop: the carries, then the stacked results. `given` holds the carries, then the sequences.
/// A gradient needs the carry of every step. So a long loop becomes √steps segments of √steps each: the outer loop
/// keeps the carry of each segment, and its adjoint runs the inner loop again.
template <class Space>
[[nodiscard, gnu::noinline]] pooled_vector<value> build_scan(const std::shared_ptr<const loop_body>& body,
                                                             list<const loop_operand> given,
                                                             list<const loop_operand> results, std::int64_t steps) {
    constexpr double plain_history_bytes = 1 << 20;
    const int carries = body->carries;
    const auto run = [&](const std::shared_ptr<const loop_body>& b, const pooled_vector<value>& inputs,
                         std::int64_t count) {
        const value loop = make_loop<Space>({b, count, false, true}, list_of(inputs), b->graph.captures());
        pooled_vector<value> outputs;
        for (int j = 0; j < results.count; ++j) outputs.push_back(loop.sibling(j));
        return outputs;
    };
    pooled_vector<value> inputs;
    double history_bytes = 0;
    bool has_spare_axis = true;
    for (std::int64_t i = 0; i < given.count; ++i) {
        inputs.push_back(given[i].content);
        if (i < carries)
            history_bytes += static_cast<double>(steps) * static_cast<double>(bytes_of(inputs.back().type()));
        has_spare_axis = has_spare_axis && inputs.back().shape().rank() < max_rank;
    }
    for (const loop_operand& y : results) has_spare_axis = has_spare_axis && y.content.shape().rank() + 2 <= max_rank;
    if (history_bytes <= plain_history_bytes || steps < 16 || !has_spare_axis) return run(body, inputs, steps);

    const auto length = static_cast<std::int64_t>(std::sqrt(static_cast<double>(steps)));
    const std::int64_t segments = steps / length, covered = segments * length;
    const auto part = [&](std::int64_t i, std::int64_t start, std::int64_t count) {
        const shape& s = given[i].content.shape();
        return given[i].view(given[i].content, slice_recipe(s, s.rank() - 1, start, count));
    };
    pooled_vector<value> placeholders;
    for (std::int64_t i = 0; i < given.count; ++i) {
        value& input = inputs.data()[i];
        if (i >= carries)
            input = given[i].reshape(part(i, 0, covered), with_leading(input.shape(), {segments, length}));
        placeholders.push_back(make_loop_placeholder(i < carries ? input.type() : step_type(input.type())));
    }
    const auto segment = run(body, placeholders, length);
    auto outputs = run(std::make_shared<const loop_body>(loop_body{
                           {list_of(placeholders), list_of(segment)}, carries, body->sequences, body->algebras}),
                       inputs, segments);
    for (std::int64_t j = carries; j < results.count; ++j) {
        value& y = outputs.data()[j];
        y = results[j].reshape(y, with_leading(y.shape(), {covered}, 2));
    }
    if (covered == steps) return outputs;

    for (std::int64_t i = 0; i < given.count; ++i)
        inputs.data()[i] = i < carries ? outputs.data()[i] : part(i, covered, steps - covered);
    auto rest = run(body, inputs, steps - covered);
    for (std::int64_t j = carries; j < results.count; ++j)
        rest.data()[j] = results[j].join(outputs.data()[j], rest.data()[j]);
    return rest;
}

}  // namespace ream::inline REAM_TARGET::detail

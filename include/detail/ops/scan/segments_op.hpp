// Cuts a long loop into segments, so that its gradient keeps the carries of only a few steps.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <memory>

#include "op.hpp"
#include "operand_op.hpp"
#include "taken_op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Builds a scan, and returns the last carries, then the stacked results. `given` holds the carries, then the
/// sequences. A gradient needs the carry of every step. So a long loop becomes √steps segments of √steps steps each:
/// the outer loop keeps the carry of each segment, and its adjoint runs the inner loop again.
template <class Space>
[[nodiscard, gnu::noinline]] pooled_vector<value> build_scan(const std::shared_ptr<const loop_body>& body,
                                                             std::span<const loop_operand> given,
                                                             std::span<const loop_operand> results, scan_range range) {
    constexpr double plain_history_bytes = 1 << 20;
    const int carries = body->carries;
    const std::int64_t steps = range.steps;
    const auto run = [&](const std::shared_ptr<const loop_body>& b, const pooled_vector<value>& inputs,
                         std::int64_t count) {
        const value loop = make_loop<Space>({b, count, range.reversed, true}, inputs, b->graph.captures());
        pooled_vector<value> outputs;
        for (int j = 0; j < std::ssize(results); ++j) outputs.push_back(loop.sibling(j));
        return outputs;
    };
    pooled_vector<value> inputs;
    double history_bytes = 0;
    bool has_spare_axis = true;
    for (std::int64_t i = 0; i < std::ssize(given); ++i) {
        inputs.push_back(given[i].content);
        if (i < carries)
            history_bytes += static_cast<double>(steps) * static_cast<double>(bytes_of(inputs.back().type()));
        has_spare_axis = has_spare_axis && inputs.back().shape().rank() < max_rank;
    }
    for (const loop_operand& y : results) has_spare_axis = has_spare_axis && y.content.shape().rank() + 2 <= max_rank;
    const taken_parts taken = taken_parts::in(body->graph);
    // The gradient of an array that the loop takes from is as large as that array in any case, so a few times that much
    // memory is affordable.
    const double affordable_bytes = std::max(plain_history_bytes, 4 * taken.largest_array_bytes);
    const bool takes_much = static_cast<double>(steps) * taken.bytes_per_step > affordable_bytes;
    if ((history_bytes <= affordable_bytes && !takes_much) || steps < 16 || !has_spare_axis)
        return run(body, inputs, steps);

    // A segment must be long enough that what it takes is no longer a sparse part (taken_op.hpp). Its cotangents are
    // then added up before those of the next segment are made.
    const double shortest = takes_much ? taken.largest_array_bytes / (sparse_share * taken.bytes_per_step) + 1 : 0;
    const auto length = static_cast<std::int64_t>(std::max(std::sqrt(static_cast<double>(steps)), shortest));
    const std::int64_t segments = steps / length, covered = segments * length;
    const auto part = [&](std::int64_t i, std::int64_t done, std::int64_t count) {
        const shape& s = given[i].content.shape();
        return given[i].view(given[i].content, slice_recipe(s, s.rank() - 1, range.start_of(done, count), count));
    };
    pooled_vector<value> placeholders;
    for (std::int64_t i = 0; i < std::ssize(given); ++i) {
        value& input = inputs.data()[i];
        if (i >= carries)
            input = given[i].reshape(part(i, 0, covered), with_leading(input.shape(), {segments, length}));
        placeholders.push_back(make_loop_placeholder(i < carries ? input.type() : step_type(input.type())));
    }
    const auto segment = run(body, placeholders, length);
    auto outputs = run(
        std::make_shared<const loop_body>(loop_body{{placeholders, segment}, carries, body->sequences, body->algebras}),
        inputs, segments);
    for (std::int64_t j = carries; j < std::ssize(results); ++j) {
        value& y = outputs.data()[j];
        y = results[j].reshape(y, with_leading(y.shape(), {covered}, 2));
    }
    if (covered == steps) return outputs;

    for (std::int64_t i = 0; i < std::ssize(given); ++i)
        inputs.data()[i] = i < carries ? outputs.data()[i] : part(i, covered, steps - covered);
    auto rest = run(body, inputs, steps - covered);
    for (std::int64_t j = carries; j < std::ssize(results); ++j)
        rest.data()[j] = range.join(results[j], outputs.data()[j], rest.data()[j]);
    return rest;
}

}  // namespace ream::inline REAM_TARGET::detail

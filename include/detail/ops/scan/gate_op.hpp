// The body of a loop with a gate (graph/loop.hpp) also runs for the items that have stopped. This file keeps the
// failures of those items from being reported.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>

#include "../../graph/item_axis.hpp"
#include "../../graph/reshape.hpp"
#include "../../passes/rewriter.hpp"
#include "../matrix_op.hpp"
#include "../reduce/op.hpp"
#include "gate_kernel.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Lays a gate out in the shapes of some "targets": values of the loop's body, whose items may lie along any axes.
class gate_layouts {
public:
    /// `looped` holds the carries and the slices, from which the targets are computed.
    [[gnu::noinline]] gate_layouts(value gate, std::span<const value> looped, std::span<const value> targets)
        : gate_(std::move(gate)), targets_(targets) {
        const subgraph graph(looped, targets);
        for (int axis = first_batch_axis; axis < gate_.shape().rank(); ++axis) {
            if (extent(gate_.shape(), axis) == 1) continue;
            pooled_vector<item_axis> arguments(
                static_cast<std::size_t>(std::ssize(looped) + std::ssize(graph.captures())));
            for (std::int64_t i = 0; i < std::ssize(looped); ++i) {
                if (extent(looped[i].shape(), axis) == extent(gate_.shape(), axis))
                    arguments.data()[i] = item_axis::of(looped[i].shape(), axis);
            }
            followed_.emplace_back(axis, follow_items(graph, arguments));
        }
    }

    /// For each element of a target, the gate of its item. Empty unless the graph proves which item each element
    /// belongs to.
    template <class Space>
    [[nodiscard]] value proved_for(std::int64_t target) const {
        const auto runs = runs_in(target, false);
        return runs.size() == followed_.size() ? laid_out(gate_, runs, target, operation_of<reshape_op, Space>)
                                               : value();
    }

    /// As `proved_for`, but it guesses where there is no proof: an axis with the same extent as in the gate is taken to
    /// hold the items. If the target has no such axis, the items share the target, and its gate is open while any of
    /// theirs is.
    template <class Space>
    [[nodiscard]] value likely_for(std::int64_t target) const {
        const auto laid = [&](const pooled_vector<run>& runs) {
            axis_set shared = ~0U;
            for (const run& r : runs) shared &= ~only(r.gate_axis);
            return laid_out(reduce_value<lanes::maximum_fn, bool, Space, false>(gate_, shared), runs, target,
                            operation_of<reshape_op, Space>);
        };
        const value found = laid(runs_in(target, true));
        return found ? found : laid({});
    }

private:
    /// An axis of the gate, and the stride of its items in the target, in elements in row-major order.
    struct run {
        int gate_axis;
        std::int64_t stride;
    };

    /// The runs of a target, from the shortest stride up.
    [[nodiscard, gnu::noinline]] pooled_vector<run> runs_in(std::int64_t target, bool guesses) const {
        const shape& s = targets_[target].shape();
        pooled_vector<run> runs;
        for (const auto& [axis, results] : followed_) {
            item_axis items = results.data()[target];
            if (!items.is_apart() && guesses && extent(s, axis) == extent(gate_.shape(), axis))
                items = item_axis::of(s, axis);
            if (!items.is_apart()) continue;
            const run next{axis, items.period * size_along(s, only(items.axis) - 1)};
            runs.insert(std::find_if(runs.begin(), runs.end(), [&](const run& r) { return r.stride > next.stride; }),
                        next);
        }
        return runs;
    }

    /// The gate in the target's shape, broadcast along all but the runs. Empty if the runs do not nest inside each
    /// other.
    [[nodiscard, gnu::noinline]] value laid_out(const value& gate, const pooled_vector<run>& runs, std::int64_t target,
                                                const operation& copy) const {
        const shape& s = targets_[target].shape();
        axis_map map;
        std::fill_n(map.driver, max_rank, axis_map::fixed);
        if (runs.empty() || s.size() == 0) return make_view(gate, map, s, nullptr);
        pooled_vector<std::int64_t> extents;
        std::int64_t covered = 1;
        const auto cover = [&](std::int64_t size) {
            if (size > covered) extents.push_back(size / covered);
            return size % std::exchange(covered, size) == 0;
        };
        for (const run& r : runs) {
            if (!cover(r.stride)) return {};
            map.driver[r.gate_axis] = static_cast<int>(extents.size());
            cover(r.stride * extent(gate.shape(), r.gate_axis));
        }
        if (!cover(s.size()) || extents.size() > max_rank) return {};
        const shape split = shape_from(static_cast<int>(extents.size()), [&](int k) { return extents.data()[k]; });
        return make_reshape(copy, make_view(gate, map, split, nullptr), s);
    }

    value gate_;
    std::span<const value> targets_;
    /// For each long axis of the gate: that axis, and where its items lie in each target.
    pooled_vector<std::pair<int, pooled_vector<item_axis>>> followed_;
};

/// A node whose status is `code` where the gate is open, and 0 elsewhere. Its result is that status as a real number.
template <class R>
struct status_where_op : matrix_op<R, true> {
    static constexpr const char* name = "status_where";
    static constexpr bool traces = true;
    enum slot : int { gate, code, y };

    template <class V>
    REAM_INLINE V operator()(const lanes::frame<V>& m) const {
        return lanes::status_where(m.template as<lanes::mask_of<V>>(gate)(0, 0),
                                   m.template as<lanes::lanes_like<V, std::int32_t>>(code)(0, 0), m[y]);
    }
};

/// The `failure_filter` of loops with a gate. Each status goes through a `status_where_op` for each gate, and the last
/// of those nodes reports it. An inner loop gets the gates as further inputs, and filters its own body.
template <class R, class Space>
[[nodiscard]] dataflow report_only_where_open(const dataflow& flow, std::span<const value> looped,
                                              std::span<const value> gates) {
    rewriter rebuilt(flow);
    rebuilt.build_all([&](rewriter& r, int entry) {
        if (flow.at(entry).kind() != node_kind::loop) return;
        pooled_vector<value> inputs = r.inputs(entry);
        inputs.insert(inputs.end(), gates.begin(), gates.end());
        r.keep_on(entry, inputs);
        r[flow.output(entry, 0)].producer().parameters<loop_op>().filter = &report_only_where_open<R, Space>;
    });

    pooled_vector<value> statuses;
    const auto last_output = [&](int entry) { return static_cast<int>(std::ssize(flow.at(entry).outputs())) - 1; };
    for (int entry = 0; entry < std::ssize(flow.entries()); ++entry) {
        if (flow.reports_failure(entry)) statuses.emplace_back(flow.at(entry), last_output(entry));
    }
    pooled_vector<gate_layouts> layouts;
    for (const value& gate : gates) layouts.emplace_back(gate, looped, statuses);

    pooled_vector<duty> duties;
    for (int entry = 0, target = 0; entry < std::ssize(flow.entries()); ++entry) {
        const node *named = flow.reported_as(entry), &n = flow.at(entry);
        if (named == nullptr && n.kind() != node_kind::indexed && !has_own_program(n.kind())) continue;
        value last = rebuilt[flow.output(entry, last_output(entry))];
        for (std::size_t k = 0; k < layouts.size() && named != nullptr; ++k) {
            last = status_value(make_matrix_node<Space, false>(
                status_where_op<R>{}, {layouts[k].likely_for<Space>(target), last}, {result<R>(last.shape())}));
        }
        target += named != nullptr ? 1 : 0;
        duties.push_back({last, named});
    }
    pooled_vector<value> roots;
    for (std::int64_t i = 0; i < flow.root_count(); ++i) roots.push_back(rebuilt[flow.root(i)]);
    return {std::move(roots), duties, flow};
}

}  // namespace ream::inline REAM_TARGET::detail

// The host's own pass. A long value that is spread out from short ones, such as the distances between all pairs of
// points, is computed again in each stage that needs it. Storing it would take far more memory than the inputs.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "../passes/rewriter.hpp"
#include "../stages/lane_plan.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail::host {

class recomputation {
public:
    explicit recomputation(const dataflow& flow)
        : flow_(flow),
          plan_(flow, {}, {}, memory_, lane_plan::long_loops::stay_in_tiles),
          depth_(memory_.make_span<int>(std::ssize(flow.entries()))),
          copies_(static_cast<std::size_t>(std::ssize(flow.entries()))) {
        const auto is_stored = memory_.make_span<bool>(std::ssize(depth_));
        for (std::int64_t i = 0; i < flow.root_count(); ++i) is_stored[flow[flow.root(i)].producer] = true;
        for (const int entry : plan_.order()) {
            for (std::int64_t i = 0; i < std::ssize(flow.inputs(entry)); ++i) {
                if (!plan_.shares_tile(entry, i)) is_stored[producer_of(entry, i)] = true;
            }
        }
        for (int entry = 0; entry < std::ssize(depth_); ++entry) depth_[entry] = is_stored[entry] ? 0 : depth_of(entry);
    }

    [[nodiscard]] bool reads_earlier_stage(int entry) const {
        for (std::int64_t i = 0; i < std::ssize(flow_.inputs(entry)); ++i) {
            if (is_recomputed(producer_of(entry, i), plan_[entry].level)) return true;
        }
        return false;
    }

    void rebuild(rewriter& r, int entry) {
        const pooled_vector<value> inputs = inputs_at(r, entry, plan_[entry].level);
        r.keep_on(entry, inputs);
    }

private:
    /// A value at the end of a longer chain of nodes is stored. Otherwise each step of an iteration on a long value
    /// would repeat all the steps before it.
    static constexpr int deepest_chain = 24;
    /// An input counts as short if the value has at least this many times its elements.
    static constexpr std::int64_t least_spread = 32;

    [[nodiscard]] int producer_of(int entry, std::int64_t i) const { return flow_[flow_.inputs(entry)[i]].producer; }
    [[nodiscard]] bool is_recomputed(int entry, int level) const {
        return depth_[entry] > 0 && plan_[entry].level < level;
    }

    /// The length of the longest chain of nodes from short values to this entry, or 0 if it is not to be recomputed.
    [[nodiscard]] int depth_of(int entry) const {
        const node& n = flow_.at(entry);
        if (!computes(n) || !plan_.is_long(entry) || n.has_status() || has_own_program(n.kind())) return 0;
        const std::int64_t size = n.outputs()[0].shape.size();
        if (size * least_spread <= loop_shape(n).size()) return 0;
        int deepest = 0;
        for (const int id : flow_.inputs(entry)) {
            const int depth = depth_[flow_[id].producer];
            const node& producer = flow_.at(flow_[id].producer);
            if (depth == 0 && producer.kind() != node_kind::literal &&
                flow_.shape_of(flow_[id].base).size() * least_spread > size)
                return 0;
            deepest = std::max(deepest, depth);
        }
        return deepest < deepest_chain ? deepest + 1 : 0;
    }

    [[nodiscard]] pooled_vector<value> inputs_at(rewriter& r, int entry, int level) {
        pooled_vector<value> inputs;
        for (const int id : flow_.inputs(entry)) {
            const dataflow::value_info& info = flow_[id];
            if (!is_recomputed(info.producer, level)) {
                inputs.push_back(r[id]);
                continue;
            }
            const value base = copy_at(r, info.producer, level).sibling(info.base - flow_.output(info.producer, 0));
            inputs.push_back(info.map == nullptr ? base : make_view(base, *info.map, info.type->shape, nullptr));
        }
        return inputs;
    }

    [[nodiscard]] value copy_at(rewriter& r, int entry, int level) {
        for (const auto& [own_level, copy] : copies_.data()[entry]) {
            if (own_level == level) return copy;
        }
        const node& n = flow_.at(entry);
        const pooled_vector<value> inputs = inputs_at(r, entry, level);
        const derivative_scope like_the_original(n.is_derivative());
        return copies_.data()[entry].emplace_back(level, n.with_shapes(inputs, n.outputs())).second;
    }

    const dataflow& flow_;
    arena memory_;
    lane_plan plan_;
    std::span<int> depth_;
    /// By entry: the copies of the node made so far, each with the level of the `lane_plan` that reads it.
    pooled_vector<pooled_vector<std::pair<int, value>>> copies_;
};

[[nodiscard]] inline std::optional<dataflow> recompute_long_values(const dataflow& flow,
                                                                   const pass_target& /*target*/) {
    const auto may_be_long = [&](int entry) { return loop_shape(flow.at(entry)).size() >= lane_plan::least_long_loop; };
    if (!any_entry(flow, may_be_long)) return std::nullopt;
    recomputation again(flow);
    if (!any_entry(flow, [&](int entry) { return again.reads_earlier_stage(entry); })) return std::nullopt;
    return rewriter::rewrite(flow, [&](rewriter& r, int entry) { again.rebuild(r, entry); });
}

}  // namespace ream::inline REAM_TARGET::detail::host
REAM_END_QUICK_BUILD

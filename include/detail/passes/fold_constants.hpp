// The pass that lets a plan compute small constants once, and not in every run.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

#include "constants.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// A plan keeps a folded value in memory, so the value must be small. It must have no batch either: folding a batch
/// would change the plan's tiles, and so the plan would round differently from `eval`. A node that can fail is not
/// folded, so that it fails in each run, under that run's policy.
[[nodiscard]] inline bool is_worth_folding(const dataflow& flow, int entry) {
    constexpr std::int64_t most_elements = 16384;
    const node& n = flow.at(entry);
    const auto is_small = [](const shape& s) { return batch_size(s) == 1 && s.size() <= most_elements; };
    return !flow.reports_failure(entry) &&
           std::all_of(n.inputs().begin(), n.inputs().end(), [&](const value& x) { return is_small(x.shape()); }) &&
           std::all_of(n.outputs().begin(), n.outputs().end(), [&](const result_type& t) { return is_small(t.shape); });
}

[[nodiscard]] inline std::optional<dataflow> fold_constants(const dataflow& flow, const pass_target& target) {
    if (target.how_often == runs::once || !has_constant_work(flow)) return std::nullopt;
    pooled_vector<char> folded(static_cast<std::size_t>(std::ssize(flow.entries())));
    pooled_vector<value> kept(static_cast<std::size_t>(flow.value_count())), roots;
    pooled_vector<strided_layout> destinations;
    const auto keep_if_folded = [&](int id) {
        const auto& info = flow[id];
        value& memory = kept.data()[info.base];
        if (folded.data()[info.producer] == 0 || memory) return;
        // The value may descend from an argument of grad, and could not be evaluated unless the gradient is stopped.
        roots.push_back(make_constant(value(flow.at(info.producer), info.base - flow.output(info.producer, 0))));
        memory = target.allocate(roots.back().type());
        destinations.push_back(storage_of(memory).layout);
    };
    for (int entry = 0; entry < std::ssize(flow.entries()); ++entry) {
        if (reads_only_constants(flow, entry, folded) && is_worth_folding(flow, entry)) {
            folded.data()[entry] = 1;
        } else if (computes(flow.at(entry))) {
            std::for_each(flow.inputs(entry).begin(), flow.inputs(entry).end(), keep_if_folded);
        }
    }
    for (std::int64_t i = 0; i < flow.root_count(); ++i) keep_if_folded(flow.root(i));
    if (roots.empty()) return std::nullopt;

    dataflow rest = rewriter::rewrite(flow, [&](rewriter& r, int entry) {
        const auto first = kept.begin() + flow.output(entry, 0);
        if (folded.data()[entry] != 0)
            r.replace(entry, replacement(first, first + std::ssize(flow.at(entry).outputs())));
    });
    rest.constants = {std::move(roots), std::move(destinations), std::move(kept)};
    return rest;
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

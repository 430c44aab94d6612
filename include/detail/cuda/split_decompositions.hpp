// A pass for the device. Where a library decomposes small matrices, the checks and changes of layout around its call
// become nodes of their own, which generated kernels can take in.
#pragma once

#include <optional>

#include "../passes/rewriter.hpp"
#include "generated/stages.hpp"

namespace ream::inline REAM_TARGET::detail::cuda {

[[nodiscard]] inline std::optional<dataflow> split_decompositions(const dataflow& flow, const pass_target& target) {
    // This skips only graphs that will not be compiled: the pipeline treats all others as running repeatedly.
    if (target.how_often == runs::once) return std::nullopt;
    context& on = context::current();
    if (on.settings().small_matrices != ream::cuda::strategy::libraries || !may_generate(flow, on.settings()))
        return std::nullopt;
    const auto is_split = [&](int entry) {
        const node& n = flow.at(entry);
        if (n.kind() != node_kind::matrix) return false;
        const shape& s = n.inputs()[0].shape();
        return s.size() > 0 && has_small_matrices(s, on.settings()) && batch_size(s) > 1 &&
               probe(n, on).split != nullptr;
    };
    return replace_each(flow, is_split, [&](rewriter& r, int entry) {
        return probe(flow.at(entry), on).split(flow.at(entry), r[flow.inputs(entry)[0]]);
    });
}

}  // namespace ream::inline REAM_TARGET::detail::cuda

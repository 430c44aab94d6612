// A pass for a result that is a view of small computed matrices, such as the gradient of a transpose or of a sum. It
// adds a node that copies the view, so that the stage which computes the matrices stores them straight into the result.
// Otherwise they would be stored in memory first, and copied afterwards.
#pragma once

#include <cstdint>
#include <optional>

#include "rewriter.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

[[nodiscard]] inline bool views_each_small_matrix(const dataflow& flow, int id) noexcept {
    // A view that broadcasts has the lower limit, since tiles repeat an element more slowly than the later copy does.
    constexpr std::int64_t most_elements = 256, most_repeated = 64;
    const dataflow::value_info& info = flow[id];
    const node_kind kind = flow.at(info.producer).kind();
    if (info.map == nullptr || !info.type->element.is_inexact()) return false;
    if (!computes(flow.at(info.producer)) || kind == node_kind::indexed || has_own_program(kind)) return false;
    const shape &base = flow.shape_of(info.base), &viewed = flow.shape_of(id);
    for (int axis = row_axis + 1; axis < max_rank; ++axis) {
        if (extent(base, axis) != extent(viewed, axis)) return false;
        if (extent(base, axis) != 1 && (info.map->driver[axis] != axis || !info.map->is_whole(axis, base, viewed)))
            return false;
    }
    const std::int64_t most = viewed.size() > base.size() ? most_repeated : most_elements;
    const auto is_small = [&](const shape& s) { return s.size() > 0 && rows(s) * cols(s) <= most; };
    const bool is_same_memory = base.size() == viewed.size() && flow.expected_layout(id).is_row_major();
    return batch_size(base) > 1 && is_small(base) && is_small(viewed) && !is_same_memory;
}

[[nodiscard]] inline std::optional<dataflow> copy_viewed_results(const dataflow& flow, const pass_target& target) {
    bool has_any = false;
    for (std::int64_t i = 0; i < flow.root_count() && target.how_often == runs::repeatedly; ++i)
        has_any = has_any || views_each_small_matrix(flow, flow.root(i));
    if (!has_any) return std::nullopt;
    rewriter r(flow);
    r.build_all([](rewriter& /*same*/, int /*entry*/) {});
    pooled_vector<value> roots;
    for (std::int64_t i = 0; i < flow.root_count(); ++i) {
        const value& x = r[flow.root(i)];
        const bool is_copied = views_each_small_matrix(flow, flow.root(i));
        roots.push_back(is_copied ? node::make(*target.copy, nullptr, {&x, 1}, {&x.type(), 1}, nullptr, 0) : x);
    }
    return r.finish(std::move(roots));
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

// A gradient starts from a cotangent of ones. This pass removes the products by that cotangent.
#pragma once

#include <cstdint>
#include <optional>

#include "rewriter.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// Whether a value is the real number 1, repeated.
[[nodiscard]] inline bool is_all_ones(const dataflow& flow, int id) {
    const node& n = flow.at(flow[id].producer);
    if (n.kind() != node_kind::literal || flow.shape_of(id).size() == 0) return false;
    const strided_layout& held = storage_of(value(n, 0)).layout;
    const auto holds = [&]<class R>(R one) {
        return flow[id].type->element == element_of<R> && *reinterpret_cast<const R*>(held.base) == one;
    };
    return held.moving_axes() == 0 && (holds(1.0F) || holds(1.0));
}

[[nodiscard]] inline std::optional<dataflow> drop_unit_cotangents(const dataflow& flow, const pass_target& /*target*/) {
    const auto scales_by_one = [&](int entry) {
        if (flow.at(entry).op().role != node_role::scaling || !is_all_ones(flow, flow.inputs(entry)[0])) return false;
        // A result must be written anyway, and its own stage writes it faster than a copy would. So keep its product.
        for (std::int64_t i = 0; i < flow.root_count(); ++i) {
            if (flow[flow.root(i)].producer == entry) return false;
        }
        return true;
    };
    return replace_each(flow, scales_by_one, [&](rewriter& r, int entry) {
        return replacement{broadcast_value(r.inputs(entry)[1], flow.at(entry).outputs()[0].shape)};
    });
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

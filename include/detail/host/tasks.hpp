// Finds the nodes of a tiled stage that can run as one.
#pragma once

#include <algorithm>
#include <cstdint>

#include "build_context.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// A node, or a sum over the lanes together with the product, and any guard around it, that only the sum reads.
struct task {
    int entry;
    int product = -1, guard = -1;
    std::int64_t operands = 0;
};

/// The entry in the same tile that makes the first input of another, if it has the role and no other reader.
[[nodiscard]] inline int sole_supplier(const build_context& c, int entry, node_role role) {
    const auto& input = c.flow[c.flow.inputs(entry)[0]];
    const bool found = input.map == nullptr && c.flow[input.base].readers == 1 &&
                       c.plan.times()[input.producer] == c.plan.times()[entry] &&
                       c.flow.at(input.producer).op().role == role;
    return found ? input.producer : -1;
}

[[nodiscard]] inline pooled_vector<task> list_tasks(const build_context& c, list<const int> entries, bool in_packs) {
    pooled_vector<task> tasks;
    const auto buffer_of = [&](int entry) -> int& { return c.buffers[c.flow.output(entry, 0)]; };
    for (const int entry : entries) {
        tasks.push_back({entry});
        const node& n = c.flow.at(entry);
        if (!c.plan[entry].sums_lanes || !in_packs) continue;
        if ((folded_axes(n) & long_axes(loop_shape(n))) != c.plan[entry].lanes) continue;
        const int guard = sole_supplier(c, entry, node_role::zero_guard);
        const int product = sole_supplier(c, guard < 0 ? entry : guard, node_role::real_product);
        if (product < 0 || (guard >= 0 && c.flow.inputs(guard).count > 2)) continue;
        tasks.back() = {entry, product, guard};
        buffer_of(product) = buffer_of(std::max(product, guard)) = -1;
    }
    std::erase_if(tasks, [&](const task& t) { return buffer_of(t.entry) < 0; });
    return tasks;
}

}  // namespace ream::inline REAM_TARGET::detail::host

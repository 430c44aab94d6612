// The passes that every graph goes through before a back end schedules it, in their order.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>

#include "choose_kernels.hpp"
#include "copy_viewed_results.hpp"
#include "drop_unit_cotangents.hpp"
#include "fold_constants.hpp"
#include "free_reshapes.hpp"
#include "fuse_summed_products.hpp"
#include "narrow_constants.hpp"
#include "reshape_first.hpp"
#include "share_equal_nodes.hpp"
#include "share_factorisations.hpp"
#include "widen_shared_matrices.hpp"
#include "widen_summed_products.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Lets a test compare a graph with and without the passes, and widen small matrices.
struct pass_overrides {
    std::optional<bool> optimises;
    widening_policy widens = nullptr;

    [[nodiscard]] static pass_overrides& of_thread() noexcept {
        thread_local pass_overrides mine;
        return mine;
    }
};

template <class Space>
[[nodiscard]] pass_target target_for(runs how_often) {
    const widening_policy widens = pass_overrides::of_thread().widens;
    return {how_often,
            widens != nullptr ? widens : &backend<Space>::gains_by_widening,
            backend<Space>::multiplies_in_lanes,
            backend<Space>::least_work_per_node,
            &operation_of<reshape_op, Space>,
            &make_owned<Space>,
            backend<Space>::own_pass};
}

/// Whether the passes are worth running. A few tiny matrices may be computed in less time than their graph is
/// rewritten. The passes are skipped only for a graph with no batch, where that changes no bit of the result.
[[nodiscard]] inline bool repays_passes(const dataflow& flow, const pass_target& target) {
    if (target.how_often == runs::repeatedly) return true;
    double work = 0;
    const bool has_batch = any_entry(flow, [&](int entry) {
        const node& n = flow.at(entry);
        const shape &from = n.inputs()[0].shape(), &to = n.outputs()[0].shape;
        const std::int64_t passes_over = n.kind() == node_kind::matrix ? std::min(rows(from), cols(from)) : 1;
        work += static_cast<double>(std::max(from.size(), to.size())) * static_cast<double>(passes_over);
        return batch_size(from) > 1 || batch_size(to) > 1;
    });
    return has_batch || work >= target.least_work_per_node * flow.computing_entries();
}

/// `only_sharing` stops after equal nodes and factorisations have been shared. That is enough for the body of a
/// compiled loop, which has no memory to arrange, and whose constants are folded when it is traced.
[[gnu::noinline]] inline void run_passes(dataflow& flow, const pass_target& target, bool only_sharing = false) {
    const auto changes = [&](pass apply) {
        std::optional<dataflow> next = apply(flow, target);
        if (next) flow = std::move(*next);
        return next.has_value();
    };
    // The operations that replace a shortcut may include another shortcut.
    while (changes(choose_kernels)) {
    }
    if (!pass_overrides::of_thread().optimises.value_or(repays_passes(flow, target))) return;
    do {
        changes(share_equal_nodes);
    } while (changes(share_factorisations));
    if (only_sharing) return;
    for (const pass next :
         {drop_unit_cotangents, narrow_constants, fold_constants, reshape_first, widen_summed_products,
          widen_shared_matrices, fuse_summed_products, target.own_pass, copy_viewed_results, free_reshapes}) {
        if (next != nullptr) changes(next);
    }
}

/// A plan is assumed to run this often, which repays any preparation.
inline constexpr double runs_of_a_plan = 1e6;

/// Builds the dataflow of `roots` and runs the passes on it. The result is what a back end schedules.
template <class Space>
[[nodiscard]] dataflow prepare(std::span<const value> roots, runs how_often) {
    dataflow flow(roots);
    const double expected_runs = how_often == runs::once ? 1 : runs_of_a_plan;
    // The compiler of stages must see constants as numbers, so they are folded for it as they are for a plan.
    if constexpr (requires { &backend<Space>::may_compile; }) {
        if (backend<Space>::may_compile(flow)) how_often = runs::repeatedly;
    }
    run_passes(flow, target_for<Space>(how_often));
    flow.expected_runs = expected_runs;
    return flow;
}

}  // namespace ream::inline REAM_TARGET::detail

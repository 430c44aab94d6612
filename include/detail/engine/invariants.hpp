// Computes ahead of time the parts of a graph that stay the same from one run to the next.
#pragma once

#include <algorithm>
#include <optional>

#include "../graph/subgraph.hpp"
#include "evaluate.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The layout of v in memory, if v is an array, or a view or a reshape of one that needs no copy.
[[nodiscard]] inline std::optional<strided_layout> memory_of(const value& v) {
    const node& n = v.producer();
    if (n.kind() == node_kind::source) return storage_of(v).layout;
    if (n.kind() != node_kind::view && n.kind() != node_kind::reshape) return std::nullopt;
    const std::optional<strided_layout> base = memory_of(n.inputs()[0]);
    if (base && n.kind() == node_kind::view) return n.parameters<axis_map>().apply(*base, v.shape());
    if (base && base->is_row_major()) return row_major(base->data(), v.shape(), base->element_bytes);
    return std::nullopt;
}

/// Evaluates the values, and replaces each by a new row-major array that holds its result.
template <class Space>
void evaluate_in_place(std::span<value* const> values) {
    pooled_vector<value> roots;
    pooled_vector<strided_layout> destinations;
    for (value* v : values) {
        roots.push_back(*v);
        destinations.push_back(storage_of(*v = make_owned<Space>(v->type())).layout);
    }
    if (!roots.empty()) evaluator<Space>::into_fresh(roots, destinations);
}

/// Returns y, rebuilt so that whatever depends on none of the `changing` values is computed now. What depends only on
/// literals is left in the graph, since compiled code folds it.
template <class Space>
[[nodiscard]] value with_invariants_evaluated(const value& y, std::span<const value> changing) {
    const subgraph graph(changing, {&y, 1});
    const graph_walk walk(graph.captures(), evaluated_inputs);
    enum origin : char { literals, arrays, computed };
    pooled_vector<origin> origins(static_cast<std::size_t>(walk.value_count()));
    for (const auto& entry : walk.entries()) {
        origin found = entry.n->kind() == node_kind::source ? arrays : literals;
        for (const int input : walk.inputs(entry)) found = std::max(found, origins.data()[input]);
        std::fill_n(origins.begin() + entry.first_value, std::ssize(entry.n->outputs()),
                    found == arrays && computes(*entry.n) ? computed : found);
    }
    pooled_vector<value> arguments(changing.begin(), changing.end());
    arguments.insert(arguments.end(), graph.captures().begin(), graph.captures().end());
    pooled_vector<value*> costly;
    for (std::int64_t i = 0; i < std::ssize(graph.captures()); ++i) {
        if (origins.data()[walk.root(i)] == computed) costly.push_back(arguments.data() + std::ssize(changing) + i);
    }
    evaluate_in_place<Space>(costly);
    return costly.empty() ? y : graph(arguments)[0];
}

}  // namespace ream::inline REAM_TARGET::detail

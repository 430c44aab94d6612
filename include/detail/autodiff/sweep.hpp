// Reverse-mode differentiation of the untyped graph: visits nodes youngest first, and lets each rule build more nodes.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../graph/leaves.hpp"
#include "../graph/walk.hpp"
#include "cotangent_sum.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A transpose is a sweep through a pullback, to its cotangents alone.
enum class sweep_goal : bool { gradient, transpose };

/// What a rule is given: its node, the cotangents of the outputs, and the sums of the inputs that want one.
class backward_step {
public:
    const node& n;
    list<const value> cotangents;
    list<cotangent_sum* const> sums;
    sweep_goal goal;

    [[nodiscard]] bool wants(std::int64_t input) const noexcept { return sums[input] != nullptr; }
    [[nodiscard]] const value& input(std::int64_t i) const noexcept { return differentiated_inputs(n)[i]; }
};

struct seed {
    value output;
    value cotangent;
    const cotangent_algebra* algebra;
};

/// The cotangent of each variable; empty where no output depends on it. `algebras` gets the algebra of each.
/// No gradient passes through a variable, nor through a node born before `oldest`.
[[nodiscard, gnu::noinline]] inline pooled_vector<value> sweep_back(
    list<const seed> seeds, list<const value> variables, pooled_vector<const cotangent_algebra*>* algebras = nullptr,
    sweep_goal goal = sweep_goal::gradient, std::uint64_t oldest = 0) {
    pooled_vector<value> results(static_cast<std::size_t>(variables.count)), roots(variables.begin(), variables.end());
    if (variables.count == 0) return results;
    const derivative_scope derivative(true);
    for (const seed& s : seeds) roots.push_back(s.output);
    const graph_walk walk(list_of(roots), differentiated_inputs, std::max(oldest, first_birth(variables)));

    struct state {
        cotangent_sum sum;
        bool active = false;
        bool is_variable = false;
    };
    pooled_vector<state> storage(static_cast<std::size_t>(walk.value_count()));
    const auto states = list_of(storage);
    const auto sum_of = [&](int id) { return states[id].active ? &states[id].sum : nullptr; };

    for (std::int64_t i = 0; i < variables.count; ++i)
        states[walk.root(i)].active = states[walk.root(i)].is_variable = true;
    for (const auto& entry : walk.entries()) {
        const auto inputs = walk.inputs(entry);
        if (std::none_of(inputs.begin(), inputs.end(), sum_of)) continue;
        for (int j = 0; j < entry.n->outputs().count; ++j) {
            states[entry.first_value + j].active = entry.n->outputs()[j].element.is_inexact();
        }
    }
    for (std::int64_t i = 0; i < seeds.count; ++i) {
        if (auto* sum = sum_of(walk.root(variables.count + i))) sum->add(*seeds[i].algebra, seeds[i].cotangent);
    }

    pooled_vector<value> cotangents;
    pooled_vector<cotangent_sum*> sums;
    for (std::int64_t e = walk.entries().count - 1; e >= 0; --e) {
        const auto& entry = walk.entries()[e];
        const state* outputs = &states[entry.first_value];
        if (std::any_of(outputs, outputs + entry.n->outputs().count, [](const state& s) { return s.is_variable; }))
            continue;
        cotangents.clear();
        bool reached = false;
        for (int j = 0; j < entry.n->outputs().count; ++j) {
            cotangents.push_back(states[entry.first_value + j].sum.finish(entry.n->outputs()[j].shape));
            reached = reached || cotangents.back();
        }
        if (!reached) continue;
        if (entry.n->rule() == nullptr) fail<error>("grad", entry.n->op().name, " has no derivative");
        sums.clear();
        for (const int input : walk.inputs(entry)) sums.push_back(sum_of(input));
        backward_step step{*entry.n, list_of(cotangents), list_of(sums), goal};
        entry.n->rule()(step);
    }
    for (std::int64_t i = 0; i < variables.count; ++i) {
        results.data()[i] = states[walk.root(i)].sum.finish(variables[i].shape());
        if (algebras != nullptr) algebras->push_back(states[walk.root(i)].sum.algebra());
    }
    return results;
}

}  // namespace ream::inline REAM_TARGET::detail

// Reverse-mode differentiation of the untyped graph: visits nodes youngest first, and lets each rule build more nodes.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "../graph/leaves.hpp"
#include "../graph/walk.hpp"
#include "cotangent_sum.hpp"
#include "probe_site.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A transpose is a sweep through a pullback, to its cotangents alone.
enum class sweep_goal : bool { gradient, transpose };

struct seed {
    value output;
    value cotangent;
    const cotangent_algebra* algebra;
};

struct met_kinks;

struct sweep_options {
    sweep_goal goal = sweep_goal::gradient;
    /// No gradient passes through a node born before this.
    std::uint64_t oldest = 0;
    /// In the body of a loop, the cotangents that other steps or the outside hand in.
    std::span<const value> handed_in{};
    /// The graph holds a derivative, or is the body of a loop in one that does.
    bool is_higher_order = false;
    /// The result may be differentiated in turn.
    bool has_next_order = false;
    /// If set, rules note here the kinks that they meet.
    met_kinks* kinks = nullptr;
    /// If set, the sweep is that of a probe, and notes here what the probe may move.
    pooled_vector<probe_site>* sites = nullptr;
    /// How many sweeps wait for this one to finish their derivatives at poles.
    int depth = 0;
    /// The sweep only asks whether its seeds change at all, so no kink or guard may hide that.
    bool finds_any_change = false;

    [[nodiscard]] bool is_in_loop() const noexcept { return !handed_in.empty(); }
};

/// The cotangent of each variable, empty where no output depends on it, and its algebra.
struct swept {
    pooled_vector<value> gradients;
    pooled_vector<const cotangent_algebra*> algebras;
};

/// What rules leave until the whole graph has been swept. Only a program with such a rule compiles it.
class sweep_sequel {
public:
    sweep_sequel() = default;
    sweep_sequel(const sweep_sequel&) = delete;
    sweep_sequel& operator=(const sweep_sequel&) = delete;
    virtual ~sweep_sequel() = default;
    virtual void finish(std::span<const value> variables, const sweep_options& options, swept& found) = 0;
};

/// Shared with the sweeps that rules make through graphs of their own.
struct sweep_state : sweep_options {
    std::unique_ptr<sweep_sequel> sequel{};
};

/// What a rule is given: its node, the cotangents of the outputs, and the sums of the inputs that want one.
class backward_step {
public:
    const node& n;
    std::span<const value> cotangents;
    std::span<cotangent_sum* const> sums;
    sweep_state& sweep;

    [[nodiscard]] bool wants(std::int64_t input) const noexcept { return sums[input] != nullptr; }
    [[nodiscard]] const value& input(std::int64_t i) const noexcept { return differentiated_inputs(n)[i]; }
};

/// Applies the rules, and leaves any sequel to the caller. No gradient passes through a variable.
template <prebuildable = prebuildable{}>
[[nodiscard, gnu::noinline]] swept apply_rules(std::span<const seed> seeds, std::span<const value> variables,
                                               sweep_state& sweep) {
    swept found;
    if (variables.empty()) return found;
    pooled_vector<value> roots(variables.begin(), variables.end());
    const derivative_scope derivative(true);
    for (const seed& s : seeds) roots.push_back(s.output);
    const graph_walk walk(roots, differentiated_inputs, std::max(sweep.oldest, first_birth(variables)));

    struct state {
        cotangent_sum sum;
        bool active = false;
        bool is_variable = false;
    };
    pooled_vector<state> storage(static_cast<std::size_t>(walk.value_count()));
    const auto states = std::span(storage);
    const auto sum_of = [&](int id) { return states[id].active ? &states[id].sum : nullptr; };

    for (std::int64_t i = 0; i < std::ssize(variables); ++i)
        states[walk.root(i)].active = states[walk.root(i)].is_variable = true;
    for (const auto& entry : walk.entries()) {
        const auto inputs = walk.inputs(entry);
        if (std::none_of(inputs.begin(), inputs.end(), sum_of)) continue;
        for (int j = 0; j < std::ssize(entry.n->outputs()); ++j) {
            states[entry.first_value + j].active = entry.n->outputs()[j].element.is_inexact();
        }
    }
    for (std::int64_t i = 0; i < std::ssize(seeds); ++i) {
        if (auto* sum = sum_of(walk.root(std::ssize(variables) + i))) sum->add(*seeds[i].algebra, seeds[i].cotangent);
    }

    pooled_vector<value> cotangents;
    pooled_vector<cotangent_sum*> sums;
    for (std::int64_t e = std::ssize(walk.entries()) - 1; e >= 0; --e) {
        const auto& entry = walk.entries()[e];
        const state* outputs = &states[entry.first_value];
        if (std::any_of(outputs, outputs + std::ssize(entry.n->outputs()),
                        [](const state& s) { return s.is_variable; }))
            continue;
        cotangents.clear();
        bool reached = false;
        for (int j = 0; j < std::ssize(entry.n->outputs()); ++j) {
            cotangents.push_back(states[entry.first_value + j].sum.finish(entry.n->outputs()[j].shape));
            reached = reached || cotangents.back();
        }
        if (!reached) continue;
        if (entry.n->rule() == nullptr) fail<error>("grad", entry.n->op().name, " has no derivative");
        sums.clear();
        for (const int input : walk.inputs(entry)) sums.push_back(sum_of(input));
        sweep.is_higher_order = sweep.is_higher_order || entry.n->is_derivative();
        if (sweep.sites != nullptr && entry.n->kind() == node_kind::map && cotangents.size() == 1)
            sweep.sites->push_back(probe_site::of_rounding(value(*entry.n, 0), cotangents[0], outputs->sum.algebra()));
        backward_step step{*entry.n, cotangents, sums, sweep};
        entry.n->rule()(step);
    }
    for (std::int64_t i = 0; i < std::ssize(variables); ++i) {
        found.gradients.push_back(states[walk.root(i)].sum.finish(variables[i].shape()));
        found.algebras.push_back(states[walk.root(i)].sum.algebra());
    }
    return found;
}

template <prebuildable = prebuildable{}>
[[nodiscard, gnu::noinline]] swept sweep_back(std::span<const seed> seeds, std::span<const value> variables,
                                              const sweep_options& options = {}) {
    sweep_state sweep{options};
    swept found = apply_rules(seeds, variables, sweep);
    if (sweep.sequel) sweep.sequel->finish(variables, sweep, found);
    return found;
}

}  // namespace ream::inline REAM_TARGET::detail

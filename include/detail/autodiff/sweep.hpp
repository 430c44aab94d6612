// The sweep: reverse-mode differentiation of a graph. It visits the nodes from youngest to oldest, and the adjoint of
// each builds more nodes. It knows no element types and computes no numbers.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>

#include "../graph/leaves.hpp"
#include "../graph/walk.hpp"
#include "cotangent_sum.hpp"
#include "probe_site.hpp"

namespace ream::inline REAM_TARGET::detail {

/// `transpose` is the sweep of forward mode (pushforward.hpp). It goes through a pullback, and its only variables are
/// the cotangents that the pullback was given.
enum class sweep_goal : bool { gradient, transpose };

/// Where a sweep starts: an output of the function, and the cotangent of that output.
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
    /// In the body of a loop, the cotangents that come from other steps or from outside the loop. Otherwise empty.
    std::span<const value> handed_in{};
    /// The swept graph holds a derivative, or is the body of a loop in a graph that holds one.
    bool is_higher_order = false;
    /// The result may be differentiated in turn.
    bool has_next_order = false;
    /// If set, adjoints record here the kinks that they meet (kinks.hpp).
    met_kinks* kinks = nullptr;
    /// If set, this is the sweep that probes transpose, and it records here the values that they may move (probes.hpp).
    pooled_vector<probe_site>* sites = nullptr;
    /// How many outer sweeps are waiting for this one, to find their limits at poles (poles.hpp).
    int depth = 0;
    /// The sweep only asks whether the seeded outputs change at all. So a kink or a guard, whose usual derivative is
    /// zero, must not hide a change.
    bool finds_any_change = false;

    [[nodiscard]] bool is_in_loop() const noexcept { return !handed_in.empty(); }
};

/// The result of a sweep. For each variable it holds the cotangent, which is empty if no output depends on that
/// variable, and the algebra for its element type.
struct swept {
    pooled_vector<value> gradients;
    pooled_vector<const cotangent_algebra*> algebras;
};

/// Work that adjoints leave until the whole graph has been swept, namely the limits at poles. It is virtual so that
/// only a program with such an adjoint compiles it.
class sweep_sequel {
public:
    sweep_sequel() = default;
    sweep_sequel(const sweep_sequel&) = delete;
    sweep_sequel& operator=(const sweep_sequel&) = delete;
    virtual ~sweep_sequel() = default;
    virtual void finish(std::span<const value> variables, const sweep_options& options, swept& found) = 0;
};

/// The options of a sweep, and its sequel. An adjoint that sweeps a graph of its own may share this state with it.
struct sweep_state : sweep_options {
    std::unique_ptr<sweep_sequel> sequel{};
};

/// What an adjoint is given: its node, and the cotangents of the node's outputs. `sums` collects the cotangent of each
/// differentiated input, and is null for an input that needs none.
class backward_step {
public:
    const node& n;
    std::span<const value> cotangents;
    std::span<cotangent_sum* const> sums;
    sweep_state& sweep;

    [[nodiscard]] bool wants(std::int64_t input) const noexcept { return sums[input] != nullptr; }
    [[nodiscard]] const value& input(std::int64_t i) const noexcept { return differentiated_inputs(n)[i]; }
};

/// Runs the adjoints from the seeds back to the `variables`, and no further. The caller must finish any sequel.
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
        // The value depends on a variable, and its element type has gradients.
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

/// A whole sweep, with its sequel.
template <prebuildable = prebuildable{}>
[[nodiscard, gnu::noinline]] swept sweep_back(std::span<const seed> seeds, std::span<const value> variables,
                                              const sweep_options& options = {}) {
    sweep_state sweep{options};
    swept found = apply_rules(seeds, variables, sweep);
    if (sweep.sequel) sweep.sequel->finish(variables, sweep, found);
    return found;
}

}  // namespace ream::inline REAM_TARGET::detail

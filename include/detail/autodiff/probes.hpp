// How some cotangents respond when the values at poles are moved, all at once. That is forward mode from inside the
// graph, so one sweep from the cotangents is transposed for each probe.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "../graph/fingerprints.hpp"
#include "../graph/subgraph.hpp"
#include "generic.hpp"
#include "sweep.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// The cotangent of a value that a function of some `kind` computes from `source`, and the tangent of that.
struct watched_cotangent {
    value source, tangent, cotangent;
    const cotangent_algebra* algebra;
    int kind;
    /// The value itself, if its own response is wanted in the body of a loop.
    value result{};
};

/// Builds the values at some places again, with replacements for some old values. Empty ones stay so.
[[gnu::noinline]] inline void build_again(std::span<value* const> places, std::span<const value> old,
                                          pooled_vector<value> replacements) {
    if (old.empty()) return;
    pooled_vector<value> results;
    for (const value* place : places) {
        if (*place) results.push_back(*place);
    }
    results = subgraph(old, results).call(std::move(replacements));
    const value* next = results.data();
    for (value* place : places) {
        if (*place) *place = *next++;
    }
}

class probes {
public:
    /// Only what depends on the variables of the sweep that asks is moved.
    [[gnu::noinline]] probes(std::span<const watched_cotangent> watched, std::span<const value> variables,
                             const sweep_options& asking) {
        pooled_vector<seed> seeds;
        for (const watched_cotangent& w : watched) {
            generic_.push_back(make_constant(make_generic(w.cotangent.type(), generic_.size())));
            seeds.push_back({w.cotangent, generic_.back(), w.algebra});
        }
        for (const watched_cotangent& w : watched) {
            if (!asking.is_in_loop()) break;
            generic_.push_back(make_constant(make_generic(w.cotangent.type(), generic_.size())));
            if (w.result) seeds.push_back({w.result, generic_.back(), w.algebra});
        }
        pooled_vector<value> reached(variables.begin(), variables.end());
        for (const value& v : asking.handed_in) {
            if (v.type().element.is_inexact() && std::find(reached.begin(), reached.end(), v) == reached.end())
                reached.push_back(v);
        }
        const swept found =
            sweep_back(seeds, reached, {.oldest = asking.oldest, .sites = &sites_, .depth = asking.depth + 1});
        for (std::size_t i = 0; i < reached.size(); ++i) {
            const bool is_handed_in =
                std::find(asking.handed_in.begin(), asking.handed_in.end(), reached[i]) != asking.handed_in.end();
            if (asking.is_in_loop() && found.gradients[i])
                add_outside(reached[i], found.gradients[i], found.algebras[i], is_handed_in);
        }
        identify(watched, std::max(asking.oldest, first_birth(reached)));
    }

    /// The tangent of a watched cotangent, or in a loop of a result, which count on from those. Empty if nothing that
    /// the probe moves reaches it.
    [[nodiscard, gnu::noinline]] value response(probe which, std::size_t watched) {
        pooled_vector<value>& all = responses_[static_cast<std::size_t>(which)];
        if (!all.empty()) return all[watched];
        pooled_vector<seed> seeds;
        for (std::size_t i = 0; i < sites_.size(); ++i) {
            probe_site& site = sites_[i];
            value step = site.step(which);
            if (!step) continue;
            if (which >= probe::moduli_check) step = site.algebra->scale(step, factors(i, which, step.type()));
            seeds.push_back({site.cotangent, step, site.algebra});
        }
        all = sweep_back(seeds, generic_, {sweep_goal::transpose}).gradients;
        return all[watched];
    }

    /// The response to `spectra_check`, with every spectrum moved by about its rounding error.
    [[nodiscard, gnu::noinline]] value response_nearby(std::size_t watched) {
        if (nearby_.empty()) {
            static_cast<void>(response(probe::spectra_check, watched));
            move_spectra(nearby_ = responses_[static_cast<std::size_t>(probe::spectra_check)]);
        }
        return nearby_[watched];
    }

    /// Whether two watched values are one, written twice.
    [[nodiscard]] bool are_twins(std::span<const watched_cotangent> watched, std::int64_t i,
                                 std::int64_t j) const noexcept {
        const fingerprint *sources = sources_.data() + sites_.size(), *tangents = sources + std::ssize(watched);
        return sources[i].digest == sources[j].digest && tangents[i].digest == tangents[j].digest &&
               watched[i].kind == watched[j].kind && watched[i].cotangent.shape() == watched[j].cotangent.shape();
    }

    /// What a check multiplies the step of a watched value by.
    [[nodiscard]] value factors_of(std::size_t watched, probe check, const result_type& type) const {
        return factors(sites_.size() + watched, check, type);
    }

private:
    [[gnu::noinline]] void move_spectra(pooled_vector<value>& responses) const {
        pooled_vector<value> old, replacements;
        for (const probe_site& site : sites_) {
            if (!site.nearby.old) continue;
            old.push_back(site.nearby.old);
            replacements.push_back(site.nearby.replacement);
        }
        pooled_vector<value*> places;
        for (value& response : responses) places.push_back(&response);
        build_again(places, old, std::move(replacements));
    }

    /// A cotangent that is zero must move too, and a large one by enough to be seen beside its own terms.
    void add_outside(const value& given, const value& cotangent, const cotangent_algebra* algebra, bool is_handed_in) {
        for (const value& step : {given, make_generic(given.type(), sites_.size())}) {
            sites_.push_back({given, cotangent, algebra});
            sites_.back().step(probe::outside) = step;
            if (is_handed_in) sites_.back().step(probe::handed_in) = step;
        }
    }

    /// Finds the fingerprint of every source. Rounding before a pole is left out, as it only moves the point.
    [[gnu::noinline]] void identify(std::span<const watched_cotangent> watched, std::uint64_t oldest) {
        pooled_vector<value> roots;
        for (const probe_site& site : sites_) roots.push_back(site.source);
        for (const watched_cotangent& w : watched) roots.push_back(w.source);
        for (const watched_cotangent& w : watched) roots.push_back(w.tangent);
        const graph_walk walk(roots, evaluated_inputs, oldest);
        const pooled_vector<fingerprint> all = fingerprints_of(walk);
        for (std::int64_t i = 0; i < std::ssize(roots); ++i) sources_.push_back(all.data()[walk.root(i)]);

        constexpr char is_source = 1, follows_source = 2;
        pooled_vector<char> follows_pole(all.size());
        for (std::int64_t i = 0; i < std::ssize(watched); ++i)
            follows_pole.data()[walk.root(std::ssize(sites_) + i)] = is_source;
        for (std::int64_t i = 0; i < std::ssize(sites_); ++i) {
            if (sites_.data()[i].step(probe::spectra_check)) follows_pole.data()[walk.root(i)] = is_source;
        }
        for (const auto& entry : walk.entries()) {
            const auto inputs = walk.inputs(entry);
            if (std::any_of(inputs.begin(), inputs.end(), [&](int id) { return follows_pole.data()[id] != 0; }))
                std::fill_n(follows_pole.begin() + entry.first_value, std::ssize(entry.n->outputs()), follows_source);
        }
        for (std::int64_t i = 0; i < std::ssize(sites_); ++i) {
            if (follows_pole.data()[walk.root(i)] != follows_source) sites_.data()[i].step(probe::rounding) = {};
        }
    }

    /// Values that are computed alike are one value to a check, and must move alike.
    [[nodiscard, gnu::noinline]] value factors(std::size_t source, probe which, const result_type& type) const {
        constexpr std::int64_t most_rows_rounded_apart = 64;
        const axis_set few_rows = rows(type.shape) <= most_rows_rounded_apart ? only(row_axis) : 0;
        const bool is_check = which == probe::moduli_check || which == probe::spectra_check;
        // A spectrum is a column, whichever way its matrix repeats.
        const fingerprint& f = sources_[source];
        const axis_set varying = is_check ? f.varying | (cols(type.shape) == 1 ? only(row_axis) : 0) : few_rows;
        return make_generic({collapsed(type.shape, ~varying), type.element}, is_check ? f.digest >> 40 : source);
    }

    pooled_vector<value> generic_;
    pooled_vector<probe_site> sites_;
    /// Of the sources of the sites, of those of the watched cotangents, and of their tangents.
    pooled_vector<fingerprint> sources_;
    std::array<pooled_vector<value>, probe_count> responses_;
    pooled_vector<value> nearby_;
};

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

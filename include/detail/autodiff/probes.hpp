// Probes find how some cotangents respond when the values at poles are all moved at once: see poles.hpp.
// That is forward mode, but from inside the graph. So one sweep goes back from the watched cotangents and records the
// sites that can be moved, and each probe transposes that sweep.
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

/// A cotangent whose response is wanted. It belongs to a value that some function computes from `source`. `tangent` is
/// the tangent of `source`, and `kind` is a number that tells that function from the others with poles.
struct watched_cotangent {
    value source, tangent, cotangent;
    const cotangent_algebra* algebra;
    int kind;
    /// The value itself. It is set only if, in the body of a loop, the value's own response is wanted too.
    value result{};
};

/// Builds the value at each of the `places` again, with `replacements` in place of the `old` values that it depends on.
/// An empty place stays empty.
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

/// The probes of one sweep. The nodes of each probe are built when a response to it is first asked for.
class probes {
public:
    /// `variables` and `asking` belong to the sweep that met the poles. Only what depends on the variables is moved.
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

    /// The tangent of a watched cotangent under a probe. Empty if nothing that the probe moves reaches that cotangent.
    /// With n watched cotangents, in the body of a loop, the index n + i gives the tangent of the i-th `result`.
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

    /// Whether two watched values come from the same expression, written twice.
    [[nodiscard]] bool are_twins(std::span<const watched_cotangent> watched, std::int64_t i,
                                 std::int64_t j) const noexcept {
        const fingerprint *sources = sources_.data() + sites_.size(), *tangents = sources + std::ssize(watched);
        return sources[i].digest == sources[j].digest && tangents[i].digest == tangents[j].digest &&
               watched[i].kind == watched[j].kind && watched[i].cotangent.shape() == watched[j].cotangent.shape();
    }

    /// The generic numbers by which a checking probe multiplies the step of a watched value.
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

    /// Makes two sites of a value that the body of a loop is given. A step in proportion to the value shows beside the
    /// value's own terms even if those are large, and a generic step moves a value that is zero.
    void add_outside(const value& given, const value& cotangent, const cotangent_algebra* algebra, bool is_handed_in) {
        for (const value& step : {given, make_generic(given.type(), sites_.size())}) {
            sites_.push_back({given, cotangent, algebra});
            sites_.back().step(probe::outside) = step;
            if (is_handed_in) sites_.back().step(probe::handed_in) = step;
        }
    }

    /// Fills `sources_`. It also keeps the rounding probe off the values that do not follow a pole, since rounding
    /// before a pole only moves the point.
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

    /// The generic numbers that multiply the step of a source. A check draws them by the source's fingerprint, since
    /// values that are computed alike are equal and must move alike.
    [[nodiscard, gnu::noinline]] value factors(std::size_t source, probe which, const result_type& type) const {
        constexpr std::int64_t most_rows_rounded_apart = 64;
        const axis_set few_rows = rows(type.shape) <= most_rows_rounded_apart ? only(row_axis) : 0;
        const bool is_check = which == probe::moduli_check || which == probe::spectra_check;
        // The values of a spectrum form a column. They need a factor each, even if the matrix repeats along its rows.
        const fingerprint& f = sources_[source];
        const axis_set varying = is_check ? f.varying | (cols(type.shape) == 1 ? only(row_axis) : 0) : few_rows;
        return make_generic({collapsed(type.shape, ~varying), type.element}, is_check ? f.digest >> 40 : source);
    }

    pooled_vector<value> generic_;
    pooled_vector<probe_site> sites_;
    /// The fingerprints of the sites' sources, then of the watched sources, then of the watched tangents.
    pooled_vector<fingerprint> sources_;
    std::array<pooled_vector<value>, probe_count> responses_;
    pooled_vector<value> nearby_;
};

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

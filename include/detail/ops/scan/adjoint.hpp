// The adjoint of a loop is a loop in the other direction. Each step takes the carries that the forward step started
// from, runs that step again, and pulls the cotangents back through it. The cotangents of captured values are added up
// in extra carries.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

#include "../../autodiff/generic.hpp"
#include "../../autodiff/rule.hpp"
#include "op.hpp"
#include "taken_adjoint.hpp"

namespace ream::inline REAM_TARGET::detail {

/// If one step's gradient of a small shared matrix is a sum over the batch, returns the terms of that sum. The loop
/// then keeps a total for each item, and adds those totals after the last step. That keeps the items independent, so
/// they can go through the whole loop a few at a time.
[[nodiscard]] inline value before_sum_over_batch(const value& gradient) {
    constexpr std::int64_t most_elements = 64;
    const node& last = gradient.producer();
    const bool drops_unit_axes =
        last.kind() == node_kind::view && differing_axes(last.inputs()[0].shape(), gradient.shape()) == 0 &&
        last.parameters<axis_map>().apply(row_major(nullptr, gradient.shape(), 1), gradient.shape()).is_row_major();
    const node& n = drops_unit_axes ? last.inputs()[0].producer() : last;
    const bool sums_batch = n.kind() == node_kind::sum && (folded_axes(n) & matrix_axes) == 0;
    return sums_batch && gradient.shape().size() <= most_elements ? n.inputs()[0] : gradient;
}

/// Builds a loop that ends early as a loop over loops. Its limit may be far above the steps that it takes, so a
/// gradient could not keep a carry for each allowed step. The inner loop's steps are a power of `gated_segment`, and
/// its own adjoint cuts it again. The total is rounded up, but only items that have already failed take the extra
/// steps.
template <class Space>
[[nodiscard]] value in_gated_segments(const node& n) {
    loop_op inner = n.parameters<loop_op>(), outer = inner;
    const int carries = inner.body->carries;
    for (inner.steps = gated_segment; (outer.steps - 1) / inner.steps >= gated_segment;) inner.steps *= gated_segment;
    outer.steps = (outer.steps - 1) / inner.steps + 1;
    pooled_vector<value> placeholders, results;
    for (int i = 0; i < carries; ++i) placeholders.push_back(make_loop_placeholder(n.inputs()[i].type()));
    const value segment = make_loop<Space>(inner, placeholders, n.inputs().subspan(carries));
    for (int i = 0; i < carries; ++i) results.push_back(segment.sibling(i));
    outer.body =
        std::make_shared<const loop_body>(loop_body{{placeholders, results}, carries, 0, inner.body->algebras});
    return make_loop<Space>(outer, n.inputs().first(carries), outer.body->graph.captures());
}

template <class Space>
struct rule<loop_op, Space> {
    static void apply(backward_step& step);
};

template <class Space>
void rule<loop_op, Space>::apply(backward_step& step) {
    const loop_op& op = step.n.parameters<loop_op>();
    const loop_body& body = *op.body;
    const auto inputs = step.n.inputs();
    if (op.ends_early() && op.steps > gated_segment) {
        const value nest = in_gated_segments<Space>(step.n);
        // The nest has the same carries, but captures each value only once.
        pooled_vector<cotangent_sum*> sums(step.sums.begin(), step.sums.begin() + body.carries);
        for (const value& captured : nest.producer().parameters<loop_op>().body->graph.captures())
            sums.push_back(
                step.sums[std::find(inputs.begin() + body.carries, inputs.end(), captured) - inputs.begin()]);
        backward_step outer{nest.producer(), step.cotangents, sums, step.sweep};
        return apply(outer);
    }
    const int carries = body.carries, looped = carries + body.sequences;
    const int results = static_cast<int>(std::ssize(body.graph.results()));
    const value forward = op.keeps_history
                              ? value(step.n, 0)
                              : make_loop<Space>({op.body, op.steps, op.reversed, true, op.gate, op.filter},
                                                 std::span(inputs).first(looped), std::span(inputs).subspan(looped));

    // The backward loop's carries and sequences. Each has a placeholder in the body, and a value outside it.
    struct bound {
        pooled_vector<value> placeholders, given;
        value add(const value& v, const result_type& type) {
            given.push_back(v);
            return placeholders.emplace_back(make_loop_placeholder(type));
        }
    } carried, sliced;

    // The body is built again on the real captures, and not on placeholders, because an adjoint may look at how its
    // input was made, as that of `solve` does.
    pooled_vector<value> arguments, variables;
    pooled_vector<int> wanted;
    for (int i = 0; i < std::ssize(inputs); ++i) {
        const value sequence = i < carries ? forward.sibling(results + i) : inputs[i];
        arguments.push_back(i < looped ? sliced.add(sequence, step_type(sequence.type())) : inputs[i]);
        if (i < carries ? !inputs[i].type().element.is_inexact() : !step.wants(i)) continue;
        wanted.push_back(i);
        variables.push_back(arguments.back());
    }
    const pooled_vector<value> outputs = body.graph(arguments);

    pooled_vector<seed> seeds;
    for (int j = 0; j < std::ssize(step.cotangents); ++j) {
        const value& g = step.cotangents[j];
        const bool is_history = j >= results;
        const cotangent_algebra* algebra = body.algebras.data()[is_history ? j - results : j];
        const value& output = is_history ? arguments.data()[j - results] : outputs.data()[j];
        if (algebra == nullptr || (j >= carries && !g)) continue;
        seeds.push_back(
            {output,
             j < carries ? carried.add(g ? g : make_zeros(output.type()), output.type()) : sliced.add(g, output.type()),
             algebra});
    }
    pooled_vector<value> handed_in;
    for (const seed& s : seeds) handed_in.push_back(s.cotangent);
    for (int i = 0; i < looped && body.cotangent_sequences >= 0; ++i) {
        if (i < carries || i >= looped - body.cotangent_sequences) handed_in.push_back(arguments.data()[i]);
    }
    pooled_vector<probe_site> inner_sites;
    auto [gradients, found] = sweep_back(seeds, variables,
                                         {.goal = step.sweep.goal,
                                          .oldest = first_birth(std::span(sliced.placeholders)),
                                          .handed_in = std::span(handed_in),
                                          .is_higher_order = step.sweep.is_higher_order,
                                          .has_next_order = step.sweep.has_next_order,
                                          .kinks = step.sweep.kinks,
                                          .sites = step.sweep.sites != nullptr ? &inner_sites : nullptr,
                                          .depth = step.sweep.depth,
                                          .finds_any_change = step.sweep.finds_any_change});

    // The results of the backward body, in order: the cotangents of the carries, the running totals for the captures,
    // the cotangents of the slices, and those of the parts taken from captures. `receivers` names the input of the
    // forward loop that each result goes to.
    pooled_vector<value> made;
    pooled_vector<const cotangent_algebra*> algebras;
    pooled_vector<int> receivers;
    constexpr int nobody = -1;
    const auto give = [&](int receiver, const cotangent_algebra* algebra, const value& result) {
        receivers.push_back(receiver);
        algebras.push_back(algebra);
        made.push_back(result);
    };
    for (std::size_t k = 0; k < wanted.size() && wanted[k] < carries; ++k) {
        give(wanted[k], body.algebras.data()[wanted[k]], gradients[k] ? gradients[k] : make_zeros(variables[k].type()));
    }
    pooled_vector<std::pair<std::size_t, added_part>> taken;
    for (std::size_t k = 0; k < wanted.size(); ++k) {
        if (wanted[k] < looped || !gradients[k]) continue;
        for (const added_part& term : split_off_sparse_terms(gradients[k], *found[k])) taken.emplace_back(k, term);
        if (!gradients[k]) continue;
        gradients[k] = before_sum_over_batch(gradients[k]);
        const result_type& type = gradients[k].type();
        const value total = carried.add(make_zeros(type), type);
        // Kahan's summation: what rounding lost joins the next term.
        const bool compensates = drifts(type, op.steps);
        const value term =
            compensates ? found[k]->add(gradients[k], carried.add(make_zeros(type), type)) : gradients[k];
        const value sum = found[k]->add(total, term);
        give(wanted[k], found[k], sum);
        if (compensates) give(nobody, found[k], found[k]->lost_in(sum, total, term));
    }
    for (std::size_t k = 0; k < wanted.size(); ++k) {
        if (wanted[k] >= carries && wanted[k] < looped && gradients[k]) give(wanted[k], found[k], gradients[k]);
    }
    int next_taken = static_cast<int>(made.size());
    for (const auto& [k, term] : taken) {
        give(nobody, found[k], term.part());
        give(nobody, nullptr, term.indices());
    }
    // A probe cannot move a value inside the body. So the loop outputs a sequence for each pole in the body, which the
    // probe can move in its place. That shows whether a pole outside the loop is coupled to one inside.
    const std::size_t first_site = made.size();
    for (probe_site& site : inner_sites) {
        if (const value& raised = site.step(probe::moduli_check))
            give(nobody, site.algebra, site.algebra->scale(site.cotangent, raised));
    }
    if (made.empty()) return;

    pooled_vector<value> placeholders = carried.placeholders, given = carried.given;
    placeholders.insert(placeholders.end(), sliced.placeholders.begin(), sliced.placeholders.end());
    given.insert(given.end(), sliced.given.begin(), sliced.given.end());
    const auto backward_body =
        std::make_shared<const loop_body>(loop_body{{placeholders, made},
                                                    static_cast<int>(carried.given.size()),
                                                    static_cast<int>(sliced.given.size()),
                                                    algebras,
                                                    static_cast<int>(sliced.given.size()) - looped});
    // The backward loop's first sequences are the forward loop's carries and sequences, and the gate is among them.
    const int gate = op.has_gate() ? backward_body->carries + op.gate : -1;
    const value loop = make_loop<Space>({backward_body, op.steps, !op.reversed, false, gate, op.filter}, given,
                                        backward_body->graph.captures());
    for (const auto& [k, term] : taken) {
        const value parts = loop.sibling(next_taken++), indices = loop.sibling(next_taken++);
        const value flat = make_reshape(operation_of<reshape_op, Space>, indices, shape{indices.shape().size()});
        step.sums[wanted[k]]->add(*found[k], term.over_steps(*found[k], parts, flat));
    }
    for (std::size_t k = 0; k < receivers.size(); ++k) {
        if (receivers[k] != nobody && step.wants(receivers[k]))
            step.sums[receivers[k]]->add(*algebras[k], loop.sibling(static_cast<int>(k)));
        if (k < first_site) continue;
        const value sequence = loop.sibling(static_cast<int>(k));
        step.sweep.sites->emplace_back(probe_site{sequence, sequence, algebras[k]}).step(probe::moduli_check) =
            make_generic(sequence.type(), k);
    }
}

}  // namespace ream::inline REAM_TARGET::detail

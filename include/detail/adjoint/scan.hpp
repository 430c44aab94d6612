// The adjoint of a loop is a loop in the other direction. Each step takes the carry that the forward step started
// from, runs that step again, and pulls the cotangents back through it. Those of captured values add up in carries.
#pragma once

#include "../ops/scan.hpp"
#include "rule.hpp"

namespace ream::detail {

template <class Space>
struct rule<loop_op, Space> {
    static void apply(backward_step& step);
};

template <class Space>
void rule<loop_op, Space>::apply(backward_step& step) {
    const loop_op& op = step.n.parameters<loop_op>();
    const loop_body& body = *op.body;
    const auto inputs = step.n.inputs();
    const int carries = body.carries, looped = carries + body.sequences;
    const int results = static_cast<int>(body.graph.results().count);
    const value forward = op.keeps_history
                              ? value(step.n, 0)
                              : make_loop<Space>({op.body, op.steps, op.reversed, true}, {inputs.data, looped},
                                                 {inputs.data + looped, inputs.count - looped});
    const auto zeros_like = [](const value& v) {
        const unsigned char zero[16] = {};
        return make_filled(v.type(), zero);
    };

    // The backward loop's carries and sequences: a placeholder in its body, and what the loop is given for it.
    struct bound {
        pooled_vector<value> placeholders, given;
        value add(const value& v, const result_type& type) {
            given.push_back(v);
            return placeholders.emplace_back(make_placeholder(type));
        }
    } carried, sliced;

    pooled_vector<value> arguments, variables;
    pooled_vector<int> wanted;
    for (int i = 0; i < inputs.count; ++i) {
        const value sequence = i < carries ? forward.sibling(results + i) : inputs[i];
        arguments.push_back(i < looped ? sliced.add(sequence, step_type(sequence.type()))
                                       : make_placeholder(inputs[i].type()));
        if (i < carries ? !inputs[i].type().element.inexact : !step.wants(i)) continue;
        wanted.push_back(i);
        variables.push_back(arguments.back());
    }
    const pooled_vector<value> outputs = body.graph(list_of(arguments));

    pooled_vector<seed> seeds;
    for (int j = 0; j < step.cotangents.count; ++j) {
        const value& g = step.cotangents[j];
        const bool is_history = j >= results;
        const cotangent_algebra* algebra = body.algebras.data()[is_history ? j - results : j];
        const value& output = is_history ? arguments.data()[j - results] : outputs.data()[j];
        if (algebra == nullptr || (j >= carries && !g)) continue;
        seeds.push_back(
            {output,
             j < carries ? carried.add(g ? g : zeros_like(output), output.type()) : sliced.add(g, output.type()),
             algebra});
    }
    pooled_vector<const cotangent_algebra*> found;
    const auto gradients = sweep_back(list_of(seeds), list_of(variables), &found, step.goal);

    // The backward body's results: the carries' cotangents, the running totals, and then the slices' cotangents.
    pooled_vector<value> made;
    pooled_vector<const cotangent_algebra*> algebras;
    pooled_vector<int> receivers;
    for (const auto& [first, last] :
         {std::pair<int, std::int64_t>{0, carries}, {looped, inputs.count}, {carries, looped}}) {
        for (std::size_t k = 0; k < wanted.size(); ++k) {
            const int i = wanted[k];
            if (i < first || i >= last || (i >= carries && !gradients[k])) continue;
            receivers.push_back(i);
            algebras.push_back(i < carries ? body.algebras.data()[i] : found[k]);
            made.push_back(gradients[k] ? gradients[k] : zeros_like(variables[k]));
            if (i >= looped)
                made.back() = found[k]->add(carried.add(zeros_like(inputs[i]), inputs[i].type()), made.back());
        }
    }
    if (made.empty()) return;

    // The forward captures were placeholders only to be differentiated. The real ones take their place.
    pooled_vector<value> placeholders = carried.placeholders, given = carried.given;
    placeholders.insert(placeholders.end(), sliced.placeholders.begin(), sliced.placeholders.end());
    given.insert(given.end(), sliced.given.begin(), sliced.given.end());
    pooled_vector<value> all = placeholders, actual = placeholders;
    all.insert(all.end(), arguments.begin() + looped, arguments.end());
    actual.insert(actual.end(), inputs.begin() + looped, inputs.end());
    const subgraph open(list_of(all), list_of(made));
    actual.insert(actual.end(), open.captures().begin(), open.captures().end());
    made = open(list_of(actual));

    const auto backward_body = std::make_shared<const loop_body>(loop_body{{list_of(placeholders), list_of(made)},
                                                                           static_cast<int>(carried.given.size()),
                                                                           static_cast<int>(sliced.given.size()),
                                                                           algebras});
    const value loop = make_loop<Space>({backward_body, op.steps, !op.reversed, false}, list_of(given),
                                        backward_body->graph.captures());
    for (std::size_t k = 0; k < receivers.size(); ++k) {
        if (step.wants(receivers[k])) step.sums[receivers[k]]->add(*algebras[k], loop.sibling(static_cast<int>(k)));
    }
}

}  // namespace ream::detail

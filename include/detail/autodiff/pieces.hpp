// Builds the smooth pieces of a function on two opposite sides of a point, and sweeps through them: see kinks.hpp.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>

#include "../graph/loop.hpp"
#include "generic.hpp"
#include "kinks.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

/// Builds the first `forms` forms of a result by `make(inputs in that form, form)`. The other forms, and any whose
/// inputs are those of form 0, share the result of form 0.
template <class Make>
[[nodiscard]] sided_value in_each_form(std::span<const sided_value> inputs, std::size_t forms, const Make& make) {
    sided_value y;
    pooled_vector<value> own;
    for (std::size_t form = 0; form < sided_value::forms; ++form) {
        const auto differs = [&](const sided_value& x) { return x.as[form] != x.as[0]; };
        own.clear();
        for (const sided_value& x : inputs) own.push_back(x.as[form]);
        const bool is_new = form == 0 || (form < forms && std::any_of(inputs.begin(), inputs.end(), differs));
        y.as[form] = is_new ? make(own, form) : y.as[0];
    }
    return y;
}

/// Builds a graph again in all four forms, with each kink replaced by its pieces.
class piece_builder {
public:
    explicit piece_builder(const met_kinks& kinks) noexcept
        : rules_(std::span(kinks.rules)), has_two_sides_(kinks.has_two_sides) {}

    /// Returns the forms of each result. Nearby values are built only up to the last kink, unless `ends_nearby` asks
    /// for those of the results.
    [[nodiscard, gnu::noinline]] pooled_vector<sided_value> through(const subgraph& graph,
                                                                    std::span<const sided_value> arguments,
                                                                    bool ends_nearby) const {
        const auto nodes = graph.nodes();
        auto kinks_left = std::count_if(nodes.begin(), nodes.end(), [&](const node* n) { return has_kink(*n); });
        return graph.replay(arguments, [&](const node& n, std::span<const sided_value> inputs, auto& made) {
            const bool is_nearby = ends_nearby || kinks_left > 0;
            kinks_left -= has_kink(n) ? 1 : 0;
            if (n.kind() == node_kind::loop) return add_loop(n, inputs, is_nearby, made);
            const sided_value y = again(n, inputs, is_nearby);
            for (int j = 0; j < std::ssize(n.outputs()); ++j) {
                for (value& v : made.emplace_back(y).as) v = v.sibling(j);
            }
            sided_value& first = made.end()[-std::ssize(n.outputs())];
            first.has_one_piece = !has_two_sides_;
            if (const kink_rule* rule = rule_for(n)) rule->resolve(n, inputs, first);
            if (first.has_one_piece) first.as[1] = first.as[0];
        });
    }

private:
    [[nodiscard]] const kink_rule* rule_for(const node& n) const noexcept {
        const auto found = std::find_if(rules_.begin(), rules_.end(), [&](const auto& r) { return r.op == &n.op(); });
        return found != rules_.end() && n.rule() != nullptr ? &*found : nullptr;
    }

    [[nodiscard]] bool has_kink(const node& n) const {
        if (n.kind() != node_kind::loop) return rule_for(n) != nullptr;
        const auto nodes = n.parameters<loop_op>().body->graph.nodes();
        return std::any_of(nodes.begin(), nodes.end(), [&](const node* inner) { return has_kink(*inner); });
    }

    /// Builds one node in each form. The user did not ask for the nearby points, so nothing may fail there: matrix
    /// nodes are silent, and `take` keeps the indices that it has at the point.
    [[nodiscard, gnu::noinline]] static sided_value again(const node& n, std::span<const sided_value> inputs,
                                                          bool is_nearby) {
        const bool moves = is_nearby && (n.kind() != node_kind::constant || n.op().role == node_role::hidden_argument);
        const auto make = [&](pooled_vector<value>& own, std::size_t form) {
            const bool is_near = form >= sided_value::sides;
            if (is_near && n.kind() == node_kind::indexed) own.back() = inputs.end()[-1].as[0];
            if (std::equal(own.begin(), own.end(), n.inputs().begin())) return value(n, 0);
            value made = n.with_inputs(own);
            if (is_near && n.kind() == node_kind::matrix) made.producer().parameters<failure_label>().silent = true;
            return made;
        };
        return in_each_form(inputs, moves ? sided_value::forms : sided_value::sides, make);
    }

    /// Builds a loop node in each form. One loop carries all the forms, with those of each operand side by side.
    [[gnu::noinline]] void add_loop(const node& n, std::span<const sided_value> inputs, bool is_nearby,
                                    pooled_vector<sided_value>& made) const {
        loop_op op = n.parameters<loop_op>();
        const loop_body& old = *op.body;
        const int looped = old.carries + old.sequences;
        pooled_vector<std::size_t> forms{0};
        if ((has_two_sides_ && has_kink(n)) ||
            std::any_of(inputs.begin(), inputs.end(), std::mem_fn(&sided_value::has_sides)))
            forms.push_back(1);
        if (is_nearby) forms.insert(forms.end(), {sided_value::sides, sided_value::sides + 1});

        pooled_vector<sided_value> arguments(inputs.begin(), inputs.end());
        pooled_vector<value> placeholders, given;
        int cotangent_sequences = std::min(old.cotangent_sequences, 0);
        for (int i = 0; i < looped; ++i) {
            sided_value& argument = arguments.data()[i];
            if (i == n.parameters<loop_op>().gate) op.gate = static_cast<int>(given.size());
            for (const std::size_t form : forms) {
                const value& x = inputs[i].as[form];
                if (i >= old.carries && form > 0 && x == inputs[i].as[0]) continue;
                given.push_back(form < sided_value::sides ? x : make_constant(x));
                placeholders.push_back(make_loop_placeholder(i < old.carries ? x.type() : step_type(x.type())));
                if (form == 0) argument = sided_value::everywhere(placeholders.back());
                argument.as[form] = placeholders.back();
                cotangent_sequences += i >= looped - old.cotangent_sequences ? 1 : 0;
            }
        }

        const pooled_vector<sided_value> ends = through(old.graph, arguments, is_nearby);
        pooled_vector<value> results;
        pooled_vector<const cotangent_algebra*> algebras;
        for (std::size_t j = 0; j < ends.size(); ++j) {
            for (const std::size_t form : forms) {
                results.push_back(form < sided_value::sides ? ends[j].as[form] : make_constant(ends[j].as[form]));
                algebras.push_back(old.algebras[j]);
            }
        }
        const int carries = old.carries * static_cast<int>(forms.size());
        op.body = std::make_shared<const loop_body>(loop_body{
            {placeholders, results}, carries, static_cast<int>(given.size()) - carries, algebras, cotangent_sequences});
        const value loop = make_loop_node(n.op(), n.rule(), op, given, op.body->graph.captures());
        for (int next = 0; next < std::ssize(loop.producer().outputs());) {
            sided_value& y = made.emplace_back(sided_value::everywhere(loop.sibling(next)));
            for (const std::size_t form : forms) y.as[form] = loop.sibling(next++);
        }
    }

    std::span<const kink_rule> rules_;
    bool has_two_sides_;
};

/// The nearby point on one side of x. A piece is smooth, so the step can be long enough that its square is not lost to
/// rounding beside a constant. All items move nearly alike, so that equal items choose equal sides.
[[nodiscard, gnu::noinline]] inline value moved_aside(const value& x, const cotangent_algebra& algebra,
                                                      std::uint64_t stream, double sign) {
    const bool is_single = x.type().element.is_single_precision();
    const result_type matrix{collapsed(x.shape(), ~matrix_axes), x.type().element};
    value step = make_generic(matrix, 2 * stream, sign * (is_single ? 0x1p-4 : 0x1p-10));
    if (batch_size(x.shape()) > 1)
        step = algebra.add(make_generic(x.type(), 2 * stream + 1, sign * (is_single ? 0x1p-8 : 0x1p-18)), step);
    return make_constant(algebra.nudge(x, step));
}

[[nodiscard]] inline value halved(const value& x, const cotangent_algebra& algebra) {
    const float narrow[] = {0.5F, 0};
    const double wide[] = {0.5, 0};
    const element_type element = x.type().element;
    const void* half = element.is_single_precision() ? static_cast<const void*>(narrow) : wide;
    return algebra.scale(x, make_filled({{}, element}, half));
}

/// The mean of the gradients of the pieces on the two sides.
[[nodiscard, gnu::noinline]] inline swept sweep_pieces(std::span<const seed> seeds, std::span<const value> variables,
                                                       const swept& plain, const met_kinks& kinks) {
    const derivative_scope values(false);
    pooled_vector<value> outputs;
    for (const seed& s : seeds) outputs.push_back(s.output);
    const subgraph function(variables, outputs);
    pooled_vector<sided_value> arguments;
    for (std::size_t i = 0; i < plain.algebras.size(); ++i) {
        sided_value& x = arguments.emplace_back(sided_value::everywhere(variables.data()[i]));
        for (std::size_t side = 0; side < sided_value::sides && plain.algebras[i] != nullptr; ++side)
            x.as[sided_value::sides + side] = moved_aside(x.as[0], *plain.algebras[i], i, side == 0 ? 1 : -1);
    }
    for (const value& v : function.captures()) arguments.push_back(sided_value::everywhere(v));
    const pooled_vector<sided_value> ends = piece_builder(kinks).through(function, arguments, false);

    const derivative_scope derivative(true);
    pooled_vector<seed> shares;
    for (std::size_t i = 0; i < ends.size(); ++i) {
        const seed& s = seeds.data()[i];
        const value share = ends[i].has_sides() ? halved(s.cotangent, *s.algebra) : s.cotangent;
        shares.push_back({ends[i].as[0], share, s.algebra});
        if (ends[i].has_sides()) shares.push_back({ends[i].as[1], share, s.algebra});
    }
    return sweep_back(shares, variables, {.has_next_order = true});
}

/// Called by the adjoint of an operation such as `where`, which needs no pieces itself, but must follow the sides if
/// another operation gives the function any.
[[gnu::noinline]] inline void note_follower(backward_step& step, decltype(kink_rule::resolve) resolve) {
    met_kinks* kinks = step.sweep.kinks;
    const auto is_own = [&](const kink_rule& rule) { return rule.op == &step.n.op(); };
    if (kinks != nullptr && std::none_of(kinks->rules.begin(), kinks->rules.end(), is_own))
        kinks->rules.push_back({&step.n.op(), resolve});
}

/// Called by the adjoint of an operation with a kink. The function is then swept again on both sides.
inline void note_kink(backward_step& step, decltype(kink_rule::resolve) resolve) {
    note_follower(step, resolve);
    if (step.sweep.kinks == nullptr) return;
    step.sweep.kinks->sweep_pieces = &sweep_pieces;
    step.sweep.kinks->has_two_sides = true;
}

/// Called by the adjoint of a norm. A norm finds its limit by probes, and needs nearby values only in a loop.
inline void note_norm(backward_step& step, decltype(kink_rule::resolve) resolve) {
    note_follower(step, resolve);
    if (step.sweep.kinks != nullptr && step.sweep.is_in_loop()) step.sweep.kinks->sweep_pieces = &sweep_pieces;
}

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

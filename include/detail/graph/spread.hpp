// Maps a subgraph over a batch, as `vmap` does in JAX: builds it again for arguments that have gained batch axes.
// `batched` uses it, and so does `scan` to give each item a copy of a shared carry.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>

#include "loop.hpp"
#include "parameters.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Every value that depends on such an argument gains the batch too. Each of its items is what the old node would have
/// made of that item's arguments. Nodes other than loops keep their adjoints.
class spreading {
public:
    /// The node at which building stopped, since it would have mixed the items. Null if there was none.
    const node* obstacle = nullptr;

    /// Only the batch axes of `batch` are used, and not its rows and columns.
    explicit spreading(const shape& batch) : batch_(batch), axes_(long_axes(batch) & ~matrix_axes) {}
    spreading(const spreading&) = delete;
    spreading& operator=(const spreading&) = delete;
    virtual ~spreading() = default;

    [[nodiscard]] bool lacks_batch(const shape& s) const noexcept { return axes_ != 0 && (long_axes(s) & axes_) == 0; }

    [[nodiscard]] shape with_batch(const shape& s) const {
        if (!lacks_batch(s)) return s;
        return shape_from(std::max(s.rank(), batch_.rank()),
                          [&](int axis) { return extent(contains(axes_, axis) ? batch_ : s, axis); });
    }

    /// x, broadcast to the batch if it lacks it. Empty if that cannot be done.
    [[nodiscard]] value for_each_item(const value& x) const {
        return lacks_batch(x.shape()) ? broadcast(x, with_batch(x.shape())) : x;
    }

    /// Builds the results, given an argument for each placeholder and each capture. An `obstacle` makes them invalid.
    [[nodiscard, gnu::noinline]] pooled_vector<value> operator()(const subgraph& graph,
                                                                 std::span<const value> arguments) {
        return graph.replay(arguments, [&](const node& n, std::span<const value> inputs, pooled_vector<value>& slots) {
            const std::size_t end = slots.size() + static_cast<std::size_t>(std::ssize(n.outputs()));
            if (obstacle == nullptr && !rebuild(n, inputs, slots) && obstacle == nullptr) obstacle = &n;
            slots.resize(end);
        });
    }

protected:
    [[nodiscard]] virtual value broadcast(const value& x, const shape& s) const { return make_view(x, {}, s, nullptr); }
    /// Whether a node may be built again, now that one of its inputs has gained the batch.
    [[nodiscard]] virtual bool may_spread(const node& n, std::span<const value> /*given*/) const {
        return n.kind() != node_kind::opaque;
    }

    /// Whether a node broadcasts its inputs itself. Any other node may rely on all its inputs having the same batch.
    [[nodiscard]] static bool takes_shared_inputs(const node& n) noexcept {
        return n.kind() == node_kind::map || n.kind() == node_kind::indexed || n.op().role == node_role::product ||
               n.op().role == node_role::column_solve;
    }

private:
    [[nodiscard]] bool rebuild(const node& n, std::span<const value> given, pooled_vector<value>& slots) {
        const auto same_shape = [](const value& a, const value& b) { return a.shape() == b.shape(); };
        const bool is_unchanged = std::equal(given.begin(), given.end(), n.inputs().begin(), same_shape);
        if (!is_unchanged && !may_spread(n, given)) return false;
        if (!is_unchanged && n.kind() == node_kind::loop) return spread_loop(n, given, slots);
        const value made = is_unchanged                  ? n.with_inputs(given)
                           : keeps_items_apart(n, given) ? spread(n, given)
                                                         : value();
        for (int j = 0; made && j < std::ssize(n.outputs()); ++j) slots.push_back(made.sibling(j));
        return static_cast<bool>(made);
    }

    [[nodiscard]] bool keeps_items_apart(const node& n, std::span<const value> given) const {
        const auto has_whole_batch = [&](const result_type& type) {
            return (differing_axes(with_batch(type.shape), batch_) & axes_) == 0;
        };
        const auto was_shared = [&](const value& x) { return lacks_batch(x.shape()); };
        const shape &from = n.inputs()[0].shape(), &to = n.outputs()[0].shape;
        if (!std::all_of(n.outputs().begin(), n.outputs().end(), has_whole_batch)) return false;
        switch (n.kind()) {
            case node_kind::view: return (n.parameters<axis_map>().drivers() & axes_) == 0;
            case node_kind::reshape: return (long_axes(from) | long_axes(to)) < only(std::countr_zero(axes_));
            case node_kind::scatter:
                return lacks_batch(to) && std::all_of(n.inputs().begin(), n.inputs().end(), was_shared);
            case node_kind::indexed:
                return !contains(axes_, indexed_axis(n)) && given[1].shape() == n.inputs()[1].shape();
            default: return n.kind() != node_kind::recast && !(is_reduction(n) && (folded_axes(n) & axes_) != 0);
        }
    }

    [[nodiscard]] value spread(const node& n, std::span<const value> given) const {
        pooled_vector<value> inputs;
        for (const value& x : given) {
            if (!inputs.emplace_back(takes_shared_inputs(n) ? x : for_each_item(x))) return {};
        }
        pooled_vector<result_type> outputs;
        for (const result_type& type : n.outputs()) outputs.push_back({with_batch(type.shape), type.element});
        value made = n.with_inputs(inputs, outputs);
        const node& fresh = made.producer();
        if (n.kind() == node_kind::view) follow_batch(fresh.parameters<axis_map>());
        for (std::int64_t i = 0; i < std::ssize(given) && n.kind() == node_kind::scatter; ++i)
            follow_batch(const_cast<axis_map&>(fresh.parameters<scatter_header>().place(i)));
        return made;
    }

    void follow_batch(axis_map& map) const noexcept {
        for (int axis = first_batch_axis; axis < max_rank; ++axis) {
            if (!contains(axes_, axis)) continue;
            map.driver[axis] = axis;
            map.start[axis] = 0;
            map.step[axis] = 1;
        }
    }

    /// A view of a sequence with its steps moved from one axis to another. A loop needs the steps along the first axis,
    /// outside the new batch.
    [[nodiscard]] static value with_steps_moved(const value& sequence, int from, int to, const shape& s) {
        axis_map map;
        map.driver[to] = axis_map::fixed;
        map.driver[from] = to;
        return make_view(sequence, map, s, nullptr);
    }

    /// Spreads a loop, in which every carry gains the batch. The new loop and its views have no adjoints.
    [[nodiscard]] bool spread_loop(const node& n, std::span<const value> given, pooled_vector<value>& slots) {
        loop_op op = n.parameters<loop_op>();
        const int carries = op.body->carries, looped = carries + op.body->sequences;
        pooled_vector<value> inputs, arguments;
        for (int i = 0; i < looped; ++i) {
            value x = i < carries ? for_each_item(given[i]) : given[i];
            if (const result_type& old = n.inputs()[i].type(); i >= carries && x.shape() != old.shape) {
                const shape step = with_batch(step_type(old).shape);
                x = with_steps_moved(x, old.shape.rank() - 1, step.rank(), sequence_shape(step, op.steps));
            }
            arguments.push_back(make_loop_placeholder(i < carries ? x.type() : step_type(x.type())));
            inputs.push_back(x);
        }
        arguments.insert(arguments.end(), given.begin() + looped, given.end());
        pooled_vector<value> results = (*this)(op.body->graph, arguments);
        if (obstacle != nullptr) return false;
        for (int j = 0; j < carries; ++j) results.data()[j] = for_each_item(results.data()[j]);
        op.body = std::make_shared<const loop_body>(
            loop_body{{std::span(arguments.data(), looped), results}, carries, op.body->sequences, op.body->algebras});
        const value loop = make_loop_node(n.op(), nullptr, op, inputs, op.body->graph.captures());
        for (int j = 0; j < std::ssize(n.outputs()); ++j) {
            const value made = loop.sibling(j);
            const shape& old = n.outputs()[j].shape;
            const bool is_spread_sequence = j >= carries && made.shape() != old;
            slots.push_back(is_spread_sequence
                                ? with_steps_moved(made, made.shape().rank() - 1, old.rank() - 1, with_batch(old))
                                : made);
        }
        return true;
    }

    shape batch_;
    axis_set axes_;
};

/// The lowest axis above all those that the nodes of a subgraph use, inside its loops too. A new batch can go there.
[[nodiscard, gnu::noinline]] inline int first_free_axis(const subgraph& graph) {
    axis_set used = matrix_axes;
    for (const value& result : graph.results()) used |= long_axes(result.shape());
    for (const node* n : graph.nodes()) {
        for (const value& input : n->inputs()) used |= long_axes(input.shape());
        for (const result_type& output : n->outputs()) used |= long_axes(output.shape);
        if (n->kind() == node_kind::indexed) used |= only(indexed_axis(*n));
        if (n->kind() != node_kind::loop) continue;
        const loop_body& body = *n->parameters<loop_op>().body;
        used |= only(first_free_axis(body.graph) - 1);
        // The axis of the steps counts as used even if there is just one step.
        for (int i = 0; i < body.sequences; ++i) used |= only(n->inputs()[body.carries + i].shape().rank() - 1);
        for (int j = body.carries; j < std::ssize(n->outputs()); ++j) used |= only(n->outputs()[j].shape.rank() - 1);
    }
    return static_cast<int>(std::bit_width(used));
}

}  // namespace ream::inline REAM_TARGET::detail

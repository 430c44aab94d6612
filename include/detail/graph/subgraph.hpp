// A function as a graph: traced once on placeholders, and then built again on other values. Loops, `custom_vjp` and
// `batched` keep their functions in this form.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <unordered_map>

#include "leaves.hpp"
#include "walk.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Stands for a value that is given later. `role` is the text for `variable_state::stands_for`.
[[nodiscard]] inline value make_placeholder(const result_type& type, const char* role) {
    value placeholder = make_variable(make_zeros(type), nullptr);
    state_of(placeholder).stands_for = role;
    return placeholder;
}

/// Whether x depends on an open variable, so that a gradient may be asked of what is built on x. Unlike
/// `node::follows_open_variable`, it does not look behind `stop_gradient`.
[[nodiscard]] inline bool depends_on_variable(const value& x) {
    const graph_walk walk({&x, 1}, differentiated_inputs);
    return std::any_of(walk.entries().begin(), walk.entries().end(), [](const graph_walk::entry& e) {
        return e.n->kind() == node_kind::variable && e.n->parameters<variable_state>().open;
    });
}

/// The nodes between some placeholders and some results. Whatever else those nodes read is captured.
class subgraph {
public:
    [[gnu::noinline]] subgraph(std::span<const value> placeholders, std::span<const value> results)
        : results_(results.begin(), results.end()), parameters_(static_cast<int>(std::ssize(placeholders))) {
        pooled_vector<value> roots(placeholders.begin(), placeholders.end());
        roots.insert(roots.end(), results.begin(), results.end());
        const graph_walk walk(
            roots, [](const node& n) { return n.inputs(); }, first_birth(placeholders));
        // Slots number the placeholders, then the outputs of the nodes. Captures have the slots -1, -2, and so on.
        constexpr int unset = std::numeric_limits<int>::min();
        pooled_vector<int> storage(static_cast<std::size_t>(walk.value_count()), unset);
        const auto slots = std::span(storage);
        const auto is_inside = [&](int id) { return slots[id] != unset; };
        // Captures are keyed by the address of their type, which is unique to each output of each node.
        std::unordered_map<const result_type*, int> captured;
        const auto slot_of = [&](int id, const value& v) {
            if (is_inside(id)) return slots[id];
            const auto [known, is_new] = captured.emplace(&v.type(), -1 - static_cast<int>(captures_.size()));
            if (is_new) captures_.push_back(v);
            return known->second;
        };
        int next = 0;
        for (; next < parameters_; ++next) slots[walk.root(next)] = next;
        for (const auto& entry : walk.entries()) {
            const auto inputs = walk.inputs(entry);
            if (std::none_of(inputs.begin(), inputs.end(), is_inside)) continue;
            nodes_.push_back(entry.n);
            for (std::int64_t i = 0; i < std::ssize(inputs); ++i)
                wiring_.push_back(slot_of(inputs[i], entry.n->inputs()[i]));
            for (int j = 0; j < std::ssize(entry.n->outputs()); ++j) slots[entry.first_value + j] = next++;
        }
        for (std::int64_t i = 0; i < std::ssize(results); ++i)
            wiring_.push_back(slot_of(walk.root(parameters_ + i), results[i]));
    }

    [[nodiscard]] std::span<const value> captures() const noexcept { return std::span(captures_); }
    [[nodiscard]] std::span<const node* const> nodes() const noexcept { return std::span(nodes_); }
    [[nodiscard]] std::span<const value> results() const noexcept { return std::span(results_); }

    /// Runs through the nodes in order with a Slot, of any type, in place of each value, and returns the Slot of each
    /// result. `arguments` has one for each placeholder, then one for each capture. `visit(node, inputs, slots)` must
    /// append a Slot for each output of the node.
    template <class Slot, class Visit>
    [[nodiscard]] pooled_vector<Slot> replay(std::span<const Slot> arguments, const Visit& visit) const {
        pooled_vector<Slot> slots(arguments.begin(), arguments.begin() + parameters_), read;
        const int* wire = wiring_.data();
        const auto read_next = [&](std::int64_t count) {
            read.clear();
            for (; count > 0; --count, ++wire)
                read.push_back(*wire >= 0 ? slots.data()[*wire] : arguments[parameters_ - 1 - *wire]);
        };
        for (const node* n : nodes_) {
            read_next(std::ssize(n->inputs()));
            visit(*n, read, slots);
        }
        read_next(std::ssize(results()));
        return read;
    }

    /// Builds the nodes again on other values: one for each placeholder, then one for each capture.
    [[nodiscard, gnu::noinline]] pooled_vector<value> operator()(std::span<const value> arguments) const {
        return replay(arguments, [](const node& n, std::span<const value> inputs, pooled_vector<value>& slots) {
            const value made = n.with_inputs(inputs);
            for (int j = 0; j < std::ssize(n.outputs()); ++j) slots.push_back(made.sibling(j));
        });
    }

    /// Builds the nodes again on one value for each placeholder, with the original captures.
    [[nodiscard]] pooled_vector<value> call(pooled_vector<value> arguments) const {
        arguments.insert(arguments.end(), captures_.begin(), captures_.end());
        return (*this)(arguments);
    }

private:
    pooled_vector<value> results_, captures_;
    pooled_vector<const node*> nodes_;
    /// The slot of every input of every node, then of every result.
    pooled_vector<int> wiring_;
    int parameters_;
};

}  // namespace ream::inline REAM_TARGET::detail

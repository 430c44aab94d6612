// A piece of graph with parameters, and the program that runs it once for each step of a loop.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>
#include <memory>
#include <unordered_map>

#include "leaves.hpp"
#include "program.hpp"

namespace ream::detail {

/// Stands for a value that is given later. It stays an open variable, so evaluating it by mistake throws, or
/// through `stop_gradient` gives NaN.
[[nodiscard]] inline value make_placeholder(const result_type& type) {
    unsigned char element[16];
    std::fill_n(element, sizeof element, type.element.inexact ? 0xFF : 0);
    return make_variable(make_filled(type, element), nullptr);
}

/// The nodes between some placeholders and some results. Whatever else those nodes read is captured.
class subgraph {
public:
    [[gnu::noinline]] subgraph(list<const value> placeholders, list<const value> results)
        : results_(results.begin(), results.end()), parameters_(static_cast<int>(placeholders.count)) {
        pooled_vector<value> roots(placeholders.begin(), placeholders.end());
        roots.insert(roots.end(), results.begin(), results.end());
        std::uint64_t oldest = placeholders[0].producer().birth();
        for (const value& v : placeholders) oldest = std::min(oldest, v.producer().birth());
        const graph_walk walk(
            list_of(roots), [](const node& n) { return n.inputs(); }, oldest);
        // A slot counts placeholders, then the outputs of the nodes. Captures count down from -1.
        constexpr int unset = std::numeric_limits<int>::min();
        pooled_vector<int> storage(static_cast<std::size_t>(walk.value_count()), unset);
        const auto slots = list_of(storage);
        const auto is_inside = [&](int id) { return id != graph_walk::outside && slots[id] != unset; };
        // The address of a value's type tells it from every other value.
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
            for (std::int64_t i = 0; i < inputs.count; ++i) wiring_.push_back(slot_of(inputs[i], entry.n->inputs()[i]));
            for (int j = 0; j < entry.n->outputs().count; ++j) slots[entry.first_value + j] = next++;
        }
        for (std::int64_t i = 0; i < results.count; ++i)
            wiring_.push_back(slot_of(walk.root(parameters_ + i), results[i]));
    }

    [[nodiscard]] list<const value> captures() const noexcept { return list_of(captures_); }
    [[nodiscard]] list<const value> results() const noexcept { return list_of(results_); }

    /// Builds the nodes again on other values: one for each placeholder, then one for each capture.
    [[nodiscard, gnu::noinline]] pooled_vector<value> operator()(list<const value> arguments) const {
        pooled_vector<value> slots(arguments.begin(), arguments.begin() + parameters_), read;
        const int* wire = wiring_.data();
        const auto read_next = [&](std::int64_t count) {
            read.clear();
            for (; count > 0; --count, ++wire)
                read.push_back(*wire >= 0 ? slots.data()[*wire] : arguments[parameters_ - 1 - *wire]);
        };
        for (const node* n : nodes_) {
            read_next(n->inputs().count);
            const value made = n->with_inputs(list_of(read));
            for (int j = 0; j < n->outputs().count; ++j) slots.push_back(made.sibling(j));
        }
        read_next(results().count);
        return read;
    }

private:
    pooled_vector<value> results_, captures_;
    pooled_vector<const node*> nodes_;
    /// The slot of every input of every node, then of every result.
    pooled_vector<int> wiring_;
    int parameters_;
};

struct cotangent_algebra;

/// Maps (carries, slices, captures) to (carries, slices to stack). A loop node has inputs and outputs in those orders,
/// with the steps along the first axis of each sequence.
struct loop_body {
    subgraph graph;
    int carries, sequences;
    /// Of each result; null where it has no gradient.
    pooled_vector<const cotangent_algebra*> algebras;
};

struct loop_op {
    static constexpr const char* name = "scan";
    static constexpr node_kind kind = node_kind::loop;

    std::shared_ptr<const loop_body> body;
    std::int64_t steps;
    bool reversed;
    /// The last outputs are the carries that each step started from.
    bool keeps_history;

    static void destroy(void* parameters) { static_cast<loop_op*>(parameters)->~loop_op(); }
    static void copy(void* to, const void* from) { new (to) loop_op(*static_cast<const loop_op*>(from)); }
};

/// The type of one step of a sequence.
[[nodiscard]] inline result_type step_type(const result_type& sequence) {
    return {shape_from(sequence.shape.rank() - 1, [&](int axis) { return extent(sequence.shape, axis); }),
            sequence.element};
}

/// Schedules the body once, over buffers of its own, and copies each step's slices in and out.
template <class Space>
class loop_program final : public program, loop_driver {
    using memory = backend<Space>;

public:
    loop_program(const node& n, list<const tensor> operands) : op_(n.parameters<loop_op>()) {
        const loop_body& body = *op_.body;
        const auto inputs = n.inputs();
        pooled_vector<value> arguments, strided;
        pooled_vector<tensor> packed;
        for (std::int64_t i = 0; i < inputs.count; ++i) {
            const value given = make_borrowed(inputs[i].type(), operands[i]);
            if (i >= body.carries + body.sequences) {
                arguments.push_back(given);
                continue;
            }
            const bool is_carry = i < body.carries;
            arguments.push_back(keep(is_carry ? given.type() : step_type(given.type())));
            char* sequence = operands[i].data();
            if (is_carry || !operands[i].is_row_major()) {
                strided.push_back(given);
                packed.push_back(storage_of(is_carry ? arguments.back() : keep(given.type())).layout);
                sequence = packed.back().base;
            }
            if (!is_carry)
                before_.push_back(
                    {data_of(arguments.back()), sequence, bytes_of(arguments.back().type()), false, true});
        }
        start_ = std::make_unique<compiled>(list_of(strided), list_of(packed));

        const pooled_vector<value> results = body.graph(list_of(arguments));
        pooled_vector<value> roots;
        pooled_vector<tensor> destinations;
        for (std::size_t j = 0; j < results.size(); ++j) {
            const std::size_t bytes = bytes_of(results[j].type());
            char* output = operands.data[arguments.size() + j].data();
            const bool is_carry = static_cast<int>(j) < body.carries;
            if (is_carry) finish_.push_back({output, data_of(arguments[j]), bytes, false, false});
            if (is_carry && op_.keeps_history) {
                char* history = operands.data[arguments.size() + results.size() + j].data();
                before_.push_back({history, data_of(arguments[j]), bytes, true, false});
            }
            // The cotangent of a running total is a carry that never changes.
            if (is_carry && results[j] == arguments[j]) continue;
            const value made = keep(results[j].type());
            roots.push_back(results[j]);
            destinations.push_back(storage_of(made).layout);
            after_.push_back({is_carry ? data_of(arguments[j]) : output, data_of(made), bytes, !is_carry, false});
        }
        step_ = std::make_unique<compiled>(list_of(roots), list_of(destinations));

        shared_ = destinations;
        for (int i = 0; i < body.carries + body.sequences; ++i)
            shared_.push_back(storage_of(arguments.data()[i]).layout);
        steps = op_.steps;
        buffers = list_of(shared_);
    }

    void run() override {
        start_->steps->run();
        const bool by_items = step_->steps->suits_loop_by_items(*this);
        if (!by_items || !step_->steps->run_loop_by_items(*this)) {
            // Step by step, the first failure in time is the one that is reported.
            if (by_items) start_->steps->run();
            for (std::int64_t i = 0; i < steps; ++i) {
                before(i, 0, 1, 1);
                step_->steps->run();
                after(i, 0, 1, 1);
            }
        }
        move_all(finish_, 0, 0, 1, 1);
    }

    [[nodiscard]] std::string explain() const override {
        return text_of(op_.steps, " steps of ", step_->steps->explain());
    }

private:
    struct compiled {
        dataflow flow;
        std::unique_ptr<program> steps;
        compiled(list<const value> roots, list<const tensor> destinations)
            : flow(roots), steps(memory::compile(flow, destinations)) {}
    };

    /// Either end may be a sequence, and then moves with the step.
    struct transfer {
        char* to;
        const char* from;
        std::size_t bytes;
        bool to_sequence, from_sequence;
    };

    void before(std::int64_t i, std::int64_t first, std::int64_t count, std::int64_t items) const override {
        move_all(before_, i, first, count, items);
    }
    void after(std::int64_t i, std::int64_t first, std::int64_t count, std::int64_t items) const override {
        move_all(after_, i, first, count, items);
    }

    /// Moves the share of some items, at the loop's trip i.
    void move_all(const pooled_vector<transfer>& transfers, std::int64_t i, std::int64_t first, std::int64_t count,
                  std::int64_t items) const {
        const std::int64_t t = op_.reversed ? steps - 1 - i : i;
        for (const transfer& m : transfers) {
            const auto bytes = static_cast<std::int64_t>(m.bytes);
            const std::int64_t share = items == 1 ? bytes : bytes / items;
            memory::copy(m.to + (m.to_sequence ? t * bytes : 0) + first * share,
                         m.from + (m.from_sequence ? t * bytes : 0) + first * share,
                         static_cast<std::size_t>(count * share));
        }
    }
    [[nodiscard]] static char* data_of(const value& source) noexcept { return storage_of(source).layout.base; }
    [[nodiscard]] value keep(const result_type& type) { return buffers_.emplace_back(make_owned<Space>(type)); }

    const loop_op& op_;
    pooled_vector<value> buffers_;
    pooled_vector<tensor> shared_;
    pooled_vector<transfer> before_, after_, finish_;
    std::unique_ptr<compiled> start_, step_;
};

}  // namespace ream::detail

// Runs a `scan` or `while_loop` step by step, on either back end. A loop inside a compiled stage is traced instead
// (`stages/loop_tracer.hpp`).
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <string>
#include <utility>

#include "../graph/loop.hpp"
#include "../passes/pipeline.hpp"
#include "program.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Schedules the body once, over buffers of its own, and copies each step's slices in and out.
template <class Space>
class loop_program final : public program, loop_driver {
    using memory = backend<Space>;

public:
    /// `operands` are the node's inputs and then its outputs. `runs` is how often the whole loop is expected to run.
    loop_program(const node& n, std::span<const strided_layout> operands, double runs = 1)
        : op_(n.parameters<loop_op>()) {
        const loop_body& body = *op_.body;
        const auto inputs = n.inputs();
        pooled_vector<value> arguments, strided;
        pooled_vector<strided_layout> packed;
        for (std::int64_t i = 0; i < std::ssize(inputs); ++i) {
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
            if (i == op_.gate) {
                gate_ = {nullptr, is_carry ? data_of(arguments.back()) : sequence, bytes_of(arguments.back().type()),
                         false, !is_carry};
                flags_.resize(gate_.bytes);
            }
            if (!is_carry)
                before_.push_back(
                    {data_of(arguments.back()), sequence, bytes_of(arguments.back().type()), false, true});
        }
        start_ = std::make_unique<compiled>(dataflow(strided), packed, runs);

        const pooled_vector<value> results = body.graph(arguments);
        pooled_vector<value> roots;
        pooled_vector<strided_layout> destinations;
        for (std::size_t j = 0; j < results.size(); ++j) {
            const std::size_t bytes = bytes_of(results[j].type());
            char* output = operands.data()[arguments.size() + j].data();
            const bool is_carry = static_cast<int>(j) < body.carries;
            if (is_carry) finish_.push_back({output, data_of(arguments[j]), bytes, false, false});
            if (is_carry && op_.keeps_history) {
                char* history = operands.data()[arguments.size() + results.size() + j].data();
                before_.push_back({history, data_of(arguments[j]), bytes, true, false});
                if (static_cast<int>(j) == op_.gate) skipped_.push_back(before_.back());
            }
            // A carry that never changes, such as the cotangent of a running total, needs no copy after each step.
            if (is_carry && results[j] == arguments[j]) continue;
            const value made = keep(results[j].type());
            roots.push_back(results[j]);
            destinations.push_back(storage_of(made).layout);
            after_.push_back({is_carry ? data_of(arguments[j]) : output, data_of(made), bytes, !is_carry, false});
        }
        dataflow flow(roots);
        if (op_.filter != nullptr) {
            const pooled_vector<value> gates = op_.gates_among(arguments);
            flow = op_.filter(flow, std::span(arguments.data(), body.carries + body.sequences), gates);
        }
        step_ =
            std::make_unique<compiled>(std::move(flow), destinations, runs * static_cast<double>(op_.likely_steps()));

        shared_ = destinations;
        for (int i = 0; i < body.carries + body.sequences; ++i)
            shared_.push_back(storage_of(arguments.data()[i]).layout);
        steps = op_.steps;
        buffers = std::span(shared_);
    }

    void run() override {
        start_->steps->run();
        const bool by_items = !op_.has_gate() && step_->steps->suits_loop_by_items(*this);
        if (!by_items || !step_->steps->run_loop_by_items(*this)) {
            // If a run by items failed, start again step by step, so that the failure of the earliest step is reported.
            if (by_items) start_->steps->run();
            for (std::int64_t i = 0; i < steps; ++i) {
                if (op_.has_gate() && !is_open(i)) {
                    if (op_.ends_early()) break;
                    skip(i);
                    continue;
                }
                before(i, 0, 1, 1);
                step_->steps->run();
                after(i, 0, 1, 1);
            }
        }
        move_all(finish_, 0, 0, 1, 1);
    }

    [[nodiscard]] std::string explain() const override {
        return text_of(describe_steps(op_), " of ", step_->steps->explain());
    }

private:
    struct compiled {
        dataflow flow;
        std::unique_ptr<program> steps;
        compiled(dataflow graph, std::span<const strided_layout> destinations, double expected_runs)
            : flow(std::move(graph)) {
            run_passes(flow, target_for<Space>(runs::repeatedly));
            flow.expected_runs = expected_runs;
            steps = memory::compile(flow, destinations);
        }
    };

    /// A copy of `bytes` bytes. An end that is a sequence moves on by that many bytes with each step.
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

    [[nodiscard]] std::int64_t position_of(std::int64_t i) const noexcept { return op_.reversed ? steps - 1 - i : i; }

    /// Whether the gate lets any item take part in trip i. On a device, the host must wait for the answer.
    [[nodiscard]] bool is_open(std::int64_t i) {
        const std::int64_t offset = gate_.from_sequence ? position_of(i) * std::ssize(flags_) : 0;
        if (!flags_.empty()) memory::download(flags_.data(), gate_.from + offset, gate_.bytes);
        return std::memchr(flags_.empty() ? "" : flags_.data(), true, flags_.size()) != nullptr;
    }

    void skip(std::int64_t i) const {
        move_all(skipped_, i, 0, 1, 1);
        for (const transfer& m : after_) {
            if (m.to_sequence && m.bytes > 0)
                memory::zero(m.to + position_of(i) * static_cast<std::int64_t>(m.bytes), m.bytes);
        }
    }

    /// Makes the copies of trip i, for `count` items from `first`. Each copy is divided equally among `items` items.
    void move_all(const pooled_vector<transfer>& transfers, std::int64_t i, std::int64_t first, std::int64_t count,
                  std::int64_t items) const {
        const std::int64_t t = position_of(i);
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
    pooled_vector<strided_layout> shared_;
    /// The copies to make before each step, after each step, in place of a skipped step, and after the last step.
    pooled_vector<transfer> before_, after_, skipped_, finish_;
    /// Where the gate lies (see `loop_op::gate`), and its copy on the host.
    transfer gate_{};
    pooled_vector<char> flags_;
    /// `start_` copies in the first carries and packs any strided sequences. `step_` is the body.
    std::unique_ptr<compiled> start_, step_;
};

}  // namespace ream::inline REAM_TARGET::detail

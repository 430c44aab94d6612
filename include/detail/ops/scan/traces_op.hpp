// Traces the body of a `scan`, whose carry may change shape in the first steps, as it could in a plain `for` loop.
// The body is traced for each step until the shapes settle. Those first steps are then built one by one, before a loop
// over the rest. But if a carry only gains a batch, and the body treats its items independently, the carry is broadcast
// at the start and all steps run in the loop.
#pragma once

#include <algorithm>
#include <memory>
#include <utility>

#include "../../graph/item_axis.hpp"
#include "../../graph/same_work.hpp"
#include "shared_carries_op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The caller runs the body between `begin_trace` and `end_trace` until the latter returns true, then calls `build`.
class scan_traces {
    using shapes = pooled_vector<shape>;

public:
    /// `given` holds the carries, then the sequences.
    scan_traces(const char* function, pooled_vector<loop_operand> given, int carries, bool reversed)
        : function_(function),
          given_(std::move(given)),
          carries_(static_cast<std::size_t>(carries)),
          range_{count_steps(function, std::span(given_).subspan(carries)), reversed},
          carried_(carry_shapes(given_)) {}

    /// The arguments on which to call the body.
    [[nodiscard, gnu::noinline]] const value* begin_trace() {
        placeholders_.clear();
        for (std::size_t i = 0; i < given_.size(); ++i) {
            const result_type& type = given_[i].content.type();
            placeholders_.push_back(make_placeholder(
                i < carries_ ? result_type{carried_[i], type.element} : step_type(type),
                range_.reversed ? "an argument of reverse_scan, whose body is traced once for all steps"
                                : argument_of_scan));
        }
        return placeholders_.data();
    }

    /// Takes the body's results: the next carries, then the outputs. Returns whether the shapes have settled.
    [[nodiscard, gnu::noinline]] bool end_trace(pooled_vector<loop_operand> results) {
        results_ = std::move(results);
        pooled_vector<value> made;
        for (std::size_t j = 0; j < results_.size(); ++j) {
            const shape& s = results_[j].content.shape();
            if (j < carries_ && (cycles_ || differing_axes(carried_[j], s) == 0))
                spread(results_[j], broadcast(function_, carried_[j], s));
            made.push_back(results_[j].content);
        }
        traces_.push_back({carried_, placeholders_, {placeholders_, made}});
        const shapes next = carry_shapes(results_);
        if (next == carried_) return true;
        if (traces_.size() > (max_rank + 1) * carries_) refuse_unsettled(next);
        cycles_ = cycles_ || std::any_of(traces_.begin(), traces_.end(), [&](auto& t) { return t.carried == next; });
        carried_ = next;
        // The shapes cycle if carries trade places. They settle only if each carry is broadcast to all the shapes that
        // it has had.
        for (std::size_t t = 0; t < traces_.size() && cycles_; ++t) {
            for (std::size_t i = 0; i < carries_; ++i) {
                const shape &a = traces_[t].carried[i], &b = carried_[i];
                if ((differing_axes(a, b) & (matrix_axes | (long_axes(a) & long_axes(b)))) != 0) refuse_unsettled(next);
                carried_[i] = broadcast(function_, a, b);
            }
        }
        return false;
    }

    /// Returns the last carries, then the stacked outputs. `Copies` is the back end's `copy_policy`, or nullptr if it
    /// never copies a shared carry.
    template <class Space, auto Copies>
    [[nodiscard, gnu::noinline]] pooled_vector<value> build() {
        std::int64_t apart = 0;
        if (!may_broadcast_at_start()) {
            if (cycles_) refuse_unsettled(traces_[1].carried, traces_[0].carried);
            apart = std::min(range_.steps, std::ssize(traces_) - 1);
        }
        const pooled_vector<value> early = run_apart(apart);
        // If the steps run out before the shapes settle, the loop is empty and only gives the outputs' shapes.
        pooled_vector<value> unsettled(carries_);
        for (std::size_t i = 0; i < carries_; ++i) {
            value& carry = given_[i].content;
            if (!lacks_only_batch(carry.shape(), carried_[i]))
                unsettled[i] = std::exchange(carry, make_zeros(placeholders_[i].type()));
            spread(given_[i], carried_[i]);
        }
        pooled_vector<value> outputs;
        const scan_range rest{range_.steps - apart, range_.reversed};
        if constexpr (std::is_null_pointer_v<decltype(Copies)>) {
            outputs = build_scan<Space>(settled_body(), given_, results_, rest);
        } else {
            outputs = build_scan<Space>(settled_body(), given_, results_, rest, Copies);
        }
        for (std::size_t j = 0; j < outputs.size(); ++j) {
            if (j < carries_ && unsettled[j]) outputs[j] = unsettled[j];
            if (j >= carries_ && early[j]) outputs[j] = range_.join(results_[j], early[j], outputs[j]);
        }
        return outputs;
    }

private:
    struct trace {
        shapes carried;
        pooled_vector<value> placeholders;
        subgraph graph;
    };

    [[nodiscard]] shapes carry_shapes(const pooled_vector<loop_operand>& operands) const {
        shapes all;
        for (std::size_t i = 0; i < carries_; ++i) all.push_back(operands[i].content.shape());
        return all;
    }

    static void spread(loop_operand& x, const shape& s) {
        if (x.content.shape() != s) x.content = x.view(x.content, {{}, s});
    }

    [[noreturn]] void refuse_unsettled(const shapes& next) const { refuse_unsettled(next, traces_.back().carried); }
    [[noreturn]] void refuse_unsettled(const shapes& next, const shapes& before) const {
        const auto [from, to] = std::mismatch(before.begin(), before.end(), next.begin());
        fail(function_, "f turns a carry of shape ", *from, " into one of shape ", *to,
             ", and the shapes never settle; start from the full shape and keep it, or write a for loop");
    }

    [[nodiscard]] bool may_broadcast_at_start() const {
        const subgraph& settled = traces_.back().graph;
        pooled_vector<axis_set> grown(carries_);
        for (std::size_t t = 0; t + 1 < traces_.size(); ++t) {
            same_work work(std::span(traces_[t].placeholders), placeholders_);
            if (!work.gives(traces_[t].graph.results(), settled.results())) return false;
            for (std::size_t i = 0; i < carries_; ++i) {
                grown[i] |= differing_axes(traces_[t].carried[i], carried_[i]);
                if (!lacks_only_batch(traces_[t].carried[i], carried_[i])) return false;
            }
        }
        for (int axis = first_batch_axis; axis < max_rank; ++axis) {
            if (std::none_of(grown.begin(), grown.end(), [&](axis_set axes) { return contains(axes, axis); })) continue;
            pooled_vector<item_axis> arguments(given_.size() +
                                               static_cast<std::size_t>(std::ssize(settled.captures())));
            for (std::size_t i = 0; i < carries_; ++i) {
                if (contains(grown[i], axis)) arguments[i] = item_axis::of(carried_[i], axis);
            }
            const auto results = follow_items(settled, arguments);
            if (std::find(results.begin(), results.end(), item_axis::mixed()) != results.end()) return false;
        }
        return true;
    }

    /// Builds the first `count` steps one by one, and advances `given_` past them. Returns their stacked outputs, at
    /// the positions that those have among the body's results.
    [[nodiscard]] pooled_vector<value> run_apart(std::int64_t count) {
        pooled_vector<value> stacked(results_.size());
        for (std::int64_t t = 0; t < count; ++t) {
            pooled_vector<value> arguments;
            for (const loop_operand& x : given_) {
                const shape& s = x.content.shape();
                const bool is_carry = arguments.size() < carries_;
                arguments.push_back(is_carry ? x.content
                                             : x.view(x.content, index_recipe(s, s.rank() - 1, range_.start_of(t, 1))));
            }
            const auto made = traces_.data()[t].graph.call(arguments);
            if (made.size() != results_.size()) fail(function_, "f must give the same outputs at every step");
            for (std::size_t i = 0; i < carries_; ++i) given_[i].content = made[i];
            for (std::size_t j = carries_; j < made.size(); ++j) {
                const shape& s = results_[j].content.shape();
                if (!broadcasts_to(made[j].shape(), s))
                    fail(function_, "f gives outputs of shapes ", made[j].shape(), " and then ", s,
                         ", which do not stack");
                const value y = results_[j].view(made[j], {{}, with_leading(s, {1}, 0)});
                stacked[j] = stacked[j] ? range_.join(results_[j], stacked[j], y) : y;
            }
        }
        for (std::size_t i = carries_; i < given_.size() && count > 0; ++i) {
            const shape s = given_[i].content.shape();
            const std::int64_t left = range_.steps - count;
            given_[i].content =
                given_[i].view(given_[i].content, slice_recipe(s, s.rank() - 1, range_.start_of(count, left), left));
        }
        return stacked;
    }

    /// The body from the last trace. A carry that never changes is read as a capture, so that its gradient gets the
    /// compensated sum that captures get.
    [[nodiscard]] std::shared_ptr<const loop_body> settled_body() const {
        subgraph graph = traces_.back().graph;
        pooled_vector<value> arguments = placeholders_;
        for (std::size_t i = 0; i < carries_; ++i) {
            if (results_[i].content == placeholders_[i]) arguments[i] = given_[i].content;
        }
        if (arguments != placeholders_) {
            auto made = graph.call(arguments);
            for (std::size_t i = 0; i < carries_; ++i)
                made[i] = arguments[i] == placeholders_[i] ? made[i] : placeholders_[i];
            graph = {placeholders_, made};
        }
        pooled_vector<const cotangent_algebra*> algebras;
        for (const loop_operand& result : results_) algebras.push_back(result.algebra);
        return std::make_shared<const loop_body>(loop_body{std::move(graph), static_cast<int>(carries_),
                                                           static_cast<int>(given_.size() - carries_), algebras});
    }

    const char* function_;
    pooled_vector<loop_operand> given_;
    std::size_t carries_;
    scan_range range_;
    /// The shapes of the carries, the placeholders and the results in the latest trace.
    shapes carried_;
    pooled_vector<value> placeholders_;
    pooled_vector<loop_operand> results_;
    pooled_vector<trace> traces_;
    bool cycles_ = false;
};

}  // namespace ream::inline REAM_TARGET::detail

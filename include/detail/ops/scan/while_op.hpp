// Builds a `while_loop`. It is a loop of `max_steps` steps with one more carry, the gate, which is open for the items
// that go on. A step changes an item's carries only if its gate is open, and no back end runs the steps after the last
// item has stopped.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <utility>

#include "../guards/op.hpp"
#include "../with_status/op.hpp"
#include "gate_op.hpp"
#include "op.hpp"
#include "operand_op.hpp"

namespace ream::inline REAM_TARGET::detail {

inline constexpr failure_label step_limit_label{
    "while_loop", "has not stopped after max_steps steps; raise that option, or check the condition"};

/// Builds the nodes that only handle statuses. They take the precision of the carry, since all the nodes of a compiled
/// stage must have one precision.
struct while_precision {
    failure_filter filter = nullptr;
    /// Builds a node that fails where `failed` is set. Returns a copy of that mask which depends on the node, and the
    /// node's status.
    std::pair<value, value> (*check)(const value& failed) = nullptr;

    template <class R, class Space>
    [[nodiscard]] static while_precision of() {
        return {&report_only_where_open<R, Space>, &checked<R, Space>};
    }

private:
    template <class R, class Space>
    [[nodiscard]] static std::pair<value, value> checked(const value& failed) {
        const auto zeros = untracked<R, Space>(make_zeros(result<R>(failed.shape())));
        const auto marked = fail_where(untracked<bool, Space>(failed), step_limit_label, zeros, status_step_limit);
        return {to_value<Space>(isnan(marked)), status_value(to_value<Space>(marked))};
    }
};

/// What untyped code needs of the element type of one carry.
struct while_carry {
    value (*choose)(const value& gate, const value& open, const value& closed);
    /// Turns the last carry x, which has the gate's batch, into a result that fails where the gate is still open.
    value (*conclude)(const value& gate, const value& x, const while_precision& precision);

    template <class T, class Space>
    [[nodiscard]] static while_carry of() {
        return {&chosen<T, Space>, &concluded<T, Space>};
    }

private:
    template <class T, class Space>
    [[nodiscard]] static value chosen(const value& gate, const value& open, const value& closed) {
        using tracked = term<T, Space, is_inexact<T>>;
        return to_value<Space>(where(untracked<bool, Space>(gate), tracked(open), tracked(closed)));
    }

    template <class T, class Space>
    [[nodiscard]] static value concluded(const value& gate, const value& x, const while_precision& precision) {
        const shape &s = x.shape(), batch = with_matrix(s, 1, 1);
        const auto failed = untracked<bool, Space>(broadcast_value(gate, batch));
        if constexpr (is_inexact<T>) {
            const auto as = [](const value& v, const shape& extents) {
                return v.shape() == extents ? v : view_value<T, Space, true>(v, {{}, extents});
            };
            const term<T, Space, true> matrices(as(x, with_matrix(s, rows(s), cols(s))));
            const value checked = to_value<Space>(fail_where(failed, step_limit_label, matrices, status_step_limit));
            return checked.shape() == s ? checked : with_status<T, Space, true>(as(checked, s), status_value(checked));
        } else {
            // An integer or a bool has no NaN, so it keeps its value. It must still depend on the check, or the failure
            // would not be reported.
            const auto [marks, status] = precision.check(to_value<Space>(failed));
            return with_status<T, Space, false>(
                chosen<T, Space>(broadcast_value(marks, collapsed(s, matrix_axes)), x, x), status);
        }
    }
};

/// Traces the condition and the body until each carry has the whole batch of the values that it meets. The caller runs
/// both between `begin_trace` and `end_trace` until the latter returns true, then calls `build`.
class while_traces {
public:
    while_traces(pooled_vector<loop_operand> start, std::int64_t max_steps)
        : start_(std::move(start)), max_steps_(max_steps) {
        if (max_steps < 0) fail(function, "max_steps must not be negative, but is ", max_steps);
        if (start_.empty()) fail(function, "the carry holds nothing");
        for (const loop_operand& x : start_) carried_.push_back(x.content.shape());
    }

    /// Call this once for each carry, in order, with its element type.
    template <class T, class Space>
    void add_type() {
        typed_.push_back(while_carry::of<T, Space>());
        if constexpr (is_inexact<T>) {
            precision_ = while_precision::of<real_t<T>, Space>();
        } else if (precision_.filter == nullptr) {
            precision_ = while_precision::of<double, Space>();
        }
    }

    /// The arguments on which to call both functions.
    [[nodiscard, gnu::noinline]] const value* begin_trace() {
        placeholders_.clear();
        for (std::size_t i = 0; i < start_.size(); ++i) {
            placeholders_.push_back(make_placeholder({carried_[i], start_[i].content.type().element},
                                                     "the carry of while_loop, whose functions are traced once"));
        }
        return placeholders_.data();
    }

    /// Returns whether the shapes have settled. They can only grow, so they settle in the end.
    [[nodiscard, gnu::noinline]] bool end_trace(value condition, pooled_vector<loop_operand> results) {
        condition_ = std::move(condition);
        results_ = std::move(results);
        const shape& asked = condition_.shape();
        if (rows(asked) != 1 || cols(asked) != 1) {
            fail(function, "the condition must be 1 x 1 for each item, but has shape ", asked,
                 "; reduce it with any or all");
        }
        const pooled_vector<shape> before = carried_;
        for (std::size_t i = 0; i < carried_.size(); ++i) {
            const shape& made = results_[i].content.shape();
            if ((differing_axes(before[i], made) & matrix_axes) != 0) {
                fail(function, "the body turns a carry of shape ", before[i], " into one of shape ", made,
                     "; only its batch may grow");
            }
            carried_[i] = broadcast(function, broadcast(function, before[i], made), gate_shape());
        }
        return carried_ == before;
    }

    /// Builds the loop, and returns the last carries.
    template <class Space>
    [[nodiscard, gnu::noinline]] pooled_vector<value> build() const {
        const auto carries = static_cast<int>(start_.size());
        const subgraph condition(placeholders_, {&condition_, 1});
        const auto goes_on = [&](const pooled_vector<value>& at) {
            return broadcast_value(condition.call(at)[0], gate_shape());
        };
        const auto in_carried_shapes = [&](const pooled_vector<loop_operand>& operands) {
            pooled_vector<value> all;
            for (const loop_operand& x : operands) {
                const shape& s = carried_[all.size()];
                all.push_back(x.content.shape() == s ? x.content : x.view(x.content, {{}, s}));
            }
            return all;
        };

        pooled_vector<value> arguments = placeholders_, given = in_carried_shapes(start_);
        const value gate = arguments.emplace_back(make_loop_placeholder(result<bool>(gate_shape())));
        pooled_vector<value> next = sparing_stopped_items<Space>(gate, in_carried_shapes(results_));
        pooled_vector<const cotangent_algebra*> algebras(arguments.size());
        for (std::size_t i = 0; i < next.size(); ++i) {
            next[i] = typed_[i].choose(gate, next[i], placeholders_[i]);
            algebras[i] = start_[i].algebra;
        }
        // The gates are constants, so that they stay the same at the nearby points of a kink (autodiff/kinks.hpp).
        next.push_back(make_constant(both<Space>(gate, goes_on(next))));
        given.push_back(make_constant(goes_on(given)));

        const auto body = std::make_shared<const loop_body>(loop_body{{arguments, next}, carries + 1, 0, algebras});
        const value loop = make_loop<Space>({body, max_steps_, false, false, carries, precision_.filter}, given,
                                            body->graph.captures());
        pooled_vector<value> last;
        for (const while_carry& carry : typed_)
            last.push_back(
                carry.conclude(loop.sibling(carries), loop.sibling(static_cast<int>(last.size())), precision_));
        return last;
    }

private:
    static constexpr const char* function = "while_loop";

    /// The condition's shape without leading axes of extent 1, so that broadcasting against the gate adds none to a
    /// carry.
    [[nodiscard]] shape gate_shape() const {
        const shape& s = condition_.shape();
        return shape_from(static_cast<int>(std::bit_width(long_axes(s))), [&](int axis) { return extent(s, axis); });
    }

    template <class Space>
    [[nodiscard]] static value both(const value& a, const value& b) {
        return to_value<Space>(untracked<bool, Space>(a) && untracked<bool, Space>(b));
    }

    /// The results of the body, built again so that an item which has stopped neither throws for an index of `take`
    /// that is out of range, nor keeps an inner while_loop going.
    template <class Space>
    [[nodiscard]] pooled_vector<value> sparing_stopped_items(const value& gate, pooled_vector<value> results) const {
        const subgraph body(placeholders_, results);
        const auto spared_input = [&](const node& n) {
            // Captured indices are left alone, so that they stay the same for all items, as `batched` needs.
            if (n.kind() == node_kind::indexed)
                return std::find(body.captures().begin(), body.captures().end(), n.inputs()[1]) == body.captures().end()
                           ? 1
                           : -1;
            return n.kind() == node_kind::loop && n.parameters<loop_op>().ends_early() ? n.parameters<loop_op>().gate
                                                                                       : -1;
        };
        pooled_vector<value> targets;
        for (const node* n : body.nodes()) {
            if (spared_input(*n) >= 0) targets.push_back(n->inputs()[spared_input(*n)]);
        }
        if (targets.empty()) return results;
        const gate_layouts layouts(gate, placeholders_, targets);
        // An inner loop is cut short only if the items stay apart. Otherwise a running item might read what that loop
        // gives for a stopped item.
        const gate_layouts ends(gate, placeholders_, results);
        bool items_stay_apart = true;
        for (std::int64_t j = 0; j < std::ssize(results); ++j)
            items_stay_apart = items_stay_apart && ends.proved_for<Space>(j);

        pooled_vector<value> arguments = placeholders_;
        arguments.insert(arguments.end(), body.captures().begin(), body.captures().end());
        std::int64_t target = 0;
        return body.replay<value>(arguments, [&](const node& n, std::span<const value> given, auto& slots) {
            pooled_vector<value> inputs(given.begin(), given.end());
            const int spared = spared_input(n);
            if (const value open = spared >= 0 ? layouts.proved_for<Space>(target++) : value()) {
                value& x = inputs.data()[spared];
                if (n.kind() == node_kind::indexed) x = kept_in_range<Space>(n, open, x);
                if (n.kind() == node_kind::loop && items_stay_apart) x = make_constant(both<Space>(open, x));
            }
            const value made = n.with_inputs(inputs);
            for (int j = 0; j < std::ssize(n.outputs()); ++j) slots.push_back(made.sibling(j));
        });
    }

    template <class Space>
    [[nodiscard]] static value kept_in_range(const node& n, const value& open, const value& indices) {
        const std::int64_t length = extent(gathers(n) ? n.inputs()[0].shape() : n.outputs()[0].shape, indexed_axis(n));
        const auto i = untracked<std::int64_t, Space>(indices);
        return to_value<Space>(where(untracked<bool, Space>(open) || (i >= -length && i < length), i, 0));
    }

    pooled_vector<loop_operand> start_;
    pooled_vector<while_carry> typed_;
    while_precision precision_;
    std::int64_t max_steps_;
    /// The shapes of the carries, the placeholders, the condition and the results in the latest trace.
    pooled_vector<shape> carried_;
    pooled_vector<value> placeholders_;
    value condition_;
    pooled_vector<loop_operand> results_;
};

}  // namespace ream::inline REAM_TARGET::detail

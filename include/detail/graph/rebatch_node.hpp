// For rebatch.hpp: builds one node again for a batch of another length, if the node provably keeps the items apart.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <memory>
#include <optional>

#include "item_axis.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Where the batch lies in a value. The k-th long axis of the batch, from the innermost out, is the value's axis[k].
struct batch_reading {
    bool is_read = false;
    /// The number of long axes of the batch, or 0 if all items share the value.
    int count = 0;
    std::array<int, max_rank> axis{};
    /// The extents of those axes of the batch.
    std::array<std::int64_t, max_rank> extents{};

    [[nodiscard]] static batch_reading shared() noexcept { return {true}; }

    [[nodiscard]] axis_set axes() const noexcept {
        axis_set all = 0;
        for (int k = 0; k < count; ++k) all |= only(axis.data()[k]);
        return all;
    }

    [[nodiscard]] bool is_whole_in(const shape& s) const noexcept {
        for (int k = 0; k < count; ++k) {
            if (extent(s, axis.data()[k]) != extents.data()[k]) return false;
        }
        return true;
    }

    /// s with a batch of `length` items, which lies along the innermost of the old batch axes.
    [[nodiscard]] shape shortened(const shape& s, std::int64_t length) const {
        if (count == 0) return s;
        return shape_from(std::max<int>(s.rank(), axis[0] + 1), [&](int k) {
            return k == axis[0] ? length : contains(axes(), k) ? 1 : extent(s, k);
        });
    }

    /// Merges in the reading of another reader. False if that reader reads the value in another way.
    [[nodiscard]] bool join(const batch_reading& other) noexcept {
        if (!is_read) *this = other;
        return !other.is_read || other == *this;
    }

    friend bool operator==(const batch_reading& a, const batch_reading& b) noexcept = default;
};

using batch_readings = pooled_vector<batch_reading>;

class node_rebatching {
public:
    /// How a node reads its inputs, given how some of its outputs are read. It fills in the readings of the other
    /// outputs. Empty if the node may mix the items.
    [[nodiscard]] static std::optional<batch_readings> of_inputs(const node& n, std::span<batch_reading> outputs) {
        if (n.kind() == node_kind::alias) {
            batch_readings found(outputs.begin(), outputs.end());
            found.resize(static_cast<std::size_t>(std::ssize(n.inputs())));
            return found;
        }
        const auto widest = std::max_element(outputs.begin(), outputs.end(), has_fewer_axes);
        const batch_reading reading = widest->count > 0 ? *widest : batch_reading::shared();
        const shape& to = n.outputs()[widest - outputs.begin()].shape;
        if (!reading.is_whole_in(to)) return std::nullopt;
        if (n.kind() == node_kind::loop && reading.count > 0) return of_loop(n, reading, outputs);
        if (!std::all_of(outputs.begin(), outputs.end(), [&](batch_reading& output) { return output.join(reading); }))
            return std::nullopt;
        batch_readings found;
        for (std::int64_t i = 0; i < std::ssize(n.inputs()); ++i) {
            const std::optional<batch_reading> input = of_input(n, i, reading, to);
            if (!input) return std::nullopt;
            found.push_back(*input);
        }
        return found;
    }

    /// Builds the node on new inputs, and appends its outputs to `made`. `outputs` are as `of_inputs` left them.
    static void build(const node& n, std::span<const value> inputs, std::span<const batch_reading> outputs,
                      std::int64_t length, pooled_vector<value>& made) {
        if (n.kind() == node_kind::alias || n.kind() == node_kind::variable) {
            made.insert(made.end(), inputs.begin(), inputs.begin() + std::ssize(outputs));
            return;
        }
        pooled_vector<result_type> types;
        for (std::int64_t j = 0; j < std::ssize(outputs); ++j)
            types.push_back({outputs[j].shortened(n.outputs()[j].shape, length), n.outputs()[j].element});
        const bool has_batch = std::max_element(outputs.begin(), outputs.end(), has_fewer_axes)->count > 0;
        const value first = n.kind() == node_kind::view
                                ? make_view(inputs[0], n.parameters<axis_map>(), types[0].shape, nullptr)
                            : n.kind() == node_kind::loop && has_batch ? build_loop(n, inputs, outputs, length)
                                                                       : n.with_shapes(inputs, types);
        for (int j = 0; j < std::ssize(outputs); ++j) made.push_back(first.sibling(j));
    }

private:
    /// Results of `axis_of_input`: the input is shared along the axis, or the node may mix the items along it.
    static constexpr int lacking = -1, unknown = -2;

    [[nodiscard]] static bool has_fewer_axes(const batch_reading& a, const batch_reading& b) noexcept {
        return a.count < b.count;
    }

    /// The axis of an input that the items along an axis of the output come from.
    [[nodiscard]] static int axis_of_input(const node& n, std::int64_t input, int axis, const shape& to) {
        const shape& from = n.inputs()[input].shape();
        if (n.kind() == node_kind::view) {
            const auto& map = n.parameters<axis_map>();
            const int* const end = map.driver + max_rank;
            const auto driven = static_cast<int>(std::find(map.driver, end, axis) - map.driver);
            if (driven == max_rank) return lacking;
            return std::count(map.driver, end, axis) == 1 && map.is_whole(driven, from, to) ? driven : unknown;
        }
        if (n.kind() == node_kind::reshape) {
            const item_axis found = through_reshape(item_axis::of(to, axis), to, from);
            return found.is_apart() && extent(from, found.axis) == found.count ? found.axis : unknown;
        }
        if (n.kind() == node_kind::scatter) {
            const axis_map& place = n.parameters<scatter_header>().place(input);
            return place.is_whole(axis, to, from) ? place.driver[axis] : unknown;
        }
        if (n.kind() == node_kind::indexed) return axis == indexed_axis(n) ? unknown : input == 0 ? axis : lacking;
        if (n.kind() == node_kind::matrix && axis < first_batch_axis) {
            if (n.op().role != node_role::product) return unknown;
            return axis == (input == 0 ? row_axis : column_axis) ? axis : lacking;
        }
        if (n.kind() == node_kind::matrix_sum || n.kind() == node_kind::recast || has_own_program(n.kind()))
            return unknown;
        return extent(from, axis) == 1 ? lacking : axis;
    }

    [[nodiscard]] static std::optional<batch_reading> of_input(const node& n, std::int64_t input,
                                                               const batch_reading& output, const shape& to) {
        batch_reading found = output;
        int* const axes = found.axis.data();
        for (int k = 0; k < found.count; ++k) axes[k] = axis_of_input(n, input, axes[k], to);
        const auto lacked = std::count(axes, axes + found.count, lacking);
        if (std::count(axes, axes + found.count, unknown) > 0) return std::nullopt;
        if (lacked == found.count) return batch_reading::shared();
        // An operand with only some axes of the batch must be broadcast to all of them.
        if (lacked > 0) return n.kind() == node_kind::view ? std::nullopt : std::optional(output);
        return found;
    }

    /// The readings inside a loop's body: those of its arguments, then those of the outputs of each of its nodes.
    [[nodiscard]] static std::optional<batch_readings> of_body(const node& n, std::span<const batch_reading> outputs) {
        const subgraph& body = n.parameters<loop_op>().body->graph;
        pooled_vector<int> arguments, wires;
        int values = 0;
        while (values < std::ssize(n.inputs())) arguments.push_back(values++);
        const auto results =
            body.replay<int>(arguments, [&](const node& inner, std::span<const int> inputs, auto& ids) {
                wires.insert(wires.end(), inputs.begin(), inputs.end());
                for (std::int64_t j = 0; j < std::ssize(inner.outputs()); ++j) ids.push_back(values++);
            });
        batch_readings all(static_cast<std::size_t>(values));
        bool agrees = true;
        for (std::int64_t j = 0; j < std::ssize(results); ++j)
            agrees = agrees && all.data()[results.data()[j]].join(outputs[j]);
        for (std::int64_t k = std::ssize(body.nodes()) - 1; k >= 0 && agrees; --k) {
            const node& inner = *body.nodes()[k];
            const std::span<batch_reading> own(all.data() + (values -= static_cast<int>(std::ssize(inner.outputs()))),
                                               std::ssize(inner.outputs()));
            const std::size_t first_wire = wires.size() - static_cast<std::size_t>(std::ssize(inner.inputs()));
            if (is_read(own)) {
                const std::optional<batch_readings> inputs = of_inputs(inner, own);
                agrees = inputs.has_value();
                for (std::size_t i = 0; agrees && inputs && i < inputs->size(); ++i)
                    agrees = all.data()[wires[first_wire + i]].join((*inputs)[i]);
            }
            wires.resize(first_wire);
        }
        return agrees ? std::optional(std::move(all)) : std::nullopt;
    }

    [[nodiscard]] static bool is_read(std::span<const batch_reading> outputs) noexcept {
        return std::any_of(outputs.begin(), outputs.end(), [](const batch_reading& output) { return output.is_read; });
    }

    /// `of_inputs` for a loop. A loop computes all its outputs, so an output that nothing reads is given the `likely`
    /// reading if its shape allows.
    [[nodiscard]] static std::optional<batch_readings> of_loop(const node& n, const batch_reading& likely,
                                                               std::span<batch_reading> outputs) {
        const loop_body& body = *n.parameters<loop_op>().body;
        const auto spares_steps = [](const batch_reading& reading, const shape& sequence) {
            return reading.axes() < only(sequence.rank() - 1);
        };
        for (std::int64_t j = std::ssize(outputs) - 1; j >= 0; --j) {
            const shape& s = n.outputs()[j].shape;
            const bool has_history = j >= std::ssize(body.graph.results());
            batch_reading& carry = outputs[has_history ? j - std::ssize(body.graph.results()) : j];
            if (!carry.join(outputs[j])) return std::nullopt;
            const shape step = j < body.carries ? s : step_type(n.outputs()[j]).shape;
            if (!carry.is_read) carry = likely.is_whole_in(step) ? likely : batch_reading::shared();
            outputs[j] = carry;
            if (!carry.is_whole_in(step)) return std::nullopt;
        }
        std::optional<batch_readings> found = of_body(n, outputs);
        if (!found) return std::nullopt;
        found->resize(static_cast<std::size_t>(std::ssize(n.inputs())));
        for (int i = 0; i < body.carries + body.sequences; ++i) {
            batch_reading& input = found->data()[i];
            if (i < body.carries ? !input.join(outputs[i]) : !spares_steps(input, n.inputs()[i].shape()))
                return std::nullopt;
            // The loop itself reads its gate, even if the body does not.
            if (!input.is_read && i == n.parameters<loop_op>().gate) input = likely;
        }
        return found;
    }

    [[nodiscard]] static value build_loop(const node& n, std::span<const value> inputs,
                                          std::span<const batch_reading> outputs, std::int64_t length) {
        loop_op op = n.parameters<loop_op>();
        const int carries = op.body->carries, looped = carries + op.body->sequences;
        const batch_readings all = of_body(n, outputs).value_or(batch_readings());
        pooled_vector<value> given(inputs.begin(), inputs.begin() + looped), arguments(inputs.begin(), inputs.end());
        for (int i = 0; i < looped; ++i) {
            value& x = given.data()[i];
            if (i >= carries && i != op.gate && !all.data()[i].is_read)
                x = make_zeros({shape{op.steps}, n.inputs()[i].type().element});
            arguments.data()[i] = make_loop_placeholder(i < carries ? x.type() : step_type(x.type()));
        }
        const batch_reading* next = all.data() + std::ssize(inputs);
        const auto results =
            op.body->graph.replay<value>(arguments, [&](const node& inner, std::span<const value> read, auto& made) {
                const std::span<const batch_reading> own(std::exchange(next, next + std::ssize(inner.outputs())),
                                                         std::ssize(inner.outputs()));
                is_read(own) ? build(inner, read, own, length, made)
                             : made.resize(made.size() + static_cast<std::size_t>(std::ssize(own)));
            });
        op.body = std::make_shared<const loop_body>(
            loop_body{{std::span(arguments.data(), looped), results}, carries, op.body->sequences, op.body->algebras});
        return make_loop_node(n.op(), nullptr, op, given, op.body->graph.captures());
    }
};

}  // namespace ream::inline REAM_TARGET::detail

// Builds a graph again for a shorter batch, whose items can be any of the old batch's. What the graph read for each
// item it then reads from buffers, which the caller fills with the data of the items that it chooses.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "item_axis.hpp"
#include "walk.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Which axis of a value each long axis of the batch has become, from the innermost out.
struct batch_axes_of_value {
    int count = 0;
    std::array<int, max_rank> axis{};

    [[nodiscard]] axis_set set() const noexcept {
        axis_set all = 0;
        for (int k = 0; k < count; ++k) all |= only(axis.data()[k]);
        return all;
    }
    friend bool operator==(const batch_axes_of_value& a, const batch_axes_of_value& b) noexcept = default;
};

/// Something that the old graph read for each item.
struct item_data {
    /// The old value, seen with the whole batch first and then the entries of one item.
    value all;
    /// The new graph reads this, which the caller makes row-major memory with an item in each row.
    value buffer;
};

class rebatching {
public:
    /// x is a batch of matrices, and y must have the same batch.
    rebatching(const value& x, const value& y)
        : roots_{y, x},
          walk_(list_of(roots_), evaluated_inputs, x.producer().birth() + 1),
          notes_(static_cast<std::size_t>(walk_.value_count())) {
        for (int axis = first_batch_axis; axis < x.shape().rank(); ++axis) {
            if (extent(x.shape(), axis) == 1) continue;
            extents_.data()[whole_.count] = extent(x.shape(), axis);
            whole_.axis.data()[whole_.count++] = axis;
        }
        note(walk_.root(1)).follows_x = true;
        for (const auto& entry : walk_.entries()) {
            const auto inputs = walk_.inputs(entry);
            if (std::none_of(inputs.begin(), inputs.end(), [&](int id) { return note(id).follows_x; })) continue;
            for (int j = 0; j < entry.n->outputs().count; ++j) note(entry.first_value + j).follows_x = true;
        }
        is_possible_ = whole_.count > 0 && place(walk_.root(0), whole_) && place(walk_.root(1), whole_);
        for (std::int64_t e = walk_.entries().count - 1; e >= 0 && is_possible_; --e)
            is_possible_ = trace_back(walk_.entries()[e]);
    }

    /// False if the graph does not show that the items are independent, or holds a loop.
    [[nodiscard]] bool is_possible() const noexcept { return is_possible_; }

    /// y for `length` items, given their x. They lie along `new_axis`. Each buffer that it `allocates` joins `data`.
    [[nodiscard]] value build(const value& x, std::int64_t length, value (*allocate)(const result_type&),
                              pooled_vector<item_data>& data) const {
        pooled_vector<value> made;
        for (const auto& entry : walk_.entries()) {
            const value rebuilt = note(entry.first_value).is_rebuilt ? rebuild(entry, list_of(made), length) : value();
            for (int j = 0; j < entry.n->outputs().count; ++j) {
                const value old(*entry.n, j);
                const batch_axes_of_value& axes = note(entry.first_value + j).axes;
                if (old == roots_[1]) {
                    made.push_back(x);
                } else if (axes.count == 0) {
                    made.push_back(old);
                } else if (rebuilt) {
                    made.push_back(entry.n->kind() == node_kind::alias ? made.data()[walk_.inputs(entry)[j]]
                                                                       : rebuilt.sibling(j));
                } else if (repeats_along(old, axes.set())) {
                    made.push_back(repeated(old, axes, length));
                } else {
                    made.push_back(read_from_buffer(old, axes, length, allocate, data));
                }
            }
        }
        return made.data()[walk_.root(0)];
    }

    [[nodiscard]] shape shortened(const shape& s, std::int64_t length) const { return shortened(s, whole_, length); }
    [[nodiscard]] int new_axis() const noexcept { return whole_.axis[0]; }

private:
    struct value_note {
        /// It has none if all items share it, or if nothing reads it.
        batch_axes_of_value axes;
        bool is_read = false, follows_x = false;
        /// Of the first output: the node is built again on the new batch.
        bool is_rebuilt = false;
    };

    [[nodiscard]] value_note& note(int id) { return notes_.data()[id]; }
    [[nodiscard]] const value_note& note(int id) const { return notes_.data()[id]; }

    [[nodiscard]] static shape shortened(const shape& s, const batch_axes_of_value& axes, std::int64_t length) {
        return shape_from(std::max<int>(s.rank(), axes.axis[0] + 1), [&](int axis) {
            return axis == axes.axis[0] ? length : contains(axes.set(), axis) ? 1 : extent(s, axis);
        });
    }

    /// False if another node reads the value in another way.
    [[nodiscard]] bool place(int id, const batch_axes_of_value& axes) {
        value_note& known = note(id);
        if (known.is_read) return known.axes == axes;
        known.is_read = true;
        known.axes = axes;
        return axes.count > 0 || !known.follows_x;
    }

    static constexpr int shared = -1, unknown = -2;

    /// The axis of an input that the items along an axis of the output come from.
    [[nodiscard]] static int axis_of_input(const node& n, std::int64_t input, int axis, const shape& to) {
        const shape& from = n.inputs()[input].shape();
        if (n.kind() == node_kind::view) {
            const auto& map = n.parameters<axis_map>();
            const int* const end = map.driver + max_rank;
            const auto driven = static_cast<int>(std::find(map.driver, end, axis) - map.driver);
            if (driven == max_rank) return shared;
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
        if (n.kind() == node_kind::indexed) return axis == indexed_axis(n) ? unknown : input == 0 ? axis : shared;
        if (n.kind() == node_kind::matrix && axis < first_batch_axis) {
            if (n.op().role != node_role::product) return unknown;
            return axis == (input == 0 ? row_axis : column_axis) ? axis : shared;
        }
        if (n.kind() == node_kind::matrix_sum || n.kind() == node_kind::recast || has_own_program(n.kind()))
            return unknown;
        return extent(from, axis) == 1 ? shared : axis;
    }

    [[nodiscard]] static std::optional<batch_axes_of_value> axes_of_input(const node& n, std::int64_t input,
                                                                          const batch_axes_of_value& of_output,
                                                                          const shape& to) {
        batch_axes_of_value found = of_output;
        int* const axes = found.axis.data();
        for (int k = 0; k < found.count; ++k) axes[k] = axis_of_input(n, input, axes[k], to);
        const auto lacking = std::count(axes, axes + found.count, shared);
        if (std::count(axes, axes + found.count, unknown) > 0) return std::nullopt;
        if (lacking == found.count) return batch_axes_of_value{};
        // An operand with only part of the batch is broadcast to all of it.
        if (lacking > 0) return n.kind() == node_kind::view ? std::nullopt : std::optional(of_output);
        return found;
    }

    /// Whether a value is a broadcast along some axes.
    [[nodiscard]] static bool repeats_along(const value& v, axis_set axes) {
        const node& n = v.producer();
        if (n.kind() == node_kind::view) return (n.parameters<axis_map>().drivers() & axes) == 0;
        return n.kind() == node_kind::literal && (storage_of(v).layout.moving_axes() & axes) == 0;
    }

    /// From how a node's outputs are read, to how it reads its inputs. False if it mixes the items of x.
    [[nodiscard]] bool trace_back(const graph_walk::entry& entry) {
        const node& n = *entry.n;
        const auto inputs = walk_.inputs(entry);
        const list<value_note> outputs{&note(entry.first_value), n.outputs().count};
        const auto read = std::find_if(outputs.begin(), outputs.end(), [](const auto& v) { return v.axes.count > 0; });
        // What is no younger than x has no inputs here, and is data.
        if (read == outputs.end() || inputs.count == 0) return true;
        if (n.kind() == node_kind::alias) {
            outputs[0].is_rebuilt = true;
            for (int j = 0; j < inputs.count; ++j) {
                if (outputs[j].is_read && !place(inputs[j], outputs[j].axes)) return false;
            }
            return true;
        }
        const batch_axes_of_value axes = read->axes;
        const value output(n, static_cast<int>(read - outputs.begin()));
        const auto agrees = [&](const value_note& v) { return !v.is_read || v.axes == axes; };
        if (repeats_along(output, axes.set()) || (axes.set() & ~long_axes(output.shape())) != 0 ||
            !std::all_of(outputs.begin(), outputs.end(), agrees))
            return !outputs[0].follows_x;
        pooled_vector<batch_axes_of_value> of_inputs;
        for (std::int64_t i = 0; i < inputs.count; ++i) {
            const auto found = axes_of_input(n, i, axes, output.shape());
            if (!found) return !outputs[0].follows_x;
            of_inputs.push_back(*found);
        }
        outputs[0].is_rebuilt = true;
        for (value_note& v : outputs) v.axes = axes;
        for (std::int64_t i = 0; i < inputs.count; ++i) {
            if (!place(inputs[i], of_inputs.data()[i])) return false;
        }
        return true;
    }

    /// For an alias, which is left out, any value will do.
    [[nodiscard]] value rebuild(const graph_walk::entry& entry, list<const value> made, std::int64_t length) const {
        const node& n = *entry.n;
        if (n.kind() == node_kind::alias) return {n, 0};
        pooled_vector<value> inputs;
        for (const int id : walk_.inputs(entry)) inputs.push_back(made[id]);
        pooled_vector<result_type> outputs;
        for (const result_type& type : n.outputs())
            outputs.push_back({shortened(type.shape, note(entry.first_value).axes, length), type.element});
        if (n.kind() == node_kind::view)
            return make_view(inputs[0], n.parameters<axis_map>(), outputs[0].shape, nullptr);
        if (n.kind() == node_kind::variable) return inputs[0];
        return n.with_shapes(list_of(inputs), list_of(outputs));
    }

    [[nodiscard]] static value repeated(const value& old, const batch_axes_of_value& axes, std::int64_t length) {
        axis_map map;
        for (int k = 0; k < axes.count; ++k) map.driver[axes.axis.data()[k]] = axis_map::fixed;
        return make_view(old, map, shortened(old.shape(), axes, length), nullptr);
    }

    [[nodiscard]] value read_from_buffer(const value& old, const batch_axes_of_value& axes, std::int64_t length,
                                         value (*allocate)(const result_type&), pooled_vector<item_data>& data) const {
        axis_map items_first, back;
        std::fill_n(items_first.driver, max_rank, axis_map::fixed);
        back = items_first;
        int own = 0;
        for (int axis = 0; axis < old.shape().rank(); ++axis) {
            if (contains(axes.set(), axis) || extent(old.shape(), axis) == 1) continue;
            back.driver[own] = axis;
            items_first.driver[axis] = own++;
        }
        for (int k = 0; k < axes.count; ++k) items_first.driver[axes.axis.data()[k]] = own + k;
        back.driver[own] = axes.axis[0];
        const auto with_batch = [&](int count, const std::int64_t* extents) {
            return shape_from(own + count, [&](int axis) {
                return axis < own ? extent(old.shape(), back.driver[axis]) : extents[axis - own];
            });
        };
        data.push_back({make_view(old, items_first, with_batch(axes.count, extents_.data()), nullptr),
                        allocate({with_batch(1, &length), old.type().element})});
        return make_view(data.back().buffer, back, shortened(old.shape(), axes, length), nullptr);
    }

    std::array<value, 2> roots_;
    graph_walk walk_;
    pooled_vector<value_note> notes_;
    batch_axes_of_value whole_;
    std::array<std::int64_t, max_rank> extents_{};
    bool is_possible_ = false;
};

}  // namespace ream::inline REAM_TARGET::detail

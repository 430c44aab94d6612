// Builds a graph again for a shorter batch, whose items can be any items of the old batch. The new graph reads each
// item's data from buffers, which the caller fills for the items that it chooses. `least_squares` uses this to iterate
// a few problems at a time.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>

#include "rebatch_node.hpp"
#include "walk.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A value of the old graph that differs between items, such as the data of each fit.
struct item_data {
    /// The old value, seen with the whole batch first and then the entries of one item.
    value all;
    /// Row-major memory with an item in each row, which the new graph reads.
    value buffer;
};

/// Analyses the graph from x to y once, and can then build it for a batch of any length.
class rebatching {
public:
    using allocator = value (*)(const result_type&);

    /// x is a batch of matrices, and y must have the same batch. Every other value that is no younger than x is data.
    rebatching(const value& x, const value& y)
        : roots_{y, x},
          walk_(roots_, evaluated_inputs, x.producer().birth() + 1),
          readings_(static_cast<std::size_t>(walk_.value_count())),
          follows_x_(readings_.size()),
          is_rebuilt_(readings_.size()) {
        for (int axis = first_batch_axis; axis < x.shape().rank(); ++axis) {
            if (extent(x.shape(), axis) == 1) continue;
            whole_.extents.data()[whole_.count] = extent(x.shape(), axis);
            whole_.axis.data()[whole_.count++] = axis;
        }
        follows_x_.data()[walk_.root(1)] = 1;
        for (const auto& entry : walk_.entries()) {
            const auto inputs = walk_.inputs(entry);
            if (std::any_of(inputs.begin(), inputs.end(), [&](int id) { return follows_x_.data()[id] != 0; }))
                std::fill_n(follows_x_.begin() + entry.first_value, std::ssize(entry.n->outputs()), 1);
        }
        is_possible_ = whole_.count > 0 && read(walk_.root(0), whole_) && read(walk_.root(1), whole_);
        for (std::int64_t e = std::ssize(walk_.entries()) - 1; e >= 0 && is_possible_; --e)
            is_possible_ = trace_back(walk_.entries()[e]);
    }

    /// False if the graph does not show that the items are independent.
    [[nodiscard]] bool is_possible() const noexcept { return is_possible_; }
    /// The axes of x and y that hold the batch.
    [[nodiscard]] const batch_reading& batch() const noexcept { return whole_; }

    /// Builds y for a batch of `length` items, given their x. It appends to `data` each buffer that it allocates.
    [[nodiscard]] value build(const value& x, std::int64_t length, allocator allocate,
                              pooled_vector<item_data>& data) const {
        pooled_vector<value> made, inputs;
        for (const auto& entry : walk_.entries()) {
            const std::span<const batch_reading> outputs(readings_.data() + entry.first_value,
                                                         std::ssize(entry.n->outputs()));
            if (is_rebuilt_.data()[entry.first_value] != 0) {
                inputs.clear();
                for (const int id : walk_.inputs(entry)) inputs.push_back(made.data()[id]);
                node_rebatching::build(*entry.n, inputs, outputs, length, made);
                continue;
            }
            for (int j = 0; j < std::ssize(outputs); ++j) {
                const value old(*entry.n, j);
                made.push_back(old == roots_[1]                ? x
                               : outputs[j].count == 0         ? old
                               : is_broadcast(old, outputs[j]) ? repeated(old, outputs[j], length)
                                                               : buffered(old, outputs[j], length, allocate, data));
            }
        }
        return made.data()[walk_.root(0)];
    }

private:
    /// Records how a value is read. False if it is also read in another way. x is read item by item, so this also
    /// refuses a value that comes from x but is shared by the items.
    [[nodiscard]] bool read(int id, const batch_reading& how) { return readings_.data()[id].join(how); }

    [[nodiscard]] static bool is_broadcast(const value& v, const batch_reading& how) {
        const node& n = v.producer();
        if (n.kind() == node_kind::view) return (n.parameters<axis_map>().drivers() & how.axes()) == 0;
        return n.kind() == node_kind::literal && (storage_of(v).layout.moving_axes() & how.axes()) == 0;
    }

    /// Passes the readings of a node's outputs on to its inputs. A node that cannot be built again becomes data. False
    /// if it cannot be data either, because it depends on x, or if the reading of an input conflicts with another.
    [[nodiscard]] bool trace_back(const graph_walk::entry& entry) {
        const auto inputs = walk_.inputs(entry);
        const auto own = readings_.begin() + entry.first_value;
        batch_readings outputs(own, own + std::ssize(entry.n->outputs()));
        const bool follows_x = follows_x_.data()[entry.first_value] != 0;
        const auto changes = [&](const batch_reading& how) { return follows_x ? how.is_read : how.count > 0; };
        if (inputs.empty() || std::none_of(outputs.begin(), outputs.end(), changes)) return true;
        if (!follows_x && is_broadcast({*entry.n, 0}, outputs[0])) return true;
        const std::optional<batch_readings> found = node_rebatching::of_inputs(*entry.n, outputs);
        if (!found) return !follows_x;
        is_rebuilt_.data()[entry.first_value] = 1;
        std::copy(outputs.begin(), outputs.end(), own);
        for (std::int64_t i = 0; i < std::ssize(inputs); ++i) {
            if (!read(inputs[i], found->data()[i])) return false;
        }
        return true;
    }

    /// A value that is the same for all items, broadcast to the new batch.
    [[nodiscard]] static value repeated(const value& old, const batch_reading& how, std::int64_t length) {
        axis_map map;
        for (int k = 0; k < how.count; ++k) map.driver[how.axis.data()[k]] = axis_map::fixed;
        return make_view(old, map, how.shortened(old.shape(), length), nullptr);
    }

    /// Allocates a buffer for a value that differs between items, and returns the view of it that replaces the value.
    [[nodiscard]] static value buffered(const value& old, const batch_reading& how, std::int64_t length,
                                        allocator allocate, pooled_vector<item_data>& data) {
        axis_map items_first;
        std::fill_n(items_first.driver, max_rank, axis_map::fixed);
        axis_map back = items_first;
        int own = 0;
        for (int axis = 0; axis < old.shape().rank(); ++axis) {
            if (contains(how.axes(), axis) || extent(old.shape(), axis) == 1) continue;
            back.driver[own] = axis;
            items_first.driver[axis] = own++;
        }
        for (int k = 0; k < how.count; ++k) items_first.driver[how.axis.data()[k]] = own + k;
        back.driver[own] = how.axis[0];
        const auto with_batch = [&](int count, const std::int64_t* extents) {
            return shape_from(own + count, [&](int axis) {
                return axis < own ? extent(old.shape(), back.driver[axis]) : extents[axis - own];
            });
        };
        data.push_back({make_view(old, items_first, with_batch(how.count, how.extents.data()), nullptr),
                        allocate({with_batch(1, &length), old.type().element})});
        return make_view(data.back().buffer, back, how.shortened(old.shape(), length), nullptr);
    }

    std::array<value, 2> roots_;
    graph_walk walk_;
    /// One entry for each value of the walk. `is_rebuilt_` is set only for the first output of a node.
    batch_readings readings_;
    pooled_vector<char> follows_x_, is_rebuilt_;
    batch_reading whole_ = batch_reading::shared();
    bool is_possible_ = false;
};

}  // namespace ream::inline REAM_TARGET::detail

// Iterates over a batch whose items need different numbers of steps, as in `least_squares`. A program advances a fixed
// number of slots by one step, and the caller gives a slot to another item as soon as the slot's item has finished.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "../graph/rebatch.hpp"
#include "invariants.hpp"
#include "row_copy.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Pairs of a row to write and a row to read.
struct row_pairs {
    std::vector<std::int64_t> to, from;

    void add(std::int64_t to_row, std::int64_t from_row) {
        to.push_back(to_row);
        from.push_back(from_row);
    }
    void clear() noexcept {
        to.clear();
        from.clear();
    }
};

/// Rows of memory, `stride` bytes apart. `data` may point at any byte of the first row.
struct row_table {
    char* data;
    std::int64_t stride;

    [[nodiscard]] row_table from_byte(std::int64_t offset) const noexcept { return {data + offset, stride}; }
};

template <class Space>
class slots {
    using memory = backend<Space>;

public:
    /// `state` stands for a batch of columns, one for each item, and `next` is that batch after one step. After each
    /// step, the first `reported` entries of each column are copied to the host.
    slots(const value& state, const value& next, std::int64_t reported)
        : items_(batch_size(state.shape())),
          length_(items_),
          state_bytes_(rows(state.shape()) * state.type().element.bytes) {
        const value stepped = on_buffers(state, next);
        const value roots[] = {stepped, make_view(stepped, {}, with_matrix(stepped.shape(), reported, 1), nullptr)};
        next_ = make_owned<Space>(roots[0].type());
        report_ = make_owned<Space>(roots[1].type());
        rows_ = make_owned<Space>({shape{2, length_}, element_of<std::int64_t>});
        const strided_layout destinations[] = {storage_of(next_).layout, storage_of(report_).layout};
        flow_.emplace(prepare<Space>(roots, runs::repeatedly));
        if (items_ < many_items)
            flow_->expected_runs = static_cast<double>(gated_segment * items_) / static_cast<double>(length_);
        step_ = memory::compile(*flow_, destinations);
        for (const value& buffer : buffers_) memory::zero(storage_of(buffer).layout.base, bytes_of(buffer.type()));
        const std::int64_t multiple = moves_items() ? step_->allow_partial_runs(buffers_, axis_) : 0;
        granule_ = multiple > 0 && length_ % multiple == 0 ? multiple : length_;
    }

    [[nodiscard]] std::int64_t length() const noexcept { return length_; }
    /// Whether a slot can be given to any item. If not, slot i always holds item i.
    [[nodiscard]] bool moves_items() const noexcept { return axis_ != 0; }

    [[nodiscard]] bool has_many_items() const noexcept { return items_ >= many_items; }

    /// The states that a step reads, and those that it writes, with a row for each slot.
    [[nodiscard]] row_table states() const noexcept { return {storage_of(state_).layout.base, state_bytes_}; }
    [[nodiscard]] row_table next_states() const noexcept { return {storage_of(next_).layout.base, state_bytes_}; }

    /// Advances the first `count` slots by one step, and copies their reported entries to `reports`, on the host.
    void run(std::int64_t count, void* reports) {
        const std::int64_t padded = (count + granule_ - 1) / granule_ * granule_;
        padded < length_ ? step_->run_first(padded) : step_->run();
        const auto report_bytes = rows(report_.shape()) * report_.type().element.bytes;
        memory::download(reports, storage_of(report_).layout.base, static_cast<std::size_t>(count * report_bytes));
    }

    void keep_next_states(std::int64_t count) const {
        memory::copy(states().data, next_states().data, static_cast<std::size_t>(count * state_bytes_));
    }

    /// For each pair, copies the data of the item (`from`) into the slot (`to`).
    void load_data(const row_pairs& slots_and_items) const {
        for (const loaded& x : data_) copy(x.buffer, x.all, x.all.stride, slots_and_items);
    }

    /// Copies the first `bytes` of some rows. There may be at most `length()` pairs.
    void copy(row_table to, row_table from, std::int64_t bytes, const row_pairs& rows) const {
        const std::int64_t count = std::ssize(rows.to);
        if (count == 0 || bytes == 0) return;
        auto* const lists = reinterpret_cast<std::int64_t*>(storage_of(rows_).layout.base);
        memory::upload(lists, rows.to.data(), rows.to.size() * sizeof(std::int64_t));
        memory::upload(lists + length_, rows.from.data(), rows.from.size() * sizeof(std::int64_t));
        memory::copy_rows({{to.data, to.stride, lists}, {from.data, from.stride, lists + length_}, count, bytes});
    }

private:
    /// The number of slots is a multiple of this, and so of any number of lanes. Fewer items get a slot each.
    static constexpr std::int64_t slots_per_group = 64;
    /// This many items repay any preparation, so from here on the choice of engine ignores the number of slots.
    static constexpr std::int64_t many_items = 2048;

    /// Data that a step reads: the rows of the slots, and the rows of all the items.
    struct loaded {
        row_table buffer, all;
    };

    /// Chooses the number of slots, allocates their memory, and returns `next` built again to read that memory.
    [[nodiscard]] value on_buffers(const value& state, const value& next) {
        std::optional<rebatching> shorter;
        if (items_ >= slots_per_group) shorter.emplace(state, next);
        if (!shorter || !shorter->is_possible()) {
            buffers_.push_back(state_ = make_owned<Space>(state.type()));
            return with_invariants_evaluated<Space>(subgraph({&state, 1}, {&next, 1}).call({state_})[0], buffers_);
        }
        // Each slot's two states and its data should stay in the cache. The data is assumed to be as large as a state.
        const std::int64_t fitting = memory::chunks_of(state.type().element.bytes).most_bytes / (3 * state_bytes_);
        const std::int64_t groups = std::clamp<std::int64_t>(fitting / slots_per_group, 1, 1024) *
                                    (items_ < many_items ? 1 : memory::chunks_at_once());
        length_ = slots_per_group * std::min(groups, items_ / slots_per_group);
        axis_ = shorter->batch().axis[0];
        buffers_.push_back(
            state_ = make_owned<Space>({shorter->batch().shortened(state.shape(), length_), state.type().element}));
        const value stepped = shorter->build(state_, length_, &make_owned<Space>, read_);
        pooled_vector<value*> scattered;
        for (item_data& x : read_) {
            const std::optional<strided_layout> layout = memory_of(x.all);
            if (!layout || !layout->is_row_major()) scattered.push_back(&x.all);
        }
        evaluate_in_place<Space>(scattered);
        for (const item_data& x : read_) {
            const auto bytes = static_cast<std::int64_t>(bytes_of(x.buffer.type())) / length_;
            data_.push_back({{storage_of(x.buffer).layout.base, bytes},
                             {memory_of(x.all).value_or(strided_layout{}).data(), bytes}});
            buffers_.push_back(x.buffer);
        }
        return with_invariants_evaluated<Space>(stepped, buffers_);
    }

    std::int64_t items_, length_, state_bytes_;
    /// A run may stop after any multiple of this many slots.
    std::int64_t granule_ = 0;
    /// The axis along which the slots lie, or 0 if items do not move between slots.
    int axis_ = 0;
    value state_, next_, report_, rows_;
    /// The state, and then the data of the items in the slots.
    pooled_vector<value> buffers_;
    pooled_vector<item_data> read_;
    pooled_vector<loaded> data_;
    std::optional<dataflow> flow_;
    std::unique_ptr<program> step_;
};

}  // namespace ream::inline REAM_TARGET::detail

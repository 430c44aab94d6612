// Turns the nodes of a tiled stage into steps: lays out the tile, picks its width, and adds the loads and stores.
#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "../engine/scratch.hpp"
#include "build_context.hpp"
#include "check.hpp"
#include "crossovers.hpp"
#include "stage.hpp"
#include "tasks.hpp"
#include "transfer.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// Until the width is known, sizes and strides are those of a tile of one item.
class tile_builder {
public:
    tile_builder(const build_context& context, list<const int> entries, stage& built)
        : c_(context), entries_(entries), built_(built) {
        survey();
        tasks_ = list_tasks(context, entries, least_width_ > 1);
        for (std::int64_t k = 0; k < list_of(tasks_).count; ++k) resolve_operands(k);
        const std::int64_t item_bytes = lay_out();
        built.width = widest_fitting(item_bytes);
        built.thread_bytes = item_bytes * built.width;
        for (buffer& b : buffers_) {
            if (!b.one_register) continue;
            b.offset = built.thread_bytes / least_width_;
            built.thread_bytes += (b.bytes * least_width_ + 63) / 64 * 64;
        }
        emit_steps();
        const auto accesses = c_.memory.make_list<access>(list_of(accesses_).count);
        std::copy(accesses_.begin(), accesses_.end(), accesses.begin());
        built.accesses = accesses;
        plan_prefetches();
        share_out();
        for (const buffer& b : buffers_) c_.buffers[b.value] = 0;
    }

private:
    struct buffer {
        int value;
        std::int64_t bytes, first_use, last_use;
        /// For a load: where it comes from, with the axes in memory order, and its items.
        tensor far, items;
        int earlier_load = 0;
        bool loaded = false, uniform = false;
        /// Uniform, and held for only one register's worth of items, which is all that a matrix kernel needs.
        bool one_register = false;
        std::int64_t offset = -1;
    };

    /// Buffers count from 1; 0 means that the tensor is in memory.
    struct operand {
        int buffer;
        tensor layout;
    };

    [[nodiscard]] buffer& buffer_at(int number) noexcept { return buffers_.data()[number - 1]; }

    /// Up to 80 KiB, without many spare lanes. Measured: fewer calls gain more than leaving the L1 cache costs.
    /// A kernel sees one of an item's matrices at a time, so items with several may take more.
    [[nodiscard]] std::int64_t widest_fitting(std::int64_t item_bytes) const noexcept {
        const std::int64_t room = 81920 * std::min<std::int64_t>(most_matrices_, 4);
        std::int64_t width = least_width_;
        const auto spare_lanes = [&](std::int64_t lanes) { return -built_.items & (lanes - 1); };
        while (width > 1 && width < widest_tile && 2 * width * item_bytes <= room &&
               spare_lanes(2 * width) <= built_.items / 8)
            width *= 2;
        return width;
    }

    void survey() {
        if (is_all_large_products(c_.flow, entries_)) least_width_ = 1;
        for (const int entry : entries_) {
            const node& n = c_.flow.at(entry);
            if (n.kind() == node_kind::matrix)
                most_matrices_ = std::max(most_matrices_, batch_size(loop_shape(n)) / built_.items);
            const auto consider = [&](const result_type& type) {
                const std::int64_t elements = rows(type.shape) * cols(type.shape);
                largest_extent_ = std::max(largest_extent_, std::min(rows(type.shape), cols(type.shape)));
                work_ += static_cast<double>(type.shape.size());
                if (elements > most_lane_elements) least_width_ = 1;
                // Kernels on 32-bit lanes take 16 items at once.
                const bool narrow =
                    type.element.real_bytes < 8 && (type.element.inexact || n.kind() == node_kind::matrix);
                if (least_width_ == 8 && narrow && !(n.has_status() && &type == n.outputs().end() - 1))
                    least_width_ = 16;
            };
            for (const value& input : n.inputs()) consider(input.type());
            for (const result_type& output : n.outputs()) consider(output);
        }
    }

    void resolve_operands(std::int64_t k) {
        task& t = tasks_.data()[k];
        const std::int64_t before = list_of(operands_).count;
        if (t.product >= 0) {
            for (const int i : {0, 1}) resolve_input(t.product, i, k);
            operands_.push_back({0, row_major(nullptr, c_.flow.shape_of(c_.flow.output(t.entry, 0)), 64)});
            if (t.guard >= 0) resolve_input(t.guard, 1, k);
        } else {
            const node& n = c_.flow.at(t.entry);
            for (std::int64_t i = 0; i < n.inputs().count; ++i) resolve_input(t.entry, i, k);
            for (std::int64_t j = 0; j < n.outputs().count; ++j) {
                const int id = c_.flow.output(t.entry, j);
                const tensor layout = layout_of(id);
                if (layout.base == nullptr) {
                    buffers_.push_back({id, layout.size() * layout.element_bytes, k, k, {}, {}});
                    c_.buffers[id] = static_cast<int>(buffers_.size());
                }
                operands_.push_back({c_.buffers[id], layout});
            }
        }
        t.operands = list_of(operands_).count - before;
    }

    [[gnu::noinline]] void resolve_input(int entry, std::int64_t i, std::int64_t k) {
        const node& n = c_.flow.at(entry);
        const int id = c_.flow.inputs(entry)[i], producer = c_.flow[id].producer, base = c_.flow[id].base;
        const axis_set lanes = c_.plan.input_lanes(entry, i);
        const auto viewed = [&](operand whole) {
            whole.layout = c_.flow.derive(id, whole.layout);
            for (int axis = 0; axis < max_rank; ++axis) {
                if (contains(lanes, axis)) whole.layout.extent[axis] = 1;
            }
            return whole;
        };
        if (c_.plan.times()[producer] == c_.plan.times()[entry]) {
            operands_.push_back(viewed({c_.buffers[base], layout_of(base)}));
        } else if (const axis_set base_lanes = lanes_of_small_base(id, lanes)) {
            operands_.push_back(viewed(load(base, base_lanes, c_.flow.shape_of(base), k)));
        } else {
            const bool renumbered = n.kind() == node_kind::reshape || n.kind() == node_kind::scatter;
            operands_.push_back(load(id, lanes, renumbered ? c_.flow.shape_of(id) : loop_shape(n), k));
        }
        if (operands_.back().buffer > 0) buffer_at(operands_.back().buffer).last_use = k;
    }

    /// A small dense item loads faster whole than in parts. Gives its lane axes, if a view is a part of one.
    [[nodiscard]] axis_set lanes_of_small_base(int id, axis_set lanes) const {
        const axis_map* map = c_.flow[id].map;
        if (map == nullptr || least_width_ == 1) return 0;
        const shape& base = c_.flow.shape_of(c_.flow[id].base);
        if (base.size() > 16 * built_.items) return 0;
        axis_set found = 0;
        for (int axis = 0; axis < base.rank(); ++axis) {
            if (map->driver[axis] != axis_map::fixed && contains(lanes, map->driver[axis])) found |= only(axis);
        }
        const bool items_outermost = (long_axes(base) & ~found) < (found & (0U - found));
        const bool suits = items_outermost && lanes_in_view(*map, base, c_.flow.shape_of(id), found) == lanes &&
                           c_.homes.locate(c_.flow[id].base).is_row_major();
        return suits ? found : 0;
    }

    /// Of a value that the stage computes. A tile of one item computes it in its home, if the item is dense there.
    [[nodiscard]] tensor layout_of(int id) const {
        const int entry = c_.flow[id].producer;
        const axis_set lanes = c_.plan[entry].lanes;
        if (least_width_ == 1 && c_.homes.has_home(id) && !c_.plan[entry].sums_lanes) {
            tensor home = c_.homes.locate(id);
            const tensor items = split_off_items(home, lanes, loop_shape(c_.flow.at(entry)));
            if (home.size() > 0 && home.is_row_major() && step_through(home, items)) return home;
        }
        return row_major(nullptr, collapsed(c_.flow.shape_of(id), lanes), c_.flow[id].type->element.bytes);
    }

    /// Gives the elements of an item the stride of the items, if one stride leads through them all.
    static bool step_through(tensor& elements, const tensor& items) noexcept {
        std::int64_t stride = 0, count = 1;
        for (int axis = 0; axis < max_rank; count *= items.extent[axis++]) {
            if (items.extent[axis] == 1) continue;
            if (count == 1) stride = items.stride[axis];
            if (items.stride[axis] != stride * count) return false;
        }
        elements.item_stride = stride;
        return true;
    }

    /// Splits a tensor in memory into its items, which it returns, and the elements of one item.
    static tensor split_off_items(tensor& elements, axis_set lanes, const shape& loop) noexcept {
        tensor items{.base = elements.base, .element_bytes = elements.element_bytes};
        for (int axis = 0; axis < max_rank; ++axis) {
            if (!contains(lanes, axis)) continue;
            items.extent[axis] = extent(loop, axis);
            items.stride[axis] = std::exchange(elements.stride[axis], 0);
            elements.extent[axis] = 1;
        }
        return items;
    }

    /// The tile keeps the order that elements have in memory, so x and its transpose share one load.
    operand load(int id, axis_set lanes, const shape& loop, std::int64_t k) {
        tensor source = c_.homes.locate(id);
        buffer b{c_.flow[id].base, source.element_bytes, k, k, {}, split_off_items(source, lanes, loop)};
        b.loaded = true;
        b.uniform = std::all_of(b.items.stride, b.items.stride + max_rank, [](std::int64_t s) { return s == 0; });
        if (least_width_ == 1 && step_through(source, b.items)) {
            note_access(c_.homes.locate(b.value), b.items, source);
            return {0, source};
        }
        b.one_register = b.uniform && c_.flow.at(tasks_.data()[k].entry).kind() == node_kind::matrix;
        b.far = {.base = source.base, .offset = source.offset, .element_bytes = source.element_bytes};
        tensor layout = source;
        layout.base = nullptr;
        layout.offset = 0;
        for (int placed = 0;; ++placed) {
            int next = -1;
            for (int axis = 0; axis < max_rank; ++axis) {
                if (source.stride[axis] != 0 &&
                    (next < 0 || std::abs(source.stride[axis]) < std::abs(source.stride[next])))
                    next = axis;
            }
            if (next < 0) break;
            b.far.extent[placed] = source.extent[next];
            b.far.stride[placed] = std::exchange(source.stride[next], 0);
            layout.stride[next] = b.bytes;
            b.bytes *= source.extent[next];
        }
        if (source.size() == 0) b.far.extent[0] = 0;
        // Only the latest loads are searched, as a loop over time makes one for every step.
        int& latest = c_.buffers[b.value];
        for (int seen = latest, tries = 0; seen > 0 && tries < 8; seen = buffer_at(seen).earlier_load, ++tries) {
            const buffer& other = buffer_at(seen);
            if (other.far == b.far && other.items == b.items && other.one_register == b.one_register)
                return {seen, layout};
        }
        b.earlier_load = latest;
        buffers_.push_back(b);
        latest = static_cast<int>(buffers_.size());
        return {latest, layout};
    }

    /// Calls f with the position, the node and the operands of each task.
    template <class Function>
    void for_each_node(Function f) {
        operand* next = operands_.data();
        for (std::int64_t k = 0; k < list_of(tasks_).count; ++k) {
            const task& t = tasks_.data()[k];
            const list<operand> own{next, t.operands};
            f(k, c_.flow.at(t.product >= 0 ? t.product : t.entry), own);
            next = own.end();
        }
    }

    [[nodiscard]] std::int64_t lay_out() {
        scratch_layout scratch(64 / least_width_);
        for (buffer& b : buffers_) {
            if (b.uniform) b.offset = b.one_register ? 0 : scratch.take(b.bytes);
        }
        for_each_node([&](std::int64_t k, const node& n, list<operand> own) {
            const operand &first = own[0], &output = own[n.inputs().count];
            for (const operand& o : own) {
                if (o.buffer == 0 || buffer_at(o.buffer).offset >= 0) continue;
                buffer& b = buffer_at(o.buffer);
                if (&o == &output && n.op().may_overwrite && dies_here(own, k) && first.layout == output.layout &&
                    buffer_at(first.buffer).bytes == b.bytes) {
                    b.offset = buffer_at(first.buffer).offset;
                    buffer_at(first.buffer).last_use = -1;
                } else {
                    b.offset = scratch.take(b.bytes);
                }
            }
            for (const operand& o : own) {
                if (o.buffer == 0 || buffer_at(o.buffer).uniform || buffer_at(o.buffer).last_use != k) continue;
                scratch.give_back(buffer_at(o.buffer).offset, buffer_at(o.buffer).bytes);
                buffer_at(o.buffer).last_use = -1;
            }
        });
        return scratch.size();
    }

    /// Whether nothing reads the first operand's buffer but this one use.
    [[nodiscard]] bool dies_here(list<operand> own, std::int64_t k) {
        const int first = own[0].buffer;
        return first > 0 && !buffer_at(first).uniform && buffer_at(first).last_use == k &&
               std::none_of(own.begin() + 1, own.end(), [&](const operand& o) { return o.buffer == first; });
    }

    [[nodiscard]] tensor widened(tensor layout, const buffer& b) const noexcept {
        layout.offset = (layout.offset + b.offset) * width_of(b);
        for (std::int64_t& stride : layout.stride) stride *= width_of(b);
        return layout;
    }
    [[nodiscard]] std::int64_t width_of(const buffer& b) const noexcept {
        return b.one_register ? least_width_ : built_.width;
    }

    void emit_load(buffer& b) {
        b.loaded = false;
        if (b.far.size() == 0) return;
        const shape extents = shape_from(max_rank, [&](int axis) { return b.far.extent[axis]; });
        const tensor near = widened(row_major(nullptr, extents, b.far.element_bytes), b);
        note_access(c_.homes.locate(b.value), b.items, b.far);
        if (b.uniform) return emit_copy(near, b.far, width_of(b), c_.memory, built_.prologue);
        built_.steps.append(c_.memory.make<transfer_step>(true, b.items, b.far, near, built_.width, c_.memory));
    }

    void emit_steps() {
        pooled_vector<tensor> tensors;
        for_each_node([&](std::int64_t k, const node& n, list<operand> own) {
            const int entry = tasks_.data()[k].entry;
            const auto& placed = c_.plan[entry];
            tensors.clear();
            for (const operand& o : own) {
                if (o.buffer > 0 && buffer_at(o.buffer).loaded) emit_load(buffer_at(o.buffer));
                tensors.push_back(o.buffer == 0 ? o.layout : widened(o.layout, buffer_at(o.buffer)));
                if (o.buffer > 0 && buffer_at(o.buffer).one_register) tensors.back().element_bytes = 0;
            }
            binding b{n, list_of(tensors), built_.width, c_.memory, built_.steps, placed.sums_lanes};
            b.bind_node();
            c_.library_calls[entry] = b.library_call;
            if (c_.flow.reports_failure(entry)) b.emit<check_step>(n, tensors.back(), placed.lanes, built_.width);
            if (placed.sums_lanes) return keep(*b.total, c_.flow.output(entry, 0));
            for (std::int64_t j = 0; j < n.outputs().count; ++j) {
                const int id = c_.flow.output(entry, j);
                if (!c_.homes.has_home(id) || b.output(j).size() == 0) continue;
                tensor far = c_.homes.locate(id);
                const tensor items = split_off_items(far, placed.lanes, loop_shape(n));
                bool cached = true;
                if (b.output(j).base == nullptr) {
                    auto* store =
                        c_.memory.make<transfer_step>(false, items, far, b.output(j), built_.width, c_.memory);
                    built_.steps.append(store);
                    cached = !store->writes_through();
                }
                built_.writes_through = built_.writes_through || !cached;
                note_access(c_.homes.locate(id), items, far, cached);
            }
        });
    }

    /// `whole` holds all the elements of all the items.
    void note_access(const tensor& whole, tensor items, const tensor& elements, bool cached = true) {
        const std::int64_t bytes = elements.size() * elements.element_bytes;
        items.element_bytes = static_cast<int>(std::min<std::int64_t>(bytes, 1 << 20));
        const bool dense = items.element_bytes == bytes && elements.is_row_major() && items.is_row_major();
        accesses_.push_back({whole, dense && elements.data() == whole.data() ? bytes : 0});
        if (dense && cached && built_.width > 1) streams_.push_back({elements.data(), bytes});
    }

    void plan_prefetches() {
        // The lookahead takes them last to first, and the first are needed soonest.
        const auto streams = c_.memory.make_list<stream>(list_of(streams_).count);
        std::reverse_copy(streams_.begin(), streams_.end(), streams.begin());
        std::int64_t lines = 0, pauses = 0;
        for (const stream& s : streams) lines += s.item_bytes * built_.width / 64;
        for (const int entry : entries_)
            pauses += c_.flow.at(entry).kind() == node_kind::matrix ? built_.width / least_width_ : 1;
        built_.streams = streams;
        built_.prefetch_burst = lines / pauses + 2;
    }

    void keep(accumulator& sum, int id) {
        sum.state = std::exchange(built_.thread_bytes, built_.thread_bytes + sum.state_bytes());
        sum.result = c_.homes.locate(id).data();
        sums_.push_back({&sum, bytes_of(*c_.flow[id].type)});
    }

    void share_out() {
        const std::int64_t granule = sums_.empty() || built_.width == 1 ? built_.width : widest_tile;
        const std::int64_t most_chunks = built_.width == 1 && !sums_.empty() ? 16 : 64;
        built_.chunk_items = ((built_.items - 1) / (granule * most_chunks) + 1) * granule;
        built_.chunks = (built_.items - 1) / built_.chunk_items + 1;
        built_.accumulators = c_.memory.make_list<accumulator*>(list_of(sums_).count);
        for (std::size_t i = 0; i < sums_.size(); ++i) {
            built_.accumulators.data[i] = sums_[i].sum;
            const auto bytes = static_cast<std::int64_t>(sums_[i].bytes) * built_.chunks;
            sums_[i].sum->partials = c_.memory.make_list<char>(bytes).data;
            built_.shared_bytes += bytes;
        }
        // BLAS brings its own threads to matrices this large.
        const auto calls_library = [&](int entry) { return c_.library_calls[entry] != nullptr; };
        const bool threaded_library =
            largest_extent_ >= 100 && std::any_of(entries_.begin(), entries_.end(), calls_library);
        if (work_ >= 1e5 && !threaded_library) {
            built_.most_threads = static_cast<int>(std::min<std::int64_t>(available_threads(), built_.chunks));
        }
    }

    struct kept_sum {
        accumulator* sum;
        std::size_t bytes;
    };

    const build_context& c_;
    list<const int> entries_;
    stage& built_;
    pooled_vector<task> tasks_;
    pooled_vector<buffer> buffers_;
    pooled_vector<operand> operands_;
    pooled_vector<kept_sum> sums_;
    pooled_vector<access> accesses_;
    pooled_vector<stream> streams_;
    std::int64_t least_width_ = 8, largest_extent_ = 0, most_matrices_ = 1;
    double work_ = 0;
};

}  // namespace ream::inline REAM_TARGET::detail::host

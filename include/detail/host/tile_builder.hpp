// Turns the nodes of a tiled stage into steps, with their loads and stores, and shares the tiles among threads.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "check.hpp"
#include "stage.hpp"
#include "tile_buffers.hpp"
#include "tile_width.hpp"
#include "transfer.hpp"

namespace ream::inline REAM_TARGET::detail::host {

class tile_builder {
    using buffer = tile_buffers::buffer;
    using operand = tile_buffers::operand;

public:
    tile_builder(const build_context& context, std::span<const int> entries, stage& built)
        : c_(context),
          entries_(entries),
          built_(built),
          survey_(context.flow, entries, built.items),
          tile_(context, entries, built.items, survey_.least_width) {
        built.width = survey_.widest_fitting(built.items, tile_.item_bytes);
        built.thread_bytes = tile_.item_bytes * built.width;
        for (buffer& b : tile_.buffers) {
            if (!b.one_register) continue;
            b.offset = built.thread_bytes / survey_.least_width;
            built.thread_bytes += (b.bytes * survey_.least_width + 63) / 64 * 64;
        }
        for (const auto& read : tile_.direct_reads) note_access(c_.homes.locate(read.value), read.items, read.elements);
        emit_steps();
        built.accesses = c_.memory.make_span<access>(std::ssize(accesses_));
        std::copy(accesses_.begin(), accesses_.end(), built.accesses.begin());
        plan_prefetches();
        share_out();
    }

private:
    /// Turns a layout within a buffer, given for a tile of one item, into its layout in the real tile.
    [[nodiscard]] strided_layout widened(strided_layout layout, const buffer& b) const noexcept {
        layout.offset = (layout.offset + b.offset) * width_of(b);
        for (std::int64_t& stride : layout.stride) stride *= width_of(b);
        return layout;
    }
    [[nodiscard]] std::int64_t width_of(const buffer& b) const noexcept {
        return b.one_register ? survey_.least_width : built_.width;
    }

    void emit_load(buffer& b) {
        b.loaded = false;
        if (b.far.size() == 0) return;
        const shape extents = shape_from(max_rank, [&](int axis) { return b.far.extent[axis]; });
        const strided_layout near = widened(row_major(nullptr, extents, b.far.element_bytes), b);
        note_access(c_.homes.locate(b.value), b.items, b.far);
        if (b.uniform) return emit_copy(near, b.far, width_of(b), c_.memory, built_.prologue);
        built_.steps.append(c_.memory.make<transfer_step>(true, b.items, b.far, near, built_.width, c_.memory));
    }

    void emit_steps() {
        pooled_vector<strided_layout> layouts;
        tile_.for_each_node([&](std::int64_t k, const node& n, std::span<operand> own) {
            const int entry = entries_[k];
            const auto& placed = c_.plan[entry];
            layouts.clear();
            for (const operand& o : own) {
                if (o.buffer > 0 && tile_.buffer_at(o.buffer).loaded) emit_load(tile_.buffer_at(o.buffer));
                layouts.push_back(o.buffer == 0 ? o.layout : widened(o.layout, tile_.buffer_at(o.buffer)));
                if (o.buffer > 0 && tile_.buffer_at(o.buffer).one_register) layouts.back().element_bytes = 0;
            }
            binding b{n, layouts, built_.width, c_.memory, built_.steps, placed.sums_lanes};
            b.bind_node();
            c_.library_calls[entry] = b.library_call;
            if (const node* named = c_.flow.reported_as(entry))
                b.emit<check_step>(n, *named, layouts.back(), placed.lanes, built_.width);
            if (placed.sums_lanes) return keep(*b.total, c_.flow.output(entry, 0));
            for (std::int64_t j = 0; j < std::ssize(n.outputs()); ++j) {
                const int id = c_.flow.output(entry, j);
                if (!c_.homes.has_home(id) || b.output(j).size() == 0) continue;
                strided_layout far = c_.homes.locate(id);
                const strided_layout items = split_off_items(far, placed.lanes, loop_shape(n));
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

    /// Records a load or a store, for `stage::accesses` and for prefetching. `whole` is the layout of the entire value.
    void note_access(const strided_layout& whole, strided_layout items, const strided_layout& elements,
                     bool cached = true) {
        const std::int64_t bytes = elements.size() * elements.element_bytes;
        items.element_bytes = static_cast<int>(std::min<std::int64_t>(bytes, 1 << 20));
        const bool dense = items.element_bytes == bytes && elements.is_row_major() && items.is_row_major();
        accesses_.push_back({whole, dense && elements.data() == whole.data() ? bytes : 0});
        if (dense && cached && built_.width > 1) streams_.push_back({elements.data(), bytes});
    }

    void plan_prefetches() {
        // `lookahead` takes the streams from last to first, and those that were noted first are needed soonest.
        const auto streams = c_.memory.make_span<stream>(std::ssize(streams_));
        std::reverse_copy(streams_.begin(), streams_.end(), streams.begin());
        std::int64_t lines = 0, pauses = 0;
        for (const stream& s : streams) lines += s.item_bytes * built_.width / 64;
        for (const int entry : entries_)
            pauses += works_on_matrices(c_.flow.at(entry)) ? built_.width / survey_.least_width : 1;
        built_.streams = streams;
        built_.prefetch_burst = lines / pauses + 2;
    }

    /// Gives a sum over the items its part of each thread's scratch, and the home of value `id` for its result.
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
        built_.accumulators = c_.memory.make_span<accumulator*>(std::ssize(sums_));
        for (std::size_t i = 0; i < sums_.size(); ++i) {
            built_.accumulators.data()[i] = sums_[i].sum;
            const auto bytes = static_cast<std::int64_t>(sums_[i].bytes) * built_.chunks;
            sums_[i].sum->partials = c_.memory.make_span<char>(bytes).data();
            built_.shared_bytes += bytes;
        }
        // BLAS and LAPACK use their own threads on matrices this large.
        const auto calls_library = [&](int entry) { return c_.library_calls[entry] != nullptr; };
        const bool threaded_library =
            survey_.largest_extent >= 100 && std::any_of(entries_.begin(), entries_.end(), calls_library);
        if (survey_.work >= 1e5 && !threaded_library) {
            built_.most_threads = static_cast<int>(std::min<std::int64_t>(available_threads(), built_.chunks));
        }
    }

    struct kept_sum {
        accumulator* sum;
        std::size_t bytes;
    };

    const build_context& c_;
    std::span<const int> entries_;
    stage& built_;
    stage_survey survey_;
    tile_buffers tile_;
    pooled_vector<kept_sum> sums_;
    pooled_vector<access> accesses_;
    pooled_vector<stream> streams_;
};

}  // namespace ream::inline REAM_TARGET::detail::host

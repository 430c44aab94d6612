// The memory plan of an evaluation: where each value lies. Values that are not needed at the same time share scratch.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "../base/pool.hpp"
#include "../graph/dataflow.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Hands out offsets in a block of scratch that is allocated later, and reuses the ranges that are given back.
class scratch_layout {
public:
    /// Every block starts at a multiple of `alignment`, and is padded to one.
    explicit scratch_layout(std::int64_t alignment) noexcept : alignment_(alignment) {}

    [[nodiscard]] std::int64_t take(std::int64_t bytes) {
        bytes = padded(bytes);
        // Only the latest gaps are tried: they are the likeliest to be in cache, and planning stays linear.
        const auto gaps = std::span(gaps_);
        gap* best = nullptr;
        for (std::int64_t i = std::ssize(gaps) - 1; i >= 0 && i >= std::ssize(gaps) - 32; --i) {
            if (gaps[i].bytes >= bytes && (best == nullptr || gaps[i].bytes < best->bytes)) best = &gaps[i];
        }
        if (best == nullptr) {
            if (__builtin_add_overflow(size_, bytes, &size_)) fail("eval", "the scratch size overflows 64 bits");
            return size_ - bytes;
        }
        const std::int64_t offset = best->offset;
        *best = {offset + bytes, best->bytes - bytes};
        if (best->bytes == 0) gaps_.erase(gaps_.begin() + (best - gaps.data()));
        return offset;
    }

    void give_back(std::int64_t offset, std::int64_t bytes) {
        gap freed{offset, padded(bytes)};
        for (std::int64_t i = std::ssize(gaps_) - 1, tried = 0; i >= 0 && tried < 32; --i, ++tried) {
            const gap other = gaps_.data()[i];
            if (other.offset + other.bytes != freed.offset && freed.offset + freed.bytes != other.offset) continue;
            freed = {std::min(freed.offset, other.offset), freed.bytes + other.bytes};
            gaps_.erase(gaps_.begin() + i);
        }
        gaps_.push_back(freed);
    }

    [[nodiscard]] std::int64_t size() const noexcept { return size_; }

private:
    struct gap {
        std::int64_t offset, bytes;
    };

    [[nodiscard]] std::int64_t padded(std::int64_t bytes) const noexcept {
        return bytes <= alignment_ ? alignment_ : ((bytes - 1) / alignment_ + 1) * alignment_;
    }

    std::int64_t alignment_;
    std::int64_t size_ = 0;
    pooled_vector<gap> gaps_;
};

/// Gives a row-major place in memory, its "home", to each computed value that needs one. The home is the value's
/// destination, or else a part of the scratch.
class memory_plan {
public:
    /// `time[entry]` says when a node runs, and nodes with equal times run together. `order` lists the entries by time.
    /// A value needs no home if `stays_in_tile` is set for its node, and only nodes of the same time read it.
    memory_plan(const dataflow& flow, std::span<const strided_layout> destinations, std::span<const int> order,
                std::span<const int> time, std::span<const bool> stays_in_tile, std::int64_t alignment, arena& memory)
        : flow_(flow), homes_(memory.make_span<home>(flow.value_count())) {
        for (const int entry : order) {
            for (const int input : flow.inputs(entry)) homes_[flow[input].base].last_use = time[entry];
        }
        for (std::int64_t i = 0; i < std::ssize(destinations); ++i) claim(flow.root(i), destinations[i]);

        scratch_layout scratch(alignment);
        const auto retire = [&](int id, int now) {
            home& h = homes_[id];
            if (!h.live || h.last_use > now) return;
            scratch.give_back(h.offset, static_cast<std::int64_t>(bytes_of(*flow[id].type)));
            h.live = false;
        };
        for (std::int64_t begin = 0, end = 0; begin < std::ssize(order); begin = end) {
            const int now = time[order[begin]];
            for (; end < std::ssize(order) && time[order[end]] == now; ++end) {
                const int entry = order[end];
                for (std::int64_t j = 0; j < std::ssize(flow.at(entry).outputs()); ++j) {
                    home& h = homes_[flow.output(entry, j)];
                    if (h.destination != nullptr) continue;
                    if (!stays_in_tile.empty() && stays_in_tile[entry] && h.last_use <= now) continue;
                    h.offset = scratch.take(static_cast<std::int64_t>(bytes_of(flow.at(entry).outputs()[j])));
                    h.live = h.in_scratch = true;
                }
            }
            for (std::int64_t i = begin; i < end; ++i) {
                for (const int input : flow.inputs(order[i])) retire(flow[input].base, now);
                for (std::int64_t j = 0; j < std::ssize(flow.at(order[i]).outputs()); ++j) {
                    retire(flow.output(order[i], j), now);
                }
            }
        }
        scratch_bytes_ = scratch.size();
    }

    [[nodiscard]] std::int64_t scratch_bytes() const noexcept { return scratch_bytes_; }
    void set_scratch(char* scratch) noexcept { scratch_ = scratch; }

    [[nodiscard]] bool has_home(int id) const noexcept {
        return homes_[id].in_scratch || homes_[id].destination != nullptr;
    }

    /// Where a value lies. A literal lies in host memory, whatever the back end.
    [[nodiscard]] strided_layout locate(int id) const noexcept {
        return flow_[id].is_whole() ? locate_base(flow_[id].base) : flow_.derive(id, locate_base(flow_[id].base));
    }

    /// Whether a root is computed straight into its destination; if not, the back end must copy it there at the end.
    /// `destination` must be the very element of the span that the constructor was given.
    [[nodiscard]] bool is_delivered(int root, const strided_layout& destination) const noexcept {
        return homes_[flow_[root].base].claimed_for == &destination || destination.size() == 0;
    }

private:
    struct home {
        char* destination = nullptr;
        const strided_layout* claimed_for = nullptr;
        std::int64_t offset = 0;
        int last_use = -1;
        bool in_scratch = false;
        bool live = false;
    };

    [[nodiscard]] strided_layout locate_base(int base) const noexcept {
        const node& producer = flow_.at(flow_[base].producer);
        if (is_memory(producer)) return producer.parameters<storage>().layout;
        const home& h = homes_[base];
        char* start = h.destination != nullptr ? h.destination : scratch_ + h.offset;
        return row_major(start, flow_.shape_of(base), flow_[base].type->element.bytes);
    }

    /// Makes the destination the home of a root's base, if the base can be written there in row-major order.
    void claim(int root, const strided_layout& destination) noexcept {
        const int base = flow_[root].base;
        home& h = homes_[base];
        h.last_use = std::numeric_limits<int>::max();
        const shape& whole = flow_.shape_of(base);
        if (h.destination != nullptr || !computes(flow_.at(flow_[root].producer))) return;
        const axis_map* map = flow_[root].map;
        const shape& seen = flow_[root].recast != nullptr ? *flow_[root].recast->extents : whole;
        if (seen.size() != whole.size() || (map != nullptr && !map->covers(seen, flow_.shape_of(root)))) return;
        const strided_layout placed =
            flow_.derive(root, row_major(destination.data(), whole, destination.element_bytes));
        if (placed != destination) return;
        h.destination = destination.data();
        h.claimed_for = &destination;
    }

    const dataflow& flow_;
    std::span<home> homes_;
    std::int64_t scratch_bytes_ = 0;
    char* scratch_ = nullptr;
};

}  // namespace ream::inline REAM_TARGET::detail

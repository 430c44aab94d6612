// Transposes items from memory into a tile, one item to a lane, and transposes results back. Here "far" is the side in
// memory, and "near" the side in the tile.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../simd/transpose.hpp"
#include "copy.hpp"
#include "write_through.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// The widest tile, in items.
inline constexpr std::int64_t widest_tile = 128;

/// A transfer of `length` contiguous elements for each of `width` items. Item i starts at `memory + item[i]`.
struct transfer_run {
    char* memory;
    const std::int64_t* item;
    char* tile;
    std::int64_t length, width;
    /// The bytes from one element to the next in the tile.
    std::int64_t spacing;
    /// The items follow each other with no gaps.
    bool dense;
};

template <std::size_t Bytes, bool ToLanes>
void transfer_scalars(const transfer_run& run) {
    const auto [memory, item, tile, length, width, spacing, dense] = run;
    for (std::int64_t e = 0; e < length; ++e) {
        // Every width is a multiple of four.
        for (std::int64_t first = 0; first < width; first += 4) {
            REAM_UNROLL for (int k = 0; k < 4; ++k) {
                char* const far = memory + item[first + k] + e * std::int64_t{Bytes};
                char* const near = tile + e * spacing + (first + k) * std::int64_t{Bytes};
                std::memcpy(ToLanes ? near : far, ToLanes ? far : near, Bytes);
            }
        }
    }
}

#ifdef REAM_HAS_TRANSPOSE
/// Transposes `Block` elements of each item at a time. Any remainder goes as one more block, a narrow one if that is
/// enough. That block overlaps the one before it, so nothing past the run is touched.
template <class T, int Block, bool ToLanes>
void transfer_blocks(const transfer_run& run) {
    constexpr std::int64_t bytes = sizeof(T);
    constexpr int width = lanes::native_width<T>, narrow = 16 / sizeof(T);
    const std::int64_t length = run.length, spacing = run.spacing, count = run.width;
    char *const memory = run.memory, *const tile = run.tile;
    for (std::int64_t i = 0; i < count; i += width) {
        // A local copy of the offsets, which the stores cannot alias.
        std::int64_t item[width];
        REAM_UNROLL for (int k = 0; k < width; ++k) item[k] = run.item[i + k];
        const auto move = [&](auto block, std::int64_t e) __attribute__((always_inline)) {
            using blocks = lanes::transposer<T, decltype(block)::value>;
            if constexpr (ToLanes) {
                blocks::to_lanes(memory + e * bytes, item, tile + e * spacing + i * bytes, spacing);
            } else {
                blocks::to_items(memory + e * bytes, item, tile + e * spacing + i * bytes, spacing);
            }
        };
        const std::int64_t covered = Block > narrow && length % Block <= narrow ? length / Block * Block : length;
        for (std::int64_t e = 0; e < covered; e += Block)
            move(std::integral_constant<int, Block>{}, std::min(e, length - Block));
        if (Block > narrow && covered < length) move(std::integral_constant<int, narrow>{}, length - narrow);
    }
}

template <class T, bool ToLanes>
void transfer_registers(const transfer_run& run) {
    constexpr int width = lanes::native_width<T>, narrow = 16 / sizeof(T);
    constexpr std::int64_t bytes = sizeof(T), line = width * bytes;
    if (run.width < width) return transfer_scalars<bytes, ToLanes>(run);
    if (run.length == 1 && run.dense) {
        return copy_strided<line>(ToLanes ? run.tile : run.memory, line, ToLanes ? run.memory : run.tile, line,
                                  run.width / width);
    }
    if (run.length == 3 && run.dense) {
        for (std::int64_t i = 0; i < run.width; i += width) {
            char *far = run.memory + 3 * i * bytes, *near = run.tile + i * bytes;
            lanes::triple_transposer<T>::template move<ToLanes>(ToLanes ? far : near, ToLanes ? line : run.spacing,
                                                                ToLanes ? near : far, ToLanes ? run.spacing : line);
        }
        return;
    }
    // Only 64-byte registers shuffle across their whole width in one instruction.
    if constexpr (lanes::register_bytes == 64) {
        if (run.length >= width) return transfer_blocks<T, width, ToLanes>(run);
        if (run.length >= width / 2) return transfer_blocks<T, width / 2, ToLanes>(run);
    }
    if (run.length >= narrow) return transfer_blocks<T, narrow, ToLanes>(run);
    transfer_scalars<bytes, ToLanes>(run);
}
#else
template <class T, bool ToLanes>
void transfer_registers(const transfer_run& run) {
    transfer_scalars<sizeof(T), ToLanes>(run);
}
#endif

using transfer_function = void (*)(const transfer_run&);

template <bool ToLanes>
[[nodiscard]] transfer_function transfer_for(int bytes) noexcept {
    switch (bytes) {
        case 1: return &transfer_scalars<1, ToLanes>;
        case 2: return &transfer_scalars<2, ToLanes>;
        case 4: return &transfer_registers<float, ToLanes>;
        case 8: return &transfer_registers<double, ToLanes>;
        default: return &transfer_scalars<16, ToLanes>;
    }
}

/// Loads one operand into a tile, or stores one result. Spare lanes repeat the last item. They compute the same bits as
/// that item, so storing them over it is harmless.
class transfer_step final : public step {
public:
    /// `items` is the layout of the lane axes in memory. `far` and `near` are the layouts of the other axes, in memory
    /// and in the tile.
    [[gnu::noinline]] transfer_step(bool to_lanes, const strided_layout& items, const strided_layout& far,
                                    const strided_layout& near, std::int64_t width, arena& memory)
        : items_({&items, 1}, ~0U, 1, memory), width_(width), bytes_(far.element_bytes), to_lanes_(to_lanes) {
        const strided_layout both[] = {to_lanes ? near : far, to_lanes ? far : near};
        elements_ = loop_nest(both, ~0U, 1, memory);
        if (width == 1) return;
        function_ = to_lanes ? transfer_for<true>(bytes_) : transfer_for<false>(bytes_);
        contiguous_ = elements_.stride(0)[far_operand()] == bytes_;
        regular_ = memory.make_span<std::int64_t>(width).data();
        for (std::int64_t i = 0; i < width; ++i) regular_[i] = i * items_.stride(0)[0];
        one_run_ = items_.rank == 1 && (elements_.rank == 0 || (elements_.rank == 1 && contiguous_));
        const std::int64_t length = elements_.extent[0], spacing = elements_.stride(0)[1 - far_operand()];
        first_ = {far.data(), regular_, nullptr, length, width, spacing, items_.stride(0)[0] == length * bytes_};
        const std::int64_t item_bytes = length * bytes_;
        writes_through_ = !to_lanes && one_run_ && first_.dense && width * item_bytes % 64 == 0 &&
                          16 * item_bytes <= staged_bytes && items_.extent[0] * item_bytes >= least_written_through &&
                          reinterpret_cast<std::uintptr_t>(far.data()) % 16 == 0;
    }

    [[nodiscard]] bool writes_through() const noexcept { return writes_through_; }

    void run(tile& t) const override {
        if (!one_run_ || t.valid != width_) return run_irregular(t);
        transfer_run run = first_;
        run.memory += t.first * items_.stride(0)[0];
        run.tile = elements_.starts[1 - far_operand()].in(t);
        if (writes_through_) return write_staged(run);
        function_(run);
    }

private:
    static constexpr std::int64_t staged_bytes = 16384;

    /// Stores that bypass the cache must write whole cache lines in order, so the items are first staged in a buffer.
    [[gnu::noinline]] void write_staged(transfer_run run) const {
        alignas(64) char staged[staged_bytes];
        char* const home = std::exchange(run.memory, staged);
        const std::int64_t item_bytes = run.length * bytes_;
        while (run.width > 16 && run.width * item_bytes > 2048) run.width /= 2;
        for (std::int64_t i = 0; i < width_; i += run.width, run.tile += run.width * bytes_) {
            function_(run);
            write_through(home + i * item_bytes, staged, run.width * item_bytes);
        }
    }

    /// The general case: a tile of one item, a last tile that is not full, or items that are not one run each.
    [[gnu::noinline]] void run_irregular(const tile& t) const {
        char* at[2];
        elements_.start(t, at);
        const int far = far_operand(), near = 1 - far;
        if (width_ == 1) {
            at[far] += items_.offset_at(0, t.first);
            return copy_nest(elements_, at[0], at[1], bytes_);
        }
        const bool regular = items_.rank == 1 && t.valid == width_;
        const std::int64_t length = contiguous_ ? elements_.extent[0] : 1;
        std::int64_t irregular[widest_tile];
        if (regular) {
            at[far] += t.first * items_.stride(0)[0];
        } else {
            for (std::int64_t i = 0; i < width_; ++i)
                irregular[i] = items_.offset_at(0, t.first + std::min(i, t.valid - 1));
        }
        const bool dense = regular && items_.stride(0)[0] == length * bytes_;
        std::int64_t position[most_loops] = {};
        do {
            function_(
                {at[far], regular ? regular_ : irregular, at[near], length, width_, elements_.stride(0)[near], dense});
        } while (elements_.advance(contiguous_ ? 1 : 0, position, at));
    }

    [[nodiscard]] int far_operand() const noexcept { return to_lanes_ ? 1 : 0; }

    loop_nest items_, elements_;
    transfer_function function_ = nullptr;
    std::int64_t* regular_ = nullptr;
    std::int64_t width_;
    int bytes_;
    bool to_lanes_, contiguous_ = false, one_run_ = false, writes_through_ = false;
    /// The transfer of the first tile, which later tiles copy and shift if each item is one run.
    transfer_run first_{};
};

}  // namespace ream::inline REAM_TARGET::detail::host

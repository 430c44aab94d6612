// The step that runs a formula over many short rows in one call of its kernel. Each operand must be contiguous or
// constant along a row. `map.hpp` has the steps for other layouts.
#pragma once

#include <algorithm>
#include <cstdint>

#include "copy.hpp"
#include "map_kernel.hpp"

namespace ream::inline REAM_TARGET::detail::host {

class row_map_step final : public step {
public:
    [[nodiscard]] static bool suits(const map_job& job, const loop_nest& nest,
                                    std::span<const strided_layout> layouts) noexcept {
        constexpr std::int64_t longest_row = 1024;
        if (nest.rank < 2 || nest.extent[0] < job.granule || nest.extent[0] > longest_row) return false;
        for (int k = 0; k < nest.operands; ++k) {
            if (nest.stride(0)[k] == layouts[k].element_bytes) continue;
            // This step would repeat a costly function of an operand that is constant along a row.
            if (nest.stride(0)[k] != 0 || k >= job.inputs || (job.costly_leaves >> k & 1) != 0) return false;
        }
        return room_for_a_row(job, nest, layouts) <= map_buffer_bytes;
    }

    row_map_step(const map_job& job, const loop_nest& nest, std::span<const strided_layout> layouts, arena& memory)
        : job_(job), nest_(nest), bytes_(memory.make_span<int>(std::ssize(layouts))) {
        for (int k = 0; k < nest.operands; ++k) bytes_[k] = layouts[k].element_bytes;
        // The buffers should leave most of the L1 cache to the operands.
        const std::int64_t room = std::max<std::int64_t>(room_for_a_row(job, nest, layouts), nest.extent[0]);
        block_rows_ = std::max<std::int64_t>(8192 / room, 1);
        blocks_per_plane_ = (nest.extent[1] - 1) / block_rows_ + 1;
    }

    void run(tile& t) const override {
        for_each_part(blocks_per_plane_ * nest_.size(2), t.scratch == nullptr && nest_.size() >= 65536,
                      [&](std::int64_t block) { run_block(t, block); });
    }

private:
    /// The bytes of buffer that one row needs. An operand that is constant along the row is repeated in a buffer, and
    /// the last granule of each result passes through a buffer if the row is not whole granules.
    [[nodiscard]] static std::int64_t room_for_a_row(const map_job& job, const loop_nest& nest,
                                                     std::span<const strided_layout> layouts) noexcept {
        std::int64_t room = 0;
        for (int k = 0; k < nest.operands; ++k) {
            if (nest.stride(0)[k] == 0) room += padded(nest.extent[0] * layouts[k].element_bytes);
            if (k >= job.inputs && nest.extent[0] % job.granule != 0)
                room += padded(job.granule * layouts[k].element_bytes);
        }
        return room;
    }
    [[nodiscard]] static std::int64_t padded(std::int64_t bytes) noexcept { return (bytes + 63) & -64; }

    [[nodiscard]] std::int64_t start_of(int operand, std::int64_t plane) const noexcept {
        if (plane == 0) return 0;
        return nest_.rank == 3 ? plane * nest_.stride(2)[operand] : nest_.offset_at(operand, plane, 2);
    }

    /// Fills each of `rows` rows with copies of its own element of `from`.
    static void repeat_each(char* to, std::int64_t row_bytes, const char* from, std::int64_t stride, std::int64_t rows,
                            int bytes) {
        if (bytes == 4) return repeat_each<4>(to, row_bytes, from, stride, rows);
        if (bytes == 8) return repeat_each<8>(to, row_bytes, from, stride, rows);
        for (std::int64_t i = 0; i < rows; ++i)
            copy_run(to + i * row_bytes, bytes, from + i * stride, 0, row_bytes / bytes, bytes);
    }
    template <std::size_t Bytes>
    static void repeat_each(char* to, std::int64_t row_bytes, const char* from, std::int64_t stride,
                            std::int64_t rows) {
        for (; rows > 0; --rows, to += row_bytes, from += stride)
            repeat_element<Bytes>(to, from, row_bytes / std::int64_t{Bytes});
    }

    [[gnu::noinline]] void run_block(const tile& t, std::int64_t block) const {
        alignas(64) char buffers[map_buffer_bytes];
        char* at[most_map_operands];
        std::int64_t stride[most_map_operands];
        char* room = buffers;
        const std::int64_t plane = nest_.rank == 2 ? 0 : block / blocks_per_plane_;
        const std::int64_t first = (block - plane * blocks_per_plane_) * block_rows_;
        const std::int64_t count = std::min(block_rows_, nest_.extent[1] - first), length = nest_.extent[0];
        for (int k = 0; k < nest_.operands; ++k) {
            stride[k] = nest_.stride(1)[k];
            at[k] = nest_.starts[k].in(t) + first * stride[k] + start_of(k, plane);
            if (nest_.stride(0)[k] != 0) continue;
            const std::int64_t row_bytes = padded(length * bytes_[k]), rows = stride[k] == 0 ? 1 : count;
            repeat_each(room, row_bytes, at[k], stride[k], rows, bytes_[k]);
            at[k] = std::exchange(room, room + rows * row_bytes);
            stride[k] = stride[k] == 0 ? 0 : row_bytes;
        }
        if (length % job_.granule != 0) return run_ragged(at, stride, count, room);
        job_.function({job_.parameters, at, stride, length, count, false, ~std::uint64_t{0}});
    }

    /// For rows that are not whole granules. The last granule of a row overlaps the one before it. It is computed
    /// first, into a buffer, since a result may overwrite an input.
    [[gnu::noinline]] void run_ragged(char* const* at, const std::int64_t* stride, std::int64_t count,
                                      char* room) const {
        const std::int64_t length = nest_.extent[0], last = length - job_.granule;
        char* ends[most_map_operands];
        std::int64_t end_stride[most_map_operands];
        for (int k = 0; k < nest_.operands; ++k) {
            const bool is_result = k >= job_.inputs;
            end_stride[k] = is_result ? padded(job_.granule * bytes_[k]) : stride[k];
            ends[k] = is_result ? std::exchange(room, room + count * end_stride[k]) : at[k] + last * bytes_[k];
        }
        job_.function({job_.parameters, ends, end_stride, job_.granule, count, false, ~std::uint64_t{0}});
        job_.function({job_.parameters, at, stride, length & -job_.granule, count, false, ~std::uint64_t{0}});
        for (int k = job_.inputs; k < nest_.operands; ++k) {
            for (std::int64_t i = 0; i < count; ++i) {
                std::memcpy(at[k] + i * stride[k] + last * bytes_[k], ends[k] + i * end_stride[k],
                            static_cast<std::size_t>(job_.granule * bytes_[k]));
            }
        }
    }

    map_job job_;
    loop_nest nest_;
    std::span<int> bytes_;
    std::int64_t block_rows_, blocks_per_plane_;
};

}  // namespace ream::inline REAM_TARGET::detail::host

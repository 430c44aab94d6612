// Chooses how many items the tiles of a stage hold.
#pragma once

#include <algorithm>
#include <cstdint>

#include "build_context.hpp"
#include "crossovers.hpp"
#include "transfer.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// What the nodes of a tiled stage ask of its tiles.
struct stage_survey {
    /// 1 if the items run one by one, and otherwise enough items to fill a 64-byte register.
    std::int64_t least_width = 8;
    std::int64_t largest_extent = 0;
    /// The most matrices that one item brings to a kernel.
    std::int64_t most_matrices = 1;
    /// The number of elements that the stage reads and writes.
    double work = 0;
    bool takes_twins = false;

    stage_survey(const dataflow& flow, std::span<const int> entries, std::int64_t items) {
        if (prefers_single_items(flow, entries)) least_width = 1;
        for (const int entry : entries) {
            const node& n = flow.at(entry);
            takes_twins = takes_twins || habit_of(flow, entry) == batch_habit::in_twin_lanes;
            if (works_on_matrices(n)) most_matrices = std::max(most_matrices, batch_size(loop_shape(n)) / items);
            if (n.kind() == node_kind::matrix_sum) work += 2 * static_cast<double>(loop_shape(n).size());
            // A reshape is judged by its output, since its input may be one large table whose rows are the items.
            for (const value& input : n.inputs())
                consider(n.kind() == node_kind::reshape ? n.outputs()[0] : input.type(), n);
            for (std::int64_t j = 0; j < std::ssize(n.outputs()) - (n.has_status() ? 1 : 0); ++j)
                consider(n.outputs()[j], n);
        }
    }

    /// The widest tile that takes up to 80 KiB and leaves few lanes without an item. Measured: the fewer calls of a
    /// wide tile gain more than overflowing the L1 cache costs. An item with several matrices may take more room, since
    /// a kernel sees one of them at a time. Also measured: for a kernel that takes twins, a second register is worth
    /// twice the room.
    [[nodiscard]] std::int64_t widest_fitting(std::int64_t items, std::int64_t item_bytes) const noexcept {
        const auto fits = [&](std::int64_t lanes) {
            const bool makes_twins = takes_twins && lanes == 2 * least_width;
            return lanes * item_bytes <=
                   81920 * (makes_twins ? 2 * most_matrices : std::min<std::int64_t>(most_matrices, 4));
        };
        const auto spare_lanes = [&](std::int64_t lanes) { return -items & (lanes - 1); };
        std::int64_t width = least_width;
        while (width > 1 && width < widest_tile && fits(2 * width) && spare_lanes(2 * width) <= items / 8) width *= 2;
        return width;
    }

private:
    void consider(const result_type& type, const node& n) {
        largest_extent = std::max(largest_extent, std::min(rows(type.shape), cols(type.shape)));
        work += static_cast<double>(type.shape.size());
        if (rows(type.shape) * cols(type.shape) > most_lane_elements) least_width = 1;
        // Kernels on 32-bit lanes take 16 items at once.
        const bool narrow =
            type.element.real_bytes() < 8 && (type.element.is_inexact() || n.kind() == node_kind::matrix);
        if (least_width == 8 && narrow) least_width = 16;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

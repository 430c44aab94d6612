// The measured sizes at which the host stops running matrices side by side in lanes, and instead takes them one by one,
// or joins them into one wide matrix.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../graph/dataflow.hpp"
#include "../passes/rewriter.hpp"
#include "../stages/lane_axes.hpp"

namespace ream::inline REAM_TARGET::detail::host {

#ifdef REAM_HAS_LAPACK
inline constexpr bool has_blas = true;
#else
inline constexpr bool has_blas = false;
#endif

/// The most elements of a matrix that runs in lanes. Larger matrices overflow the cache when they lie side by side.
inline constexpr std::int64_t most_lane_elements = has_blas ? 64 * 64 : 160 * 160;

/// Products whose three extents all reach this are faster one by one than in lanes.
inline constexpr std::int64_t least_single_product = has_blas ? 40 : 161;

/// Whether to turn many thin products or solves into one wide one. The wide operation needs a stage of its own, so its
/// operands go through memory, and items of several columns must be copied side by side. That pays if there is enough
/// arithmetic for each element that moves.
[[nodiscard]] inline bool gains_by_widening(const thin_work& work) noexcept {
    const std::int64_t m = rows(work.common.shape), n = cols(work.common.shape), intensity = m * n / (m + n);
    const bool is_solve = work.what == thin_work::form::solve;
    // An item whose columns fill a register is already wide enough.
    if (work.items < 4 || work.columns >= (is_solve ? 16 : 64 / work.common.element.real_bytes())) return false;
    // When items run one by one, only a product with several columns has a fast kernel.
    const bool is_fast_alone = work.what == thin_work::form::product && work.columns > 1;
    if (m * n > most_lane_elements) return intensity >= (is_fast_alone ? 16 : 4) * work.columns;
    // Only BLAS has wide kernels for complex numbers.
    if (!has_blas && work.common.element.kind == element_kind::complex) return false;
    // A solve has half the arithmetic of a product, which matters once its columns no longer fit in the cache.
    return intensity >= (is_solve && work.items > 512 ? 40 : 16) * work.columns;
}

[[nodiscard]] inline bool multiplies_in_lanes(std::int64_t m, std::int64_t k, std::int64_t n) noexcept {
    return std::max({m * k, k * n, m * n}) <= most_lane_elements && std::min({m, k, n}) < least_single_product;
}

/// How a matrix operation prefers to run its batch: side by side in lanes, or one matrix at a time.
enum class batch_habit : std::uint8_t {
    in_lanes,
    /// In lanes, and two registers at a time, to hide the latency of an iterative kernel.
    in_twin_lanes,
    either,
    /// Like an elementwise loop over long rows: one by one, unless another operation in the stage prefers lanes.
    along_rows,
    /// One by one if the stage holds only matrix operations, none of which prefers lanes. That saves the transposes
    /// into lanes.
    singly_among_its_kind,
    singly,
};

/// The argument of `operation::advise` on the host, which fills in `answer`.
struct habit_question {
    const dataflow& flow;
    int entry;
    batch_habit answer = batch_habit::in_lanes;
};

[[nodiscard]] inline batch_habit habit_of(const dataflow& flow, int entry) {
    habit_question asked{flow, entry};
    if (const auto advise = flow.at(entry).op().advise) advise(&asked);
    return asked.answer;
}

/// From these numbers of elements in a matrix and in one row, SIMD along the rows is faster than transposing the items
/// into lanes.
inline constexpr std::int64_t least_single_elements = 512, least_single_row = 16;

[[nodiscard]] inline bool has_long_rows(const shape& s) noexcept {
    return (cols(s) == 1 ? rows(s) : cols(s)) >= least_single_row;
}

/// Whether a stage does only elementwise work, reductions and other single passes, on matrices with long rows.
[[nodiscard]] inline bool runs_along_rows(const dataflow& flow, std::span<const int> entries) {
    constexpr std::int64_t few_elements = 64;
    std::int64_t in_long_rows = 0, in_short_rows = 0;
    for (const int entry : entries) {
        const node& n = flow.at(entry);
        if (n.kind() == node_kind::matrix_sum || has_own_program(n.kind())) return false;
        if (n.kind() == node_kind::matrix && habit_of(flow, entry) != batch_habit::along_rows) return false;
        const shape& s = n.kind() == node_kind::matrix ? n.inputs()[0].shape() : loop_shape(n);
        std::int64_t& most = has_long_rows(s) ? in_long_rows : in_short_rows;
        most = std::max(most, rows(s) * cols(s));
    }
    return in_long_rows >= least_single_elements && in_short_rows < few_elements;
}

/// Whether a stage should take its items one by one: some node is faster that way, and no node needs lanes.
[[nodiscard]] inline bool prefers_single_items(const dataflow& flow, std::span<const int> entries) {
    if (runs_along_rows(flow, entries)) return true;
    bool gains = false, only_matrices = true, needs_only_matrices = false;
    for (const int entry : entries) {
        const node& n = flow.at(entry);
        if (n.kind() != node_kind::matrix && n.kind() != node_kind::matrix_sum) {
            only_matrices = false;
            continue;
        }
        const batch_habit habit = habit_of(flow, entry);
        if (habit == batch_habit::in_lanes || habit == batch_habit::in_twin_lanes) return false;
        gains = gains || habit >= batch_habit::singly_among_its_kind;
        needs_only_matrices = needs_only_matrices || habit == batch_habit::singly_among_its_kind;
    }
    return gains && (only_matrices || !needs_only_matrices);
}

}  // namespace ream::inline REAM_TARGET::detail::host

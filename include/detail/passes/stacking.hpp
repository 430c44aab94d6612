// Stacks the matrices along some axes of a batch into one tall matrix, and splits such a matrix again. The passes that
// widen products use it.
#pragma once

#include <cstdint>
#include <utility>

#include "../graph/reshape.hpp"
#include "rewriter.hpp"

REAM_BEGIN_QUICK_BUILD
namespace ream::inline REAM_TARGET::detail {

[[nodiscard]] inline value transposed_value(const value& x) {
    axis_map swap;
    std::swap(swap.driver[column_axis], swap.driver[row_axis]);
    return make_view(x, swap, with_matrix(x.shape(), cols(x.shape()), rows(x.shape())), nullptr);
}

class stacking {
public:
    /// `axes` are axes of the batch of `whole`.
    stacking(const shape& whole, axis_set axes, const pass_target& target)
        : whole_(whole), axes_(axes), copy_(*target.copy) {
        int next = first_batch_axis;
        for (const axis_set group : {axes, ~axes & ~matrix_axes}) {
            for (int axis = 0; axis < max_rank; ++axis) {
                if (contains(group, axis)) together_.driver[axis] = next++;
            }
        }
    }

    [[nodiscard]] std::int64_t count() const noexcept { return size_along(whole_, axes_); }

    /// The matrices of x, one below another. The stacked axes stay, with extent 1. If x lacks one of them, x is
    /// repeated along it.
    [[nodiscard]] value stacked(const value& x) const {
        const shape& s = x.shape();
        const value ordered = make_view(x, together_, in_order(s), nullptr);
        return make_reshape(copy_, ordered, with_matrix(collapsed(s, axes_), count() * rows(s), cols(s)));
    }

    /// The inverse of `stacked`. The result has shape `s`.
    [[nodiscard]] value parted(const value& tall, const shape& s) const {
        return make_view(make_reshape(copy_, tall, in_order(s)), together_.inverse(), s, nullptr);
    }

private:
    [[nodiscard]] shape in_order(const shape& s) const {
        const axis_map back = together_.inverse();
        return shape_from(whole_.rank(),
                          [&](int k) { return extent(contains(axes_, back.driver[k]) ? whole_ : s, back.driver[k]); });
    }

    const shape& whole_;
    axis_set axes_;
    const operation& copy_;
    /// The view that brings the stacked axes next to the rows.
    axis_map together_;
};

}  // namespace ream::inline REAM_TARGET::detail
REAM_END_QUICK_BUILD

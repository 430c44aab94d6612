// Solves one real triangular system with many right-hand sides on the host. Each SIMD lane takes one of the columns.
#pragma once

#include <cstdint>

#include "../../host/matrix.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::host {

template <class T>
requires is_real<T>
struct tuned<solve_triangular_op<T>> {
    using op = solve_triangular_op<T>;

    /// This is faster than trsm as long as the triangle fits in the L2 cache.
    static matrix_function alone(const op& /*solve*/, const lanes::matrix_layout* m, bool has_library) noexcept {
        const bool suits = m[op::x].rows > 0 && m[op::x].cols >= 16 && (!has_library || m[op::x].rows <= 512);
        return suits ? &by_panels : nullptr;
    }

private:
    static void by_panels([[maybe_unused]] const matrix_call& call, [[maybe_unused]] char** data,
                          lookahead& /*ahead*/) {
#ifndef __CUDA_ARCH__
        using V = lanes::lane<T, lanes::native_width<T>>;
        constexpr std::int64_t width = lanes::width_of<V>;
        const triangle_kind triangle = static_cast<const op*>(call.parameters)->triangle;
        const lanes::frame<T> m{data, call.layouts, call.count};
        const bool is_upper = triangle.part == lanes::part::upper;
        const lanes::matrix<T> t = is_upper ? m[op::t].reversed() : m[op::t], b = m[op::b], x = m[op::x];
        const auto solve = [&](std::int64_t first, std::int64_t packs) {
            const lanes::matrix<T> columns = x.block(0, first, x.rows, packs * width);
            lanes::copy(b.block(0, first, x.rows, packs * width), columns);
            const lanes::matrix<V> y{columns.data, x.rows, packs, x.row_stride, sizeof(V)};
            lanes::substitute_matrix<false>(t, is_upper ? y.rows_reversed() : y, is_upper ? y.rows_reversed() : y,
                                            triangle.unit);
        };
        const parts_of across{x.cols / width, 4, 1};
        for_each_part(across.count(), x.rows * x.rows > 8'000'000 / x.cols,
                      [&](std::int64_t j) { solve(j * across.size * width, across.length_of(j)); });
        // Leftover columns are solved as the last full register, which computes some earlier columns again.
        if (x.cols % width != 0) solve(x.cols - width, 1);
        lanes::store(data[call.count - 1],
                     static_cast<std::int32_t>(lanes::judge_triangle(m[op::t], x, triangle.part, triangle.unit)));
#endif
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

// Faster host forms of real products that are large enough to run one matrix at a time. The lanes then hold
// neighbouring entries of a row.
#pragma once

#include <algorithm>
#include <cstdint>

#include "../../host/matrix.hpp"
#include "op.hpp"
#include "rows_kernel.hpp"

namespace ream::inline REAM_TARGET::detail::host {

template <class T>
requires is_real<T>
struct tuned<matmul_op<T>> {
    using op = matmul_op<T>;
    static constexpr std::int64_t bytes = sizeof(T);

    /// The least extent, by measurement, at which `by_rows` wins by saving the transposes into lanes and back.
    static constexpr std::int64_t least_by_rows = 8;

    static batch_habit habit(const dataflow& flow, int entry) noexcept {
        const lanes::matrix_layout b = matrices_of(flow.expected_layout(flow.inputs(entry)[op::b]));
        const std::int64_t least = std::min({rows(flow.at(entry).outputs()[0].shape), b.rows, b.cols});
        if (least >= least_single_product) return batch_habit::singly;
        return least >= least_by_rows && has_long_rows(b) ? batch_habit::singly_among_its_kind : batch_habit::in_lanes;
    }

    /// Chooses the kernel for a single product, or null to leave it to BLAS or the general kernel.
    /// Measured with AVX-512: while two of the three extents are at most 320, or 640 in double, these kernels match a
    /// BLAS that is tuned for the processor. They are up to five times as fast as a BLAS that predates the processor.
    static matrix_function alone(const op& product, const lanes::matrix_layout* m, bool has_library) noexcept {
        const std::int64_t sides[] = {m[op::a].rows, m[op::a].cols, m[op::b].cols};
        const auto longer_than = [&](std::int64_t n) {
            return std::count_if(sides, sides + 3, [n](auto side) { return side > n; });
        };
        if (sides[0] < 4 || sides[2] * bytes < 64) return nullptr;
        // Copying B pays only if many rows use it.
        const bool repays_copies = sides[0] >= 64 && sides[1] >= 32 && sides[2] >= 32;
        const bool reads_in_place = product.options.kept == lanes::part::whole && has_long_rows(m[op::b]);
        if (reads_in_place && (longer_than(96) == 0 || (!has_library && !repays_copies))) return &by_rows;
        if (!has_library) return sides[1] >= 2 ? &by_panels : nullptr;
        // BLAS would copy all of a tall A for a few columns.
        if (sides[0] >= 256 && sides[1] >= 8 && sides[1] <= 256 && sides[2] < 32) return &by_panels;
        constexpr bool is_wide = lanes::native_width<T> * bytes == 64;
        const bool is_small = longer_than(127) == 0 && (!is_wide || sides[0] * sides[1] * sides[2] <= 1'000'000);
        return repays_copies && !is_small && longer_than(is_wide ? 80 * bytes : 256) < 2 ? &by_panels : nullptr;
    }

private:
    /// Reads B in place, with no copy.
    static void by_rows([[maybe_unused]] const matrix_call& call, [[maybe_unused]] char** data, lookahead& /*ahead*/) {
#ifndef __CUDA_ARCH__
        const lanes::frame<T> m{data, call.layouts, call.count};
        const bool negate = static_cast<const op*>(call.parameters)->options.negate;
        lanes::matmul_by_rows<lanes::lane<T, lanes::native_width<T>>>(m[op::a], m[op::b], m[op::c], negate);
#endif
    }

    /// Cuts C into blocks, which threads may share, and copies the panel of B that each block needs.
    static void by_panels([[maybe_unused]] const matrix_call& call, [[maybe_unused]] char** data,
                          lookahead& /*ahead*/) {
#ifndef __CUDA_ARCH__
        using V = lanes::lane<T, lanes::native_width<T>>;
        const op& product = *static_cast<const op*>(call.parameters);
        const lanes::frame<T> m{data, call.layouts, call.count};
        const lanes::matrix<T> a = m[op::a], b = m[op::b], c = m[op::c];
        constexpr std::int64_t panel = lanes::row_packs<V> * lanes::width_of<V>;
        const parts_of down{c.rows, 256, 4}, across{c.cols, panel, lanes::width_of<V>};
        for_each_part(down.count() * across.count(), c.rows * c.cols > 4'000'000 / a.cols, [&](std::int64_t part) {
            const std::int64_t i = part / across.count(), j = part % across.count(), top = i * down.size;
            const std::int64_t end = j * panel + across.length_of(j), height = down.length_of(i);
            // A remainder narrower than a register starts further left, and so computes some columns again.
            for (std::int64_t next = j * panel; next < end; next += panel) {
                const std::int64_t first = std::min(next, end - lanes::width_of<V>),
                                   count = std::min(panel, end - first);
                lanes::matmul_by_panel<V>(a.block(top, 0, height, a.cols), b.block(0, first, b.rows, count),
                                          c.block(top, first, height, count), product.options.negate);
            }
        });
        if (product.options.kept != lanes::part::whole)
            lanes::clear_above(product.options.kept == lanes::part::lower ? c : c.transposed());
#endif
    }

    [[nodiscard]] static bool has_long_rows(const lanes::matrix_layout& b) noexcept {
        return b.col_stride == bytes && b.cols * bytes >= 64;
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

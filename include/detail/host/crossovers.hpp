// The measured sizes from which a stage takes its matrices one by one, and not a register's worth at a time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <limits>

#include "../graph/dataflow.hpp"

namespace ream::inline REAM_TARGET::detail::host {

/// Larger matrices overflow the cache when they sit side by side.
#ifdef REAM_HAS_LAPACK
inline constexpr std::int64_t most_lane_elements = std::int64_t{64} * 64;
inline constexpr std::int64_t least_blas_product = 40;
#else
inline constexpr std::int64_t most_lane_elements = std::int64_t{160} * 160;
inline constexpr std::int64_t least_blas_product = 161;
#endif

/// For a stage of nothing but products that can run along their rows, which needs no transposes.
inline constexpr std::int64_t least_row_product = 8;

/// Whether a stage's products are faster one by one, and nothing else in it needs lanes.
[[nodiscard]] inline bool is_all_large_products(const dataflow& flow, list<const int> entries) {
    std::int64_t least = std::numeric_limits<std::int64_t>::max();
    bool found = false, by_rows = true;
    for (const int entry : entries) {
        const node& n = flow.at(entry);
        if (n.op().role == node_role::real_product) {
            const tensor b = flow.expected_layout(flow.inputs(entry)[1]);
            least = std::min({least, rows(n.outputs()[0].shape), b.extent[row_axis], b.extent[column_axis]});
            by_rows =
                by_rows && b.stride[column_axis] == b.element_bytes && b.extent[column_axis] * b.element_bytes >= 64;
            found = true;
        } else if (n.kind() == node_kind::matrix && n.op().role != node_role::zero_guard) {
            return false;
        } else {
            by_rows = false;
        }
    }
    return found && least >= (by_rows ? least_row_product : least_blas_product);
}

}  // namespace ream::inline REAM_TARGET::detail::host

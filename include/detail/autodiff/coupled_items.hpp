// A check for batched Jacobians. Where the graph cannot prove that the items are independent, this moves some items and
// tests, at evaluation, whether the others respond. A "probe" here is one such move.
#pragma once

#include <bit>
#include <cstdint>
#include <limits>
#include <vector>

#include "../../ream/core/reductions.hpp"
#include "../../ream/core/views.hpp"
#include "../ops/matrix_op.hpp"
#include "generic.hpp"
#include "linear_map.hpp"

namespace ream::inline REAM_TARGET::detail {

/// For each item, the set of probes that move it, as a bit mask. The sets differ and have one size, so none contains
/// another (a Sperner family). For any two items, then, some probe moves the first and not the second.
struct probe_sets {
    int probes = 1;
    std::vector<std::uint64_t> of_item;

    explicit probe_sets(std::int64_t items) {
        // There are C(probes, probes / 2) such sets. Take the fewest probes that give a set for each item.
        for (std::int64_t sets = 1; sets < items;)
            sets = ++probes % 2 == 0 ? 2 * sets : sets * probes / (probes / 2 + 1);
        for (std::uint64_t set = 0; std::ssize(of_item) < items; ++set) {
            if (std::popcount(set) == probes / 2) of_item.push_back(set);
        }
    }
};

/// For a batch of shape s, 1 x 1 matrices that are 1 in the items that a probe moves, and otherwise 0.
template <class R, class Space>
[[nodiscard]] lazy<R, dynamic, dynamic, Space> moved_items(const shape& s, const probe_sets& sets, int probe) {
    const result_type type = result<R>(with_matrix(s, 1, 1));
    const value literal = make_literal(type, bytes_of(type));
    auto* next = reinterpret_cast<R*>(storage_of(literal).layout.base);
    for (const std::uint64_t set : sets.of_item) *next++ = (set >> probe & 1) != 0 ? R(1) : R(0);
    return lazy<R, dynamic, dynamic, Space>(literal);
}

/// Marks each item of `product` that responds when other items move. A dependence that cancels, such as a shift by the
/// largest entry of the batch, still leaves rounding errors. So the test allows for errors in proportion to `own`, the
/// item's own Jacobian.
template <class R, class T, class Space>
[[nodiscard]] lazy<bool, dynamic, dynamic, Space> find_coupled_items(const linear_map<R, T, Space>& product,
                                                                     const lazy<T, dynamic, dynamic, Space>& own) {
    const shape& x = product.direction_shape();
    const lazy<real_t<T>, dynamic, dynamic, Space> rounding =
        64 * std::numeric_limits<R>::epsilon() * max(abs(stop_gradient(own)), -1);
    const lazy<R, dynamic, dynamic, Space> direction(make_generic(result<R>(x), 0));
    const probe_sets sets(batch_size(x));
    lazy<bool, dynamic, dynamic, Space> coupled;
    for (int probe = 0; probe < sets.probes; ++probe) {
        const auto moved = moved_items<R, Space>(x, sets, probe);
        const auto response = stop_gradient(reshape(product(moved * direction), rounding.shape()));
        coupled = coupled || max(abs(response) > stop_gradient(rounding) && stop_gradient(moved) == 0);
    }
    return coupled;
}

}  // namespace ream::inline REAM_TARGET::detail

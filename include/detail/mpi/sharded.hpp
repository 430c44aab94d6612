// A batch whose first axis is divided among the ranks.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numeric>

#include "../../ream/core/lazy.hpp"
#include "../ops/view/op.hpp"
#include "agreement.hpp"

namespace ream::mpi {

/// One rank's run of items.
struct partition {
    MPI_Comm communicator;
    std::int64_t first, count, total;

    REAM_PER_TARGET friend bool operator==(const partition& a, const partition& b) = default;
};

template <class T>
struct sharded {
    /// This rank's items, which may be none.
    lazy<T> local;
    partition part;
};

inline namespace REAM_TARGET {

/// Each rank keeps its own slice of x, in order and as evenly as can be, and reads no other.
template <matrix_expression X>
[[nodiscard]] sharded<typename X::value_type> shard(const X& x, MPI_Comm communicator = MPI_COMM_WORLD) {
    const detail::mpi::communicator ranks("mpi::shard", communicator);
    detail::mpi::require_same(ranks, detail::text_of("shape ", x.shape()));
    if (x.shape().rank() == 0) detail::fail("mpi::shard", "x has rank 0, so there is no axis to divide");
    const std::int64_t total = x.shape()[0], share = total / ranks.size(), rest = total % ranks.size();
    const std::int64_t first = ranks.rank() * share + std::min<std::int64_t>(ranks.rank(), rest);
    const std::int64_t count = share + (ranks.rank() < rest ? 1 : 0);
    return {slice(x, 0, first, first + count), {communicator, first, count, total}};
}

/// The batch of the items that each rank already holds, in the order of the ranks.
template <matrix_expression X>
[[nodiscard]] sharded<typename X::value_type> from_local(const X& x, MPI_Comm communicator = MPI_COMM_WORLD) {
    const detail::mpi::communicator ranks("mpi::from_local", communicator);
    const shape s = x.shape();
    const auto item = [&] { return shape(std::span(s.begin() + 1, s.end())); };
    detail::mpi::require_same(ranks, s.rank() == 0 ? "no axes" : detail::text_of("items of shape ", item()));
    if (s.rank() == 0) detail::fail("mpi::from_local", "x has rank 0, so it has no axis of items");
    const auto counts = ranks.gather(s[0]);
    const auto before = [&](int rank) {
        return std::accumulate(counts.begin(), counts.begin() + rank, std::int64_t{0});
    };
    return {x, {communicator, before(ranks.rank()), s[0], before(ranks.size())}};
}

}  // namespace REAM_TARGET

}  // namespace ream::mpi

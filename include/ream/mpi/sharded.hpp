// A batch whose first axis is divided among the ranks.
#pragma once

#include <cstdint>

#include "../../detail/mpi/communicator.hpp"
#include "../core/lazy.hpp"

namespace ream::mpi {

/// One rank's run of items.
struct partition {
    MPI_Comm communicator;
    std::int64_t first, count, total;

    REAM_PER_TARGET friend bool operator==(const partition& a, const partition& b) = default;
};

/// What `shard`, `from_local` and `shard_npy` give.
template <class T>
struct sharded {
    /// This rank's items, which may be none.
    lazy<T> local;
    partition part;
};

}  // namespace ream::mpi

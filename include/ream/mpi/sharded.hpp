// A batch whose first axis is divided among the ranks.
#pragma once

#include <cstdint>

#include "../../detail/mpi/communicator.hpp"
#include "../core/lazy.hpp"

namespace ream::mpi {

/// Which consecutive items of a divided batch this rank holds.
struct partition {
    /// The ranks among which the batch is divided.
    MPI_Comm communicator;
    std::int64_t first,  ///< The index of this rank's first item in the whole batch.
        count,           ///< How many items this rank holds.
        total;           ///< How many items the whole batch has.

    /// Whether all three numbers are equal.
    REAM_PER_TARGET friend bool operator==(const partition& a, const partition& b) = default;
};

/// This rank's share of a batch that is divided among the ranks. `shard`, `from_local` and `shard_npy` make one.
template <class T>
struct sharded {
    /// This rank's items, along the first axis. There may be none.
    lazy<T> local;
    /// Where those items lie in the whole batch.
    partition part;
};

}  // namespace ream::mpi

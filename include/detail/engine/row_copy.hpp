// Describes a copy of chosen rows from one table to another. `slots.hpp` moves the data of its items this way.
#pragma once

#include <cstdint>

#include "../base/config.hpp"
#include "../base/target.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Some rows of a table, by their numbers. The table and the list `rows` are both in the back end's memory.
struct chosen_rows {
    char* table;
    std::int64_t stride;
    const std::int64_t* rows;

    [[nodiscard]] REAM_INLINE char* operator[](std::int64_t i) const { return table + rows[i] * stride; }
};

/// The argument of a back end's `copy_rows`, which copies the first `bytes` of each of `count` rows. No row may be both
/// read and written.
struct row_copy {
    chosen_rows to, from;
    std::int64_t count, bytes;
};

}  // namespace ream::inline REAM_TARGET::detail

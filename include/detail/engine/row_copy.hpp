// A copy of chosen rows from one table to another.
#pragma once

#include <cstdint>

#include "../base/config.hpp"
#include "../base/target.hpp"

namespace ream::inline REAM_TARGET::detail {

/// The first bytes of some rows. The table and the list of rows are in the memory of one back end.
struct chosen_rows {
    char* table;
    std::int64_t stride;
    const std::int64_t* rows;

    [[nodiscard]] REAM_INLINE char* operator[](std::int64_t i) const { return table + rows[i] * stride; }
};

/// What a back end's `copy_rows` is given. No row that it writes may be one that it reads.
struct row_copy {
    chosen_rows to, from;
    std::int64_t count, bytes;
};

}  // namespace ream::inline REAM_TARGET::detail

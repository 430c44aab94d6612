// The settings of `to_string`.
#pragma once

#include <cstdint>

namespace ream {

/// How `to_string` lays out its text. The defaults are NumPy's.
struct print_options {
    /// The largest number of digits after the decimal point, from 0 to 64.
    int precision = 8;
    /// If there are more elements than this, the middle of each long axis is replaced by `...`.
    std::int64_t threshold = 1000;
    /// How many entries are shown at each end of an axis that is shortened. It must be positive.
    std::int64_t edge_items = 3;
    /// The number of characters at which a row wraps.
    std::int64_t line_width = 75;
};

}  // namespace ream

// The settings of `to_string`.
#pragma once

#include <cstdint>

namespace ream {

/// The defaults are NumPy's.
struct print_options {
    /// The most digits after the point.
    int precision = 8;
    /// With more elements than this, only the edges of each axis are shown.
    std::int64_t threshold = 1000;
    std::int64_t edge_items = 3;
    std::int64_t line_width = 75;
};

}  // namespace ream

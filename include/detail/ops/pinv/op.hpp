// The node of the Moore-Penrose pseudo-inverse.
#pragma once

#include "../svd/rank_op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// A composite for Y = A⁺.
template <class T>
struct pinv_op : composite_op<T, true> {
    static constexpr const char* name = "pinv";
    enum slot : int { a, y };
};

}  // namespace ream::inline REAM_TARGET::detail

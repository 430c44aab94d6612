// The Moore-Penrose pseudo-inverse.
#pragma once

#include <cmath>
#include <limits>

#include "../svd/rank_op.hpp"

namespace ream::inline REAM_TARGET::detail {

/// Y = A⁺. It is `truncated` if it drops singular values that are not negligible.
template <class T>
struct pinv_op : composite_op<T, true> {
    static constexpr const char* name = "pinv";
    enum slot : int { a, y, truncated };
};

/// Whether a singular value that is more than rounding is dropped, and lies within 1 / √ε of one that is kept.
template <class R, class Space>
[[nodiscard]] value is_truncated(const term<R, Space, false>& s, const term<R, Space, false>& inverses,
                                 double rounding) {
    const auto dropped = reduce<lanes::maximum_fn, R>(where(inverses == 0, s, 0), matrix_axes);
    const auto gain = reduce<lanes::maximum_fn, R>(inverses, matrix_axes);
    return to_value<Space>(dropped > rounding * leading_value(s) &&
                           dropped * gain > std::sqrt(std::numeric_limits<R>::epsilon()));
}

}  // namespace ream::inline REAM_TARGET::detail

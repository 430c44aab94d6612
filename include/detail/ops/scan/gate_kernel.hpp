// The kernel of `status_where_op` in gate_op.hpp. It keeps the status of the items that are still running in a loop,
// and clears that of the others.
#pragma once

#include <cstdint>

#include "../../lanes/matrix.hpp"

namespace ream::inline REAM_TARGET::detail::lanes {

template <class V>
REAM_INLINE V status_where(mask_of<V> is_open, lanes_like<V, std::int32_t> status, matrix<V> y) {
    const V kept = select(is_open, convert<scalar_of<V>>(status), V(0));
    y.set(0, 0, kept);
    return kept;
}

}  // namespace ream::inline REAM_TARGET::detail::lanes

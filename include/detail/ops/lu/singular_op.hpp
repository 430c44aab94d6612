// The node that copies LU factors, but fails the singular matrices. The rewrite in rewrite.hpp builds it.
#pragma once

#include <cstdint>

#include "../matrix_op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T>
struct discard_singular_op : matrix_op<T, true> {
    static constexpr const char* name = "discard_singular";
    static constexpr bool traces = true;
    static constexpr bool may_overwrite = true;
    enum slot : int { any_lu, first_zero, lu };

    template <class V>
    REAM_INLINE auto operator()(const lanes::frame<V>& m) const {
        using lanes::any;
        if (m.data[any_lu] != m.data[lu]) lanes::copy(m[any_lu], m[lu]);
        const auto status =
            lanes::convert<real_t<T>>(m.template as<lanes::lanes_like<V, std::int32_t>>(first_zero)(0, 0));
        const auto failed = status != lanes::real_of<V>(0);
        if (any(failed)) lanes::fill_lanes(m[lu], failed, lanes::poison<V>());
        return status;
    }
};

}  // namespace ream::inline REAM_TARGET::detail

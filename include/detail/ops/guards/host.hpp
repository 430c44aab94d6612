// A fast path for the zero guard on the host. Cotangents are rarely zero, so the guard nearly always has nothing to do.
#pragma once

#include <cstdint>

#include "../../host/matrix.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail::host {

template <class T>
struct tuned<zero_guard_op<T>> {
    /// Returns at once if the result is stored over x and, in every item, the first entry of the first cotangent is not
    /// zero. Otherwise it runs the general kernel.
    static void in_lanes(const matrix_call& call, char** data, lookahead& ahead) {
#ifndef __CUDA_ARCH__
        using V = lanes::lane<T, lanes::native_width<T>>;
        if (data[0] == data[call.count - 1] && call.layouts[1].rows > 0 && call.layouts[1].cols > 0) {
            lanes::mask_of<V> zero(false);
            for (std::int64_t trip = 0; trip < call.trips; ++trip) {
                for (std::int64_t i = 0; i < call.width; i += lanes::width_of<V>)
                    zero = zero || lanes::load<V>(data[1] + trip * call.trip_bytes[1] + i * call.item_bytes[1]) == V(0);
            }
            if (!any(zero)) return;
        }
#endif
        matrix_kernel<zero_guard_op<T>>(call, data, ahead);
    }

    static batch_habit habit(const dataflow& /*flow*/, int /*entry*/) noexcept { return batch_habit::either; }
};

}  // namespace ream::inline REAM_TARGET::detail::host

// The loops that take an operation's lane kernel through a tile: plain, unrolled for a size, or several packs at once.
#pragma once

#include <algorithm>
#include <cstdint>
#include <type_traits>

#include "../lanes/matrix.hpp"
#include "../simd/twin.hpp"
#include "step.hpp"

namespace ream::inline REAM_TARGET::detail::host {

inline constexpr int most_matrix_operands = 16;

/// All that a `matrix_function` needs but the addresses of its `count` operands.
struct matrix_call {
    const void* parameters;
    const lanes::matrix_layout* layouts;
    /// For each operand, the bytes from one item to the next. `width` items lie side by side.
    const int* item_bytes;
    std::int64_t width;
    int count;
    /// The length of the innermost loop over the batch axes that are not lane axes, and each operand's stride along it.
    std::int64_t trips;
    const std::int64_t* trip_bytes;
};

/// Runs an operation on the operands that `data` points to. It may change those pointers.
using matrix_function = void (*)(const matrix_call&, char** data, lookahead&);

template <class Op, bool Twins = false>
void matrix_kernel([[maybe_unused]] const matrix_call& call, [[maybe_unused]] char** data,
                   [[maybe_unused]] lookahead& ahead) {
#ifndef __CUDA_ARCH__
    using T = typename Op::value_type;
    using P = lanes::lane<T, lanes::native_width<T>>;
    using V = std::conditional_t<Twins, lanes::twin<P>, P>;
    const Op& op = *static_cast<const Op*>(call.parameters);
    for (std::int64_t done = 0, trip = 0;;) {
        lanes::run_on(op, lanes::frame<V>{data, call.layouts, call.count});
        if ((done += lanes::width_of<V>) >= call.width) {
            if (++trip == call.trips) return;
            for (int k = 0; k < call.count; ++k) data[k] += call.trip_bytes[k] - call.item_bytes[k] * done;
            done = 0;
        }
        ahead.advance();
        for (int k = 0; k < call.count; ++k) data[k] += std::int64_t{call.item_bytes[k]} * lanes::width_of<V>;
    }
#endif
}

/// For an Op with `unrolled<N>`. Extents and strides are read once, so the loop is short and the processor can overlap
/// its trips.
template <class Op, int N>
void unrolled_kernel([[maybe_unused]] const matrix_call& call, [[maybe_unused]] char** data,
                     [[maybe_unused]] lookahead& ahead) {
#ifndef __CUDA_ARCH__
    using T = typename Op::value_type;
    using V = lanes::lane<T, lanes::native_width<T>>;
    const Op op = *static_cast<const Op*>(call.parameters);
    char* at[Op::operands];
    lanes::matrix_layout layouts[Op::operands];
    std::int64_t next[Op::operands];
    REAM_UNROLL for (int k = 0; k < Op::operands; ++k) {
        at[k] = data[k];
        layouts[k] = call.layouts[k];
        next[k] = std::int64_t{call.item_bytes[k]} * lanes::width_of<V>;
    }
    for (std::int64_t left = call.width, trips = call.trips;;) {
        const lanes::frame<V> operands{at, layouts, Op::operands};
        constexpr bool pauses = N > 3 && requires { Op::pauses; };
        if constexpr (!pauses) ahead.advance();
        if constexpr (pauses) {
            const auto pause = [&]() __attribute__((always_inline)) { ahead.advance(N); };
            lanes::store(at[Op::operands - 1], lanes::convert<std::int32_t>(op.template unrolled<N>(operands, pause)));
        } else if constexpr (Op::has_status) {
            lanes::store(at[Op::operands - 1], lanes::convert<std::int32_t>(op.template unrolled<N>(operands)));
        } else {
            op.template unrolled<N>(operands);
        }
        REAM_UNROLL for (int k = 0; k < Op::operands; ++k) at[k] += next[k];
        if ((left -= lanes::width_of<V>) > 0) continue;
        if (--trips == 0) return;
        left = call.width;
        REAM_UNROLL for (int k = 0; k < Op::operands; ++k) at[k] += call.trip_bytes[k] - call.item_bytes[k] * left;
    }
#endif
}

inline constexpr int interleaved_packs = 4;

/// For an Op with `interleaved<Packs>`. The tile's width must be a multiple of `interleaved_packs` packs.
template <class Op>
void interleaved_kernel([[maybe_unused]] const matrix_call& call, [[maybe_unused]] char** data,
                        [[maybe_unused]] lookahead& ahead) {
#ifndef __CUDA_ARCH__
    using T = typename Op::value_type;
    using V = lanes::lane<T, lanes::native_width<T>>;
    const Op op = *static_cast<const Op*>(call.parameters);
    std::int64_t next[Op::operands];
    for (int k = 0; k < Op::operands; ++k) next[k] = std::int64_t{call.item_bytes[k]} * lanes::width_of<V>;
    for (std::int64_t trip = 0; trip < call.trips; ++trip) {
        for (std::int64_t item = 0; item < call.width; item += interleaved_packs * lanes::width_of<V>) {
            char* at[Op::operands];
            REAM_UNROLL for (int k = 0; k < Op::operands; ++k) at[k] =
                data[k] + trip * call.trip_bytes[k] + item * call.item_bytes[k];
            ahead.advance();
            op.template interleaved<interleaved_packs>(lanes::frame<V>{at, call.layouts, Op::operands}, next);
        }
    }
#endif
}

/// An iterative kernel, which runs two packs at once on matrices of up to `Op::twin_rows` rows and columns.
template <class Op>
concept has_twin_kernel = is_real<typename Op::value_type> && requires {
    Op::twin_rows;
};

/// Chooses one of the loops above for a tile. Only real types are unrolled: complex types gain too little for their
/// compile time.
template <class Op>
[[nodiscard]] matrix_function lane_function(const matrix_call& call) {
    [[maybe_unused]] const lanes::matrix_layout* layouts = call.layouts;
    if constexpr (has_twin_kernel<Op>) {
        constexpr int items = 2 * 64 / sizeof(typename Op::value_type);
        const bool small = std::max(layouts[0].rows, layouts[0].cols) <= Op::twin_rows;
        if (small && call.width >= items && call.item_bytes[0] != 0) return &matrix_kernel<Op, true>;
    } else if constexpr (is_real<typename Op::value_type> && requires { Op::unrolled_size(layouts); }) {
        if constexpr (requires { Op::interleaves(layouts); }) {
            constexpr int items = interleaved_packs * 64 / sizeof(typename Op::value_type);
            if (call.width >= items && Op::interleaves(layouts)) return &interleaved_kernel<Op>;
        }
        switch (Op::unrolled_size(layouts)) {
            case 2: return &unrolled_kernel<Op, 2>;
            case 3: return &unrolled_kernel<Op, 3>;
            case 4: return &unrolled_kernel<Op, 4>;
            default: break;
        }
        if constexpr (requires { Op::unrolls_to_eight; }) {
            switch (Op::unrolled_size(layouts)) {
                case 5: return &unrolled_kernel<Op, 5>;
                case 6: return &unrolled_kernel<Op, 6>;
                case 7: return &unrolled_kernel<Op, 7>;
                case 8: return &unrolled_kernel<Op, 8>;
                default: break;
            }
        }
    }
    return &matrix_kernel<Op>;
}

template <class Op>
void single_matrix_kernel(const matrix_call& call, char** data, lookahead& /*ahead*/) {
    using V = lanes::lane<typename Op::value_type, 1>;
    lanes::run_on(*static_cast<const Op*>(call.parameters), lanes::frame<V>{data, call.layouts, call.count});
}

}  // namespace ream::inline REAM_TARGET::detail::host

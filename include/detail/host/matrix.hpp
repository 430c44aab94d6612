// Runs a matrix operation: a register of matrices at a time in a tile, and otherwise one by one, on LAPACK if large.
#pragma once

#include <cstdint>

#include "../kernels/matmul_rows.hpp"
#include "../lanes/matrix.hpp"
#include "../ops/guards/op.hpp"
#include "../simd/twin.hpp"
#include "../ops/matmul/sum_host.hpp"
#include "step.hpp"

namespace ream::inline REAM_TARGET::detail::host {

inline constexpr int most_matrix_operands = 16;

/// A specialisation offers BLAS or LAPACK for Op: `routine` names it, `accepts(op, layouts)` says when, and
/// `run(op, frame)` does on one matrix what the kernel does, status included.
template <class Op>
struct library {};

struct matrix_call {
    const void* parameters;
    const lanes::matrix_layout* layouts;
    /// From one item of each operand to the next, and how many items lie side by side.
    const int* item_bytes;
    std::int64_t width;
    int count;
    /// The innermost loop over the batch axes that are not lanes, with each operand's stride along it.
    std::int64_t trips;
    const std::int64_t* trip_bytes;
};

/// May change the pointers.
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

/// For an Op with `unrolled<N>`. Extents and strides are read once, so the loop is short and its trips overlap.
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

/// For an Op with `interleaved<Packs>`, and a tile of whole groups of packs.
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

/// Nearly always the guard has nothing to do, and the first entry of each cotangent shows it.
template <class T>
void zero_guard_kernel(const matrix_call& call, char** data, lookahead& ahead) {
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

/// Only real types unroll: complex ones gain too little for their compile time.
template <class Op>
[[nodiscard]] matrix_function lane_function(const matrix_call& call) {
    [[maybe_unused]] const lanes::matrix_layout* layouts = call.layouts;
    if constexpr (std::is_same_v<Op, zero_guard_op<typename Op::value_type>>) {
        return &zero_guard_kernel<typename Op::value_type>;
    } else if constexpr (is_real<typename Op::value_type> && requires { Op::twin_rows; }) {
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

template <class T>
void row_product_kernel([[maybe_unused]] const matrix_call& call, [[maybe_unused]] char** data, lookahead& /*ahead*/) {
#ifndef __CUDA_ARCH__
    const lanes::frame<T> m{data, call.layouts, call.count};
    const bool negate = static_cast<const matmul_op<T>*>(call.parameters)->options.negate;
    lanes::matmul_by_rows<lanes::lane<T, lanes::native_width<T>>>(m[0], m[1], m[2], negate);
#endif
}

/// Up to where its operands leave the cache, the kernel by rows is as fast as BLAS, and has no set-up.
template <class T>
[[nodiscard]] bool suits_row_product(const matmul_op<T>& op, const lanes::matrix_layout* m, bool has_library) {
    constexpr std::int64_t bytes = sizeof(T);
    return op.options.kept == lanes::part::whole && m[2].rows >= 4 && m[1].cols * bytes >= 64 &&
           m[1].col_stride == bytes && (!has_library || std::max({m[0].rows, m[0].cols, m[1].cols}) <= 96);
}

template <class Op>
void library_kernel(const matrix_call& call, char** data, lookahead& /*ahead*/) {
    const lanes::frame<lanes::lane<typename Op::value_type, 1>> operands{data, call.layouts, call.count};
    const Op& op = *static_cast<const Op*>(call.parameters);
    if constexpr (Op::has_status) {
        lanes::store(data[call.count - 1], static_cast<std::int32_t>(library<Op>::run(op, operands)));
    } else {
        library<Op>::run(op, operands);
    }
}

class matrix_step final : public step {
public:
    [[gnu::noinline]] explicit matrix_step(binding& b) : batch_(b.operands, ~matrix_axes, 1, b.memory) {
        const auto layouts = b.memory.make_list<lanes::matrix_layout>(b.operands.count);
        const auto item_bytes = b.memory.make_list<int>(b.operands.count);
        for (std::int64_t k = 0; k < b.operands.count; ++k) {
            const tensor& t = b.operands[k];
            layouts[k] = {t.extent[row_axis], t.extent[column_axis], t.stride[row_axis], t.stride[column_axis]};
            item_bytes[k] = t.element_bytes;
        }
        call = {b.n.parameter_bytes(), layouts.data,
                item_bytes.data,       b.width,
                batch_.operands,       b.width > 1 ? batch_.extent[0] : 1,
                batch_.stride(0)};
    }

    void run(tile& t) const override {
        char* at[most_matrix_operands];
        batch_.start(t, at);
        if (batch_.rank == 0) return function(call, at, t.ahead);
        if (batch_.size() == 0) return;
        std::int64_t position[most_loops] = {};
        do {
            char* moved[most_matrix_operands];
            for (int k = 0; k < call.count; ++k) moved[k] = at[k];
            function(call, moved, t.ahead);
        } while (batch_.advance(call.width > 1 ? 1 : 0, position, at));
    }

    matrix_call call{};
    matrix_function function = nullptr;

private:
    loop_nest batch_;
};

template <class Op>
void bind_matrix_op(binding& b) {
    using T = typename Op::value_type;
    constexpr bool is_real_product = is_real<T> && std::is_same_v<Op, matmul_op<T>>;
    if constexpr (is_real_product) {
        if (b.sums_lanes) return b.steps.append(b.total = b.memory.make<product_sum<T>>(b));
    }
    auto* made = b.memory.make<matrix_step>(b);
    b.steps.append(made);
    made->function = b.width > 1 ? lane_function<Op>(made->call) : &single_matrix_kernel<Op>;
    if constexpr (requires { library<Op>::routine; }) {
        if (b.width == 1 && library<Op>::accepts(b.n.parameters<Op>(), made->call.layouts)) {
            made->function = &library_kernel<Op>;
            b.library_call = library<Op>::routine;
        }
    }
    if constexpr (is_real_product) {
        if (b.width == 1 && suits_row_product(b.n.parameters<Op>(), made->call.layouts, b.library_call != nullptr)) {
            made->function = &row_product_kernel<T>;
            b.library_call = nullptr;
        }
    }
}

template <>
struct kernel_family<node_kind::matrix> {
    template <class Op>
    static void bind(binding& b) {
        bind_matrix_op<Op>(b);
    }
};

}  // namespace ream::inline REAM_TARGET::detail::host

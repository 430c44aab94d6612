// Reads, or adds to, run-time positions along an axis, on the host.
#pragma once

#include <cstdint>

#include "../../host/copy.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {
namespace host {

/// Copies or adds one slice for each index. `indexed_` is the operand that the indices point into, and
/// `counted_stride_` steps through the other operand.
template <class T, bool Adds>
class take_step final : public step {
    using op = take_op<T, Adds>;

public:
    take_step(binding& b, int axis)
        : nest_(b.nest({b.output(), b.input(op::x)}, ~only(axis))),
          indices_(b.input(op::indices)),
          indexed_(Adds ? b.output() : b.input(op::x)),
          counted_stride_((Adds ? b.input(op::x) : b.output()).stride[axis]),
          axis_(axis) {}

    void run(tile& t) const override {
        char* starts[2];
        nest_.start(t, starts);
        // Local copies, since the stores could alias the members.
        const std::int64_t length = indexed_.extent[axis_], stride = indexed_.stride[axis_], count = indices_.extent[0];
        const std::int64_t index_stride = indices_.stride[0], counted_stride = counted_stride_, size = nest_.size();
        const bool is_short_run =
            size <= 16 &&
            (nest_.rank == 0 || (nest_.rank == 1 && nest_.stride(0)[0] == bytes && nest_.stride(0)[1] == bytes));
        const char* const indices = indices_.data();
        for (std::int64_t j = 0; j < count; ++j) {
            const auto i = *reinterpret_cast<const std::int64_t*>(indices + j * index_stride);
            const std::int64_t picked = checked_position(i, length) * stride, counted = j * counted_stride;
            if (size == 0) continue;
            char* at[] = {starts[0] + (Adds ? picked : counted), starts[1] + (Adds ? counted : picked)};
            if constexpr (Adds) {
                is_short_run ? add_run(at[0], bytes, at[1], bytes, size) : add_slab(at);
            } else {
                is_short_run ? copy_strided<bytes>(at[0], bytes, at[1], bytes, size)
                             : copy_nest(nest_, at[0], at[1], bytes);
            }
        }
    }

private:
    static constexpr int bytes = sizeof(T);

    REAM_INLINE static void add_run(char* to, std::int64_t to_stride, const char* from, std::int64_t from_stride,
                                    std::int64_t count) {
        const auto add = [&](std::int64_t k) {
            *reinterpret_cast<T*>(to + k * to_stride) += *reinterpret_cast<const T*>(from + k * from_stride);
        };
        if (count >= 8 && lanes::is_run<T>(to_stride) && from_stride == bytes) {
            return lanes::for_each_run<T>(
                count, true, [&]<class U>(U, std::int64_t k) __attribute__((always_inline)) {
                    lanes::store(to + k * bytes, U(lanes::load<U>(to + k * bytes) + lanes::load<U>(from + k * bytes)));
                });
        }
        // A loop would cost more than the few additions of a point or a vector.
        REAM_UNROLL for (int k = 0; k < 4; ++k) {
            if (k < count) add(k);
        }
        for (std::int64_t k = 4; k < count; ++k) add(k);
    }

    void add_slab(char** at) const {
        std::int64_t position[most_loops] = {};
        do {
            add_run(at[0], nest_.stride(0)[0], at[1], nest_.stride(0)[1], nest_.extent[0]);
        } while (nest_.advance(1, position, at));
    }

    loop_nest nest_;
    strided_layout indices_, indexed_;
    std::int64_t counted_stride_;
    int axis_;
};

}  // namespace host

template <class T, bool Adds>
struct kernel<take_op<T, Adds>, host_space> {
    static void bind(void* binding) {
        auto& b = *static_cast<host::binding*>(binding);
        if (Adds) b.emit<host::clear_step>(b.output(), 1);
        b.emit<host::take_step<T, Adds>>(b, b.n.parameters<take_op<T, Adds>>().axis);
    }
};

}  // namespace ream::inline REAM_TARGET::detail

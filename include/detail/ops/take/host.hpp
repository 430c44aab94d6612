// Reads, or adds to, run-time positions along an axis.
#pragma once

#include <cstdint>

#include "../../host/copy.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {
namespace host {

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
        const std::int64_t length = indexed_.extent[axis_];
        for (std::int64_t j = 0; j < indices_.extent[0]; ++j) {
            const auto i = *reinterpret_cast<const std::int64_t*>(indices_.data() + j * indices_.stride[0]);
            if (i < -length || i >= length)
                fail("take", "index ", i, " is out of range for an axis of extent ", length);
            if (nest_.size() == 0) continue;
            char* at[2];
            nest_.start(t, at);
            at[Adds ? 0 : 1] += (i < 0 ? i + length : i) * indexed_.stride[axis_];
            at[Adds ? 1 : 0] += j * counted_stride_;
            if constexpr (Adds) {
                add_slab(at);
            } else {
                copy_nest(nest_, at[0], at[1], sizeof(T));
            }
        }
    }

private:
    void add_slab(char** at) const {
        std::int64_t position[most_loops] = {};
        do {
            for (std::int64_t k = 0; k < nest_.extent[0]; ++k) {
                *reinterpret_cast<T*>(at[0] + k * nest_.stride(0)[0]) +=
                    *reinterpret_cast<T*>(at[1] + k * nest_.stride(0)[1]);
            }
        } while (nest_.advance(1, position, at));
    }

    loop_nest nest_;
    tensor indices_, indexed_;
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

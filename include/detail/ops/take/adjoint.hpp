// The adjoint of `take` adds to the positions that were read, and the adjoint of that addition is `take`.
#pragma once

#include <cstdint>
#include <type_traits>

#include "../../autodiff/rule.hpp"
#include "op.hpp"

namespace ream::inline REAM_TARGET::detail {

template <class T, bool Adds, class Space>
struct rule<take_op<T, Adds>, Space> {
    [[gnu::noinline]] static void apply(backward_step& step) {
        using op = take_op<T, Adds>;
        const int axis = step.n.parameters<op>().axis;
        const std::int64_t length = extent(step.input(op::x).shape(), axis);
        // An index may repeat any number of times, and its cotangents are added one by one, so they are summed in
        // double precision.
        using wide = std::conditional_t<Adds, T, promoted_t<T, double>>;
        const backward<T, Space> b(step);
        const value g = value_as<wide, Space>(b.cotangent());
        b.add(op::x, cast<T>(term<wide, Space, true>(
                         indexed_value<wide, Space, true, !Adds>(g, step.input(op::indices), axis, length))));
    }
};

}  // namespace ream::inline REAM_TARGET::detail
